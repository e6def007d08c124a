import pytest
import torch
from shaken_scenes import CENTRE, light, line, picture, raw

from frenet import weights
from frenet.blur.kernels import distance, point
from frenet.encoding import Encoding
from frenet.estimate.lamps import has_lamps
from frenet.estimate.network import SIDE, Estimator
from frenet.estimate.turns import turned_round
from frenet.synthesis.exposure import expose
from frenet.views.pyramid import Pyramid

SHAKE = line(15, 25)


@pytest.mark.parametrize("index", range(8))
@torch.no_grad()
def test_every_turn_gives_the_kernel_in_the_photos_own_orientation(index):
    network, truth = weights.load_part(Estimator(), "estimator"), SHAKE.kernels(CENTRE, SIDE)
    window = expose(light()[1:2, 20:180, 150:342], SHAKE).clamp(min=0).sqrt()[None]
    found = turned_round(network, window, truth, torch.ones(1, 1), truth, index).kernels
    others = truth.flip(1), truth.mT, point(SIDE)[None]
    assert distance(found, truth) < 0.5 * min(distance(found, other) for other in others)


@pytest.mark.parametrize("record", [raw, picture])
@pytest.mark.parametrize(("brightness", "lamps"), [(1.05, False), (40, True)])
def test_white_paper_is_no_lamp(record, brightness, lamps):
    scene = torch.full((3, 200, 200), 0.05)
    scene[:, 40:90] = scene[:, 120:170] = brightness
    frame = record(expose(scene, line(24, 90)))
    assert has_lamps(Pyramid(frame, Encoding.of(frame), torch.device("cpu")), 24) is lamps
