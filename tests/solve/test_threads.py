import threading

import numpy as np
import pytest
import torch
from shaken_scenes import error, known, light, picture

import frenet
from frenet.solve import solver
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake
from frenet.threads import side_by_side, streamed

CPU = torch.device("cpu")


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_each_job_has_one_thread_and_new_threads_keep_them_all(three_threads):
    with torch.no_grad():
        seen = side_by_side(lambda n: (n, torch.get_num_threads(), torch.is_grad_enabled()), range(9), CPU)
    assert seen == [(n, 1, False) for n in range(9)]
    with streamed(abs, range(9), CPU):
        other = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
        other.start()
        other.join()
    assert seen[-1] == torch.get_num_threads() == 3


def test_work_stops_soon_after_its_reader(three_threads):
    begun = []
    with streamed(begun.append, range(100), CPU) as results:
        next(results)
    assert len(begun) <= 6


def test_passes_over_many_blocks_do_not_depend_on_the_threads(three_threads, monkeypatch):
    monkeypatch.setitem(solver._BLOCK, "cpu", 128)
    scene, shake = 0.3 * light()[:, :340, :230], draw_shake(np.random.default_rng(2), 12)
    scene[:, 50::70, 40::60] = 90
    frame, deblur = picture(expose(scene, shake)), frenet.Deblurrer(precision="float32")
    together = deblur.restore(frame, known(shake, frame))
    torch.set_num_threads(1)
    assert np.abs(deblur.restore(frame, known(shake, frame)).planes() - together.planes()).max() < 1.5 / 255
    assert error(together, picture(scene)) < error(frame, picture(scene)) - 4
