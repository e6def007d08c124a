from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks_under_test import TINY, random_tiles, tiny_network
from torch import nn

from frenet import FrenetError
from frenet.network import PLAIN, Blueprint, Code, Parts, count_macs, scales_of

CONFIG = replace(TINY, residual_scale=0.5)


def built(**parts):
    torch.manual_seed(0)
    return Blueprint(CONFIG, parts=Parts(**{name: Code(path) for name, path in parts.items()})).build()


@pytest.mark.parametrize("name", ["afpm", "sca"])
def test_an_ordinary_module_gives_its_term_of_equation_7(name):
    class Term(nn.Module):
        def __init__(self, branch):
            super().__init__()
            self.branch = branch

        def forward(self, f):
            return PLAIN.modulate(f, self.branch(f))

    network = tiny_network()
    tiles, facm = random_tiles(network), network.encoders[0][0].facm
    expected = network(tiles)
    setattr(facm, name, Term(getattr(facm, name)))
    torch.testing.assert_close(network(tiles), expected)


def test_a_part_is_in_every_block_at_its_size_and_the_rest_keep_their_weights():
    paper, ours = built(), built(attention="own_code:Mixer")
    sizes = [
        (layer.body[0].in_channels, len(layer.place)) for layer in ours.modules() if hasattr(layer, "place")
    ]
    assert sizes == [(16, 16), (32, 8), (64, 4), (32, 8), (32, 8), (16, 16)]
    kept = {name: x for name, x in paper.state_dict().items() if ".sca." not in name}
    assert all(ours.state_dict()[name].equal(x) for name, x in kept.items())


def test_an_identity_removes_the_feed_forward_part():
    paper, ours = built(), built(feed_forward="torch.nn:Identity")
    for name, parameter in paper.named_parameters():
        if name.endswith("gamma"):
            nn.init.zeros_(parameter)
    torch.testing.assert_close(ours(random_tiles(ours)), paper(random_tiles(ours)))


def test_a_part_whose_output_would_broadcast_is_refused():
    with pytest.raises(FrenetError, match=r"Gains must return its input's shape, \(3, 16, 16, 16\)"):
        built(attention="own_code:Gains")(random_tiles(built()))


def test_another_norm_is_called_and_not_read_as_a_layer_norm():
    network = tiny_network()
    tiles, ffn = random_tiles(network), network.encoders[0][0].ffn
    ffn.norm = nn.LayerNorm(8, 1e-5)
    before, ffn.norm = network(tiles), nn.GroupNorm(2, 8)
    assert not torch.allclose(network(tiles), before, atol=1e-3)


def test_macs_are_counted_alike_in_changed_networks():
    assert count_macs(built(afpm="own_code:Bounded")) == count_macs(built())
    network = built()
    network.intro = nn.Conv2d(4, 8, 5, padding=2)
    assert count_macs(network) - count_macs(built()) == 4 * 8 * (25 - 9) * 16 * 16


@given(st.permutations([2, 4, 8]))
def test_the_result_is_the_scale_of_the_tile_s_size(sides):
    scales = [torch.zeros(1, 4, side, side) for side in sides]
    assert scales_of(tuple(scales), torch.zeros(1, 4, 8, 8))[0] is scales[sides.index(8)]


@pytest.mark.parametrize("output", [[], {}, [torch.zeros(1, 4, 8, 8)] * 2, torch.zeros(1, 4, 4, 4)])
def test_an_output_with_no_clear_result_is_refused(output):
    with pytest.raises(FrenetError, match="just one is 8×8"):
        scales_of(output, torch.zeros(1, 4, 8, 8))
