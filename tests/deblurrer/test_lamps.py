"""Night shots, given the true blur."""

import numpy as np
import pytest
import torch
from networks_under_test import GUIDED, tiny_network
from shaken_scenes import error, known, light, picture, raw

import frenet
from frenet.solve import solver
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

SHAKE = draw_shake(np.random.default_rng(2), 20)
LAMPS = [(50, 60, 30), (70, 190, 80), (150, 110, 15), (190, 230, 50)]
either = pytest.mark.parametrize("record", [raw, picture])


def night():
    lamps = torch.zeros(3, 240, 300)
    for y, x, brightness in LAMPS:
        lamps[:, y - 2 : y + 3, x - 2 : x + 3] = brightness
    return 0.25 * light()[:, 20:260, 100:400] + soften(lamps, 0.6)


@pytest.fixture(scope="module")
def deblur():
    return frenet.Deblurrer()


@either
def test_trails_shrink_to_their_lamps_with_no_rings(deblur, record):
    blurred, sharp = record(expose(night(), SHAKE)), record(night())
    result = deblur.restore(blurred, known(SHAKE, blurred))
    assert error(result, sharp) < error(blurred, sharp) - 6
    trails, lamps, left = ((frame.planes()[1] > 0.9).sum() for frame in (blurred, sharp, result))
    assert 0.6 * lamps < left < lamps + 0.25 * (trails - lamps)
    assert (result.planes() < 0.3 * sharp.planes() - 0.03).mean() < 0.005


@either
def test_later_passes_gain_and_leave_the_rest_alone(deblur, record, monkeypatch):
    scene = torch.cat([night(), 0.25 * light()[:, 260:500, :300]], 2)
    blurred, sharp, shares = record(expose(scene, SHAKE)), record(scene), []
    several = deblur.restore(blurred, known(SHAKE, blurred), progress=shares.append)
    monkeypatch.setattr(solver, "PASSES", 1)
    one = deblur.restore(blurred, known(SHAKE, blurred))
    assert error(several, sharp) < error(one, sharp) - 0.7
    assert np.array_equal(*(frame.crop(0, 400, 240, 200).planes() for frame in (several, one)))
    assert np.diff(shares).min() > -1e-9 and shares[-1] == 1


@either
def test_a_crop_and_small_blocks_match_the_whole_result(deblur, record, monkeypatch):
    frame, window = record(expose(night(), SHAKE)), (30, 40, 140, 170)
    whole = deblur.restore(frame, known(SHAKE, frame)).crop(*window)
    crop = deblur.restore(frame, known(SHAKE, frame), window=window)
    monkeypatch.setitem(solver._BLOCK, "cpu", 170)
    pieced = deblur.restore(frame, known(SHAKE, frame)).crop(*window)
    assert max(error(crop, whole, 1), error(pieced, whole, 1)) < error(frame.crop(*window), whole, 1) - 12


def test_a_network_without_feedback_keeps_the_photo_at_lamps():
    network = tiny_network(**GUIDED)
    for parameter in network.ending.parameters():
        torch.nn.init.zeros_(parameter)
    blurred, sharp = raw(expose(night(), SHAKE)), raw(night())
    result = frenet.Deblurrer(network).restore(blurred, known(SHAKE, blurred))
    assert error(result, sharp) < error(blurred, sharp) + 0.5 and result.planes().min() > -0.3
