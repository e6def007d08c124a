"""Training a guided network that makes several passes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from benchmark_trees import put, scene
from hypothesis import given, settings
from hypothesis import strategies as st
from networks_under_test import GUIDED, random_tiles, tiny_network

from frenet import weights
from frenet.errors import FrenetError
from frenet.synthesis.scenery import Scenery
from frenet.training.losses import build_criterion
from frenet.training.networks import build_network, deepened, load_start
from frenet.training.recipe_files import load_recipe
from frenet.training.tasks import Sampler
from frenet.training.tasks.solving import SolverLoss


@torch.no_grad()
def sample_of(recipe, scenery, seed):
    sampler, rng = Sampler.of_solver(recipe.synthetic, recipe.network), np.random.default_rng(seed)
    return sampler.prepare(sampler.shoot(tuple(part[None] for part in sampler.draw(scenery, rng)), rng))


@pytest.fixture(scope="module")
def scenery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    put(folder / "a.png", scene(0, (256, 256)))
    return Scenery(folder, None)


@pytest.mark.parametrize("name", ["raw-passes", "rgb-passes"])
@settings(max_examples=40)
@given(st.integers(0, 2**16))
def test_samples_are_finite_and_their_kernels_keep_the_light(scenery, name, seed):
    recipe = load_recipe(name, ["network.tile=32", "weights=''"])
    sample = sample_of(recipe, scenery, seed)
    assert all(part.isfinite().all() for part in sample)
    assert sample.inputs.shape == (1, recipe.network.input_channels, 64, 64)
    assert float(sample.kernel.sum()) == pytest.approx(1, abs=1e-3)


def test_one_pass_weights_start_a_network_of_several_with_the_same_output(tmp_path):
    weights.save(start := tiny_network(**GUIDED), path := tmp_path / "start.safetensors")
    recipe = load_recipe("raw-passes", [f"weights='{path}'"])
    recipe = replace(recipe, network=replace(start.config, feedback_channels=20, gates=4))
    network = build_network(recipe)
    assert load_start(network, recipe) == []
    tiles = random_tiles(start)
    for planes in (tiles, torch.cat([tiles, torch.rand(3, 20, 16, 16)], 1)):
        torch.testing.assert_close(network(planes), start(tiles))


def test_a_recipe_of_one_pass_takes_the_feedback_of_its_starting_weights():
    for name in ("raw", "rgb"):
        assert deepened(load_recipe(f"{name}-deep", [f"weights={name}"])).network == weights.load(name).config


def test_a_gate_adds_its_group_of_planes():
    network, tiles = tiny_network(**GUIDED, feedback_channels=20, gates=4), torch.rand(2, 32, 16, 16)
    for parameter in network.ending.parameters():
        torch.nn.init.zeros_(parameter)
    network.ending.bias.data[8:12] = 0.5
    torch.testing.assert_close(network(tiles), tiles[:, :4] + 0.5 * tiles[:, 12:16])
    with pytest.raises(FrenetError, match="more gates"):
        tiny_network(**GUIDED, gates=2)


@pytest.mark.parametrize("name", ["raw-passes", "rgb-passes"])
@torch.no_grad()
def test_a_batch_of_crops_has_the_loss_of_each_alone(scenery, name):
    recipe = load_recipe(name, ["network.tile=32", "network.zero_ending=false", "weights=''"])
    loss = SolverLoss(build_network(recipe), 32, build_criterion(recipe.loss, torch.device("cpu")))
    moves, passes = torch.tensor([[[3, 9]] * 4]), torch.tensor([1, 3, 2])
    crops = [
        sample_of(recipe, scenery, seed)._replace(moves=moves, passes=passes[seed, None]) for seed in range(3)
    ]
    each = torch.stack([loss(*crop) for crop in crops])
    assert loss(*map(torch.cat, zip(*crops, strict=True))).item() == pytest.approx(
        float(each @ passes.float()) / 6, abs=0.02
    )
