"""Graphics cards that are only pretended."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from frenet import FrenetError
from frenet.engine import Engine, choose_device, describe_devices, devices, streaming


@pytest.fixture
def cards(monkeypatch):
    """Pretend that there is a card for each argument, which is None or what using it raises."""

    def pretend(*faults):
        def exercise(device):
            if fault := faults[device.index]:
                raise fault

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(devices, "_exercise", exercise)

    devices._fault.cache_clear()
    yield pretend
    devices._fault.cache_clear()


def test_each_process_under_torchrun_takes_its_own_gpu(cards, monkeypatch):
    cards(None, None)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [str(choose_device(name)) for name in (None, "cuda", "cuda:0")] == ["cuda:1", "cuda:1", "cuda:0"]


def test_a_card_that_is_counted_but_unusable_is_not_the_default(cards):
    cards(RuntimeError("CUDA error: no kernel image is available\nCompile with..."))
    assert choose_device() == torch.device("cpu")
    assert describe_devices()[0].startswith("cpu: ")
    assert describe_devices()[1] == "cuda:0: does not work (CUDA error: no kernel image is available)"
    with pytest.raises(FrenetError, match=r"cuda:0 does not work .*no kernel image.*--device cpu"):
        choose_device("cuda")


def test_a_second_card_stands_in_for_an_unusable_first(cards):
    cards(RuntimeError("The NVIDIA driver on your system is too old"), None)
    assert [str(choose_device(name)) for name in (None, "cuda")] == ["cuda:1", "cuda:1"]


def test_the_trial_passes_on_a_device_that_works_and_fails_on_one_that_is_absent():
    devices._exercise(torch.device("cpu"))
    assert devices._fault("cuda:99")


def test_every_use_of_mps_comes_from_one_thread(monkeypatch):
    users, reporters = set(), set()

    class Watched(nn.Module):
        def __deepcopy__(self, memo):
            users.add(threading.get_ident())
            return self

        def forward(self, tiles):
            users.add(threading.get_ident())
            assert not torch.is_grad_enabled()
            return 2 * tiles

    def work(planes):
        engine = Engine(Watched(), tile=16, device="cpu", precision="float32")
        return engine(planes, progress=lambda *_: reporters.add(threading.get_ident()))

    as_mps = lambda device, work: devices.on_device_thread(torch.device("mps"), work)  # noqa: E731
    monkeypatch.setattr(streaming, "on_device_thread", as_mps)
    inputs = torch.rand(4, 1, 40, 40)
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(torch.stack(list(pool.map(work, inputs))), 2 * inputs)
    # Progress may wait for a more urgent photo, which needs that thread.
    assert len(users) == 1 and not users & reporters
