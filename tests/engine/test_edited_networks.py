"""A fast path may run only where it computes what the module does."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks_under_test import GUIDED, random_tiles, relative_error, tiny_network
from own_code import Mixer
from torch import nn
from torch.nn.utils import parametrizations, prune

from frenet import FrenetError, weights
from frenet.engine import Engine, for_training
from frenet.engine.audit import is_foldable
from frenet.network import FeedForward, Operations


def ffn(network):
    return network.encoders[0][0].ffn


def dilate(network):
    ffn(network).depthwise.dilation = ffn(network).depthwise.padding = (2, 2)


EDITS = {
    "dilation": dilate,
    "padding mode": lambda n: setattr(n.intro, "padding_mode", "reflect"),
    "larger kernel": lambda n: setattr(ffn(n), "project", nn.Conv2d(21, 8, 3, padding=1)),
    "bias": lambda n: n.ups.__setitem__(0, nn.Conv2d(32, 64, 1)),
    "no bias": lambda n: setattr(ffn(n).expand, "bias", None),
    "epsilon": lambda n: setattr(ffn(n).norm, "eps", 1.0),
    "norm": lambda n: setattr(ffn(n), "norm", nn.GroupNorm(2, 8)),
    "part": lambda n: setattr(n.encoders[0][0], "ffn", Mixer(8, 16)),
    "no attention": lambda n: setattr(n.encoders[0][0].facm, "sca", None),
    "fewer blocks": lambda n: n.decoders[0].__delitem__(1),
    "forward": lambda n: setattr(ffn(n), "forward", lambda x, ops: 2 * x),
    "distances": lambda n: n.encoders[0][0].facm.afpm.distances.mul_(5),
    "pruning": lambda n: prune.l1_unstructured(n.intro, "weight", 0.5),
    "weight norm": lambda n: parametrizations.weight_norm(
        n.intro
    ).parametrizations.weight.original0.data.mul_(2),
}
KEPT_BY_A_FILE = {
    "data": lambda n: n.intro.weight.data.neg_(),
    "switch": lambda n: setattr(n, "config", replace(n.config, frequency_skip=False)),
}
HOOKS = {"hook": lambda n: n.intro.register_forward_hook(lambda layer, inputs, output: 2 * output)}
ALL = EDITS | KEPT_BY_A_FILE | HOOKS


def assert_runs_as_it_is(network, engine):
    tiles = random_tiles(network, 1)
    actual = engine(tiles[0])
    assert relative_error(actual, network.eval()(tiles)[0]) < 1e-5
    assert relative_error(for_training(network, "cpu")(tiles)[0], actual) < 1e-5


def engine_of(network):
    return Engine(network, tile=16, device="cpu", precision="float32")


@pytest.mark.parametrize("edit", ALL.values(), ids=ALL)
def test_an_edit_counts_even_after_the_first_call(edit):
    network = tiny_network().eval()
    engine, planes = engine_of(network), random_tiles(network, 1)[0]
    before = engine(planes)
    edit(network)
    assert relative_error(engine(planes), before) > 1e-4
    assert_runs_as_it_is(network, engine)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_that_a_file_would_lose_is_not_saved(tmp_path, edit):
    edit(network := tiny_network())
    with pytest.raises(FrenetError, match="would open without this network's own"):
        weights.save(network, tmp_path / "a.safetensors")


@settings(max_examples=10)
@given(st.integers(0, 40), st.sampled_from(["dilation", "reflect", "circular"]))
def test_any_changed_convolution_runs_as_it_is(index, change):
    network = tiny_network(width=4)
    layers = [layer for layer in network.modules() if getattr(layer, "kernel_size", None) == (3, 3)]
    layer = layers[index % len(layers)]
    if change == "dilation":
        layer.dilation = layer.padding = (2, 2)
    else:
        layer.padding_mode = change
    assert_runs_as_it_is(network, engine_of(network))


def test_edits_to_the_source_count(monkeypatch):
    forward = FeedForward.forward
    edits = [
        (FeedForward, "forward", lambda self, x, ops: torch.tanh(forward(self, x, ops))),
        (Operations, "_normalise", lambda self, norm, x: torch.tanh(x)),
    ]
    for edit in edits:
        with monkeypatch.context() as patch:
            patch.setattr(*edit)
            assert_runs_as_it_is(network := tiny_network(), engine_of(network))


@pytest.mark.parametrize(
    "changes",
    [{}, GUIDED, {"width": 3, "average_pooling": True}, {"local_branch": False, "frequency_skip": False}],
)
def test_an_unedited_network_keeps_its_fast_path(changes):
    assert is_foldable(tiny_network(**changes))


def test_the_shipped_models_keep_theirs_from_call_to_call():
    for name in weights.SHIPPED:
        engine = Engine(weights.load(name), tile=64, device="cpu")
        assert is_foldable(engine.network) and engine._tile_function() is engine._tile_function()
