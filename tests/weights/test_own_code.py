"""Weights of networks that a researcher changed."""

import json
import shutil
import sys

import pytest
import safetensors.torch
import torch
from networks_under_test import TINY, random_tiles, tiny_network
from own_code import Halved

from frenet import FrenetError, weights
from frenet.network import Blueprint, Code, Parts
from frenet.training.checkpoint import Checkpoint, save_checkpoint
from frenet.training.recipe import PairedData, Recipe, Schedule
from frenet.training.schedule import Position
from frenet.weights.runs import CHECKPOINT, WEIGHTS


def save_run(folder, network, path):
    recipe = Recipe(TINY, Schedule(steps=1), data=PairedData(), module=Code(path))
    save_checkpoint(Checkpoint(recipe, Position(1), {"network": network.state_dict()}), folder / CHECKPOINT)


def test_a_subclass_is_saved_only_with_its_name(tmp_path):
    network, path = Halved(), tmp_path / "a.safetensors"
    with pytest.raises(FrenetError, match="without this network's own class"):
        weights.save(network, path)
    weights.save(network, path, blueprint=Blueprint(TINY, Code("own_code:Halved")))
    tiles = random_tiles(network)
    assert weights.load(path, trust=["own_code"])(tiles).equal(network(tiles))


def test_counters_and_tied_weights_survive(tmp_path):
    path, mixed = (
        tmp_path / "a.safetensors",
        Blueprint(TINY, parts=Parts(block=Code("own_code:Mixer"))).build(),
    )
    mixed(random_tiles(mixed))
    mixed.bottleneck[0].body[1].num_batches_tracked.fill_(100_001)
    weights.save(mixed, path, half=True)
    assert weights.load(path, trust=["own_code"]).bottleneck[0].body[1].num_batches_tracked == 100_001
    weights.save(Blueprint(TINY, Code("own_code:Pyramid")).build(), path)
    loaded = weights.load(path, trust=["own_code"])
    assert loaded.coarse.weight is loaded.fine.weight


@pytest.mark.parametrize("name", [CHECKPOINT, WEIGHTS, "export.safetensors"])
def test_a_file_alone_imports_nothing(tmp_path, monkeypatch, name):
    (tmp_path / "stranger.py").write_text("from own_code import Halved")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "stranger", raising=False)
    save_run(tmp_path, network := Halved(), "stranger:Halved")
    shutil.copy(tmp_path / CHECKPOINT, tmp_path / WEIGHTS)
    weights.save(network, tmp_path / "export.safetensors", blueprint=Blueprint(TINY, Code("stranger.Halved")))
    for trusted in ("", "strange", "stranger2,own_code"):
        monkeypatch.setenv("FRENET_TRUST", trusted)
        with pytest.raises(FrenetError, match=r"set FRENET_TRUST=stranger$"):
            weights.load(tmp_path / name)
    assert "stranger" not in sys.modules
    monkeypatch.setenv("FRENET_TRUST", "other, stranger")
    assert type(weights.load(tmp_path / name)) is Halved


@pytest.mark.parametrize("bare", [False, True])
def test_a_run_s_weights_of_version_0_2_open_as_the_class_that_trained(tmp_path, bare):
    save_run(tmp_path, network := Halved(), "own_code:Halved")
    if bare:
        safetensors.torch.save_model(network, tmp_path / WEIGHTS, {"steps": "1"})
    else:
        weights.save(network, tmp_path / WEIGHTS, blueprint=Blueprint(TINY))
    assert (
        type(weights.load(tmp_path)) is type(weights.load(tmp_path / WEIGHTS, trust=["own_code"])) is Halved
    )


@pytest.mark.parametrize(
    "code",
    [
        {"module": "x"},
        {"module": {"path": 3}},
        {"module": {"path": "a\nb"}},
        {"module": {"path": "a:B", "arguments": [1]}},
        {"parts": ["afpm"]},
        {"parts": {"norm": {"path": "a:B"}}},
        {"module": {"path": "own_code:per_sample"}},
    ],
)
def test_a_damaged_name_gets_one_line(tmp_path, code):
    header = {"version": 1, "config": Blueprint(TINY).as_table() | code, "notes": {}}
    safetensors.torch.save_file(
        tiny_network().state_dict(), path := tmp_path / "a", {"frenet": json.dumps(header)}
    )
    with pytest.raises(FrenetError, match=r"^[^\n]*$"):
        weights.load(path, trust=["own_code"])


def test_opening_weights_uses_up_no_random_numbers(tmp_path):
    save_run(tmp_path, Halved(), "own_code:Halved")
    before = torch.get_rng_state()
    weights.load(tmp_path)
    assert torch.get_rng_state().equal(before)
