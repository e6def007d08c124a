from contextlib import closing

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from frenet import FrenetError
from frenet.synthesis.tone import Tone
from frenet.training.recipe_files import load_recipe
from frenet.training.synthetic import SyntheticData
from frenet.training.tasks import TASKS, TaskSamples

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenery")
    Image.fromarray(data.astronaut()).save(folder / "a.png")
    cv2.imwrite(str(folder / "lamps.hdr"), (data.coffee() / np.float32(128)) ** 6)
    (folder / "lamps.hdr").rename(folder / "LAMPS.HDR")
    return SyntheticData(str(folder), str(folder))


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1))
def test_a_sample_is_finite_and_depends_only_on_its_seed_and_index(config, task, seed):
    samples = TaskSamples(TASKS[task].sampler, config, CPU)
    three, last = samples.batch(seed, range(3)), samples.batch(seed, range(2, 3))
    assert all(part.isfinite().all() and part[2:].equal(same) for part, same in zip(three, last, strict=True))
    assert (three[1].sum((-2, -1)) - 1).abs().max() < 1e-3


def test_a_missing_or_damaged_panorama_is_named(config, tmp_path):
    elsewhere = SyntheticData(config.photos, str(tmp_path))
    with pytest.raises(FrenetError, match=r"no \.hdr"):
        TaskSamples(TASKS["estimate"].sampler, elsewhere, CPU)
    (tmp_path / "cut.hdr").write_bytes(b"#?RADIANCE\n")
    with pytest.raises(FrenetError, match=r"cut\.hdr"):
        TaskSamples(TASKS["estimate"].sampler, elsewhere, CPU)


def test_a_task_takes_no_network_of_the_recipes():
    with pytest.raises(FrenetError, match="its own network"):
        load_recipe("estimator", ["network.width=8"])


@given(st.integers(0, 10**6))
def test_every_tone_curve_rises_from_black_and_stays_within_white(seed):
    values = Tone.draw(np.random.default_rng(seed))(torch.linspace(0, 20, 4000))
    assert values[0] == pytest.approx(0, abs=1e-6) and 0.9 < values[-1] <= 1 + 1e-6
    assert values.diff().min() > -1e-5


@pytest.mark.parametrize("task", TASKS)
def test_workers_give_batches_like_those_drawn_in_turn(config, task):
    alone = TaskSamples(TASKS[task].sampler, config, CPU).batch(0, range(1))
    with closing(TaskSamples(TASKS[task].sampler, config, CPU, workers=1)) as samples:
        first, second = (samples.batch(0, range(start, start + 7)) for start in (0, 7))
    assert [(len(part), part.shape[1:], part.dtype) for part in first] == [
        (7, part.shape[1:], part.dtype) for part in alone
    ]
    assert all(part.isfinite().all() for part in first) and not first[0].equal(second[0])


def test_workers_take_hundreds_of_photos(tmp_path):
    for index in range(300):
        Image.fromarray(data.checkerboard()[index % 100 :][:32, :32]).save(tmp_path / f"{index}.png")
    with closing(TaskSamples(TASKS["estimate"].sampler, SyntheticData(str(tmp_path)), CPU, 1)) as samples:
        assert len(samples.batch(0, range(2))[0]) == 2
