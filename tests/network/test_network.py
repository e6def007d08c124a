from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks_under_test import GUIDED, TINY, random_tiles, relative_error, tiny_network

from frenet import FrenetError, weights
from frenet.network import AFPM, PLAIN, FrENet, MatrixOperations, NetworkConfig, count_macs


@pytest.mark.parametrize(
    ("name", "parameters", "gmacs"),
    [
        ("frenet", 19_788_484, 2.224),
        ("frenet-plus", 48_421_664, 7.296),
        ("frenet-plus-rgb", 49_408_831, 114.2),
    ],
)
def test_presets_have_the_authors_sizes(name, parameters, gmacs):
    with torch.device("meta"):
        network = FrENet(NetworkConfig.preset(name))
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    assert float(f"{count_macs(network) / 1e9:.4g}") == gmacs


@pytest.mark.parametrize("name", ["raw", "rgb"])
def test_outputs_match_the_authors_network(shared, name):
    network = weights.load(shared / "reference" / f"{name}.pth")
    reference = np.load(shared / "reference" / f"{name}.npz")
    with torch.no_grad():
        assert np.abs(network(torch.tensor(reference["input"])).numpy() - reference["output"]).max() < 2e-5


def test_afpm_is_equation_5_patch_by_patch():
    torch.manual_seed(0)
    afpm, f = AFPM(channels=3, side=6, grid=3, average_pooling=False), torch.randn(1, 3, 6, 6)
    modulated = PLAIN.modulate(f, afpm(f))
    for i, j in np.ndindex(3, 3):
        distance = torch.tensor([np.hypot(2 * i + 1 - 3, 2 * j + 1 - 3) / (6 / 2**0.5)], dtype=torch.float32)
        patch = np.s_[0, :, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2]
        sums = f[patch].flatten(1) @ afpm.kernel_generator(distance) + afpm.bias_generator(distance)
        torch.testing.assert_close(modulated[patch], afpm.mix(sums[:, None, None]) * f[patch])


@given(side=st.integers(1, 20), orthonormal=st.booleans(), ops=st.sampled_from([PLAIN, MatrixOperations()]))
def test_a_spectrum_is_numpys_and_inverts(side, orthonormal, ops):
    x = torch.randn(2, 3, side, side, dtype=torch.float64)
    expected = np.fft.fftshift(np.fft.fft2(x.numpy(), norm="ortho" if orthonormal else None), (2, 3))
    spectrum = ops.spectrum(x, None, orthonormal)
    np.testing.assert_allclose(spectrum, np.concatenate([expected.real, expected.imag], 1), atol=1e-9)
    torch.testing.assert_close(ops.add_inverse(x, torch.full((3,), 2.0), spectrum, orthonormal), 3 * x)


@pytest.mark.parametrize(
    "switch",
    [
        {"frequency_skip": False},
        {"local_branch": False},
        {"global_branch": False},
        {"average_pooling": True},
        {"orthonormal": True},
    ],
)
def test_each_switch_changes_the_output_of_the_same_weights(switch):
    full, changed = tiny_network(), tiny_network(**switch)
    assert not changed.load_state_dict(full.state_dict(), strict=False).missing_keys
    tiles = random_tiles(full)
    assert relative_error(changed(tiles), full(tiles)) > 1e-5


@pytest.mark.parametrize(("grid", "grids"), [(8, [8, 8, 8, 2]), (4, [4, 4, 4, 2]), (2, [2, 2, 2, 2])])
def test_the_grid_is_coarser_in_the_bottleneck(grid, grids):
    assert [NetworkConfig(grid=grid).grid_at(side) for side in (64, 32, 16, 8)] == grids


def test_patches_of_4_make_a_finer_grid_on_a_larger_spectrum():
    with torch.device("meta"):
        network = FrENet(NetworkConfig(patch=4))
    afpms = [stage[0].facm.afpm for stage in (*network.encoders, network.bottleneck)]
    assert [(afpm.grid, afpm.patch) for afpm in afpms] == [(16, 4), (8, 4), (4, 4), (2, 4)]


def test_a_zero_ending_starts_as_the_identity_on_the_first_planes():
    network = FrENet(replace(TINY, **GUIDED, zero_ending=True))
    tiles = random_tiles(network)
    assert torch.equal(network(tiles), tiles[:, :4])


def test_a_normalising_network_ignores_offsets_and_follows_scale():
    network = tiny_network(**GUIDED)
    tiles = random_tiles(network)
    offset = torch.tensor([0.1, 0.2, 0.3, 0.4, *[0] * 8])[:, None, None]
    assert relative_error(network(tiles + offset) - offset[:4], network(tiles)) < 1e-5
    assert relative_error(network(1000 * tiles) / 10, network(100 * tiles)) < 1e-3


def test_a_flat_tile_has_finite_gradients():
    tiles = torch.zeros(1, 12, 16, 16, requires_grad=True)
    tiny_network(**GUIDED)(tiles).sum().backward()
    assert tiles.grad.isfinite().all()


def test_an_exported_graph_has_no_fft_and_a_free_batch():
    network = tiny_network(**GUIDED, encoder_blocks=(1,), bottleneck_blocks=0, decoder_blocks=(1,))
    program = torch.export.export(
        network, (random_tiles(network, 2),), dynamic_shapes=({0: torch.export.Dim("B")},)
    )
    assert not any("fft" in str(node.target) for node in program.graph.nodes)
    tiles = random_tiles(network, 3)
    assert relative_error(program.module()(tiles), network(tiles)) < 1e-5


def test_tiles_of_another_size_are_refused():
    with pytest.raises(ValueError, match="B×4×16×16"):
        tiny_network()(torch.zeros(1, 4, 32, 32))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"width": 0}, "width"),
        ({"width": 8.0}, "width"),
        ({"channels": True}, "channels"),
        ({"tile": 48}, "tile of 48"),
        ({"patch": 3}, "patches of 3"),
        ({"tile": 8}, "tile of 8"),
        ({"encoder_blocks": (1, 1)}, "as many stages"),
        ({"decoder_blocks": 3}, "decoder_blocks"),
        ({"orthonormal": "yes"}, "orthonormal"),
        ({"residual_scale": float("nan")}, "residual_scale"),
    ],
)
def test_a_bad_configuration_names_its_fault(changes, cause):
    with pytest.raises(FrenetError, match=cause):
        NetworkConfig(**changes)


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(FrenetError, match="frenet-plus-rgb"):
        NetworkConfig.preset("nafnet")
