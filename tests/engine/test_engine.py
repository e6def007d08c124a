import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks_under_test import GUIDED, relative_error, tiny_network
from torch import nn

from frenet import FrenetError
from frenet.engine import Engine, choose_device, describe_devices
from frenet.engine.devices import choose_precision
from frenet.tiling import tile_starts

sides = st.integers(1, 70)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, tiles):
        return self.function(tiles)


def engine_of(function, tile=16, **options):
    return Engine(Function(function), tile=tile, device="cpu", precision="float32", **options)


@given(height=sides, width=sides, overlap=st.integers(0, 14))
def test_an_identity_network_returns_its_input(height, width, overlap):
    planes = torch.randn(3, height, width)
    assert torch.equal(engine_of(lambda tiles: tiles, overlap=overlap)(planes, guard=1), planes)


@given(height=sides, width=sides, overlap=st.integers(0, 14))
def test_blend_weights_sum_to_one(height, width, overlap):
    planes = torch.randn(5, height, width)
    before = planes.clone()
    result = engine_of(lambda tiles: 2 * tiles[:, :2] + 1, overlap=overlap)(planes)
    torch.testing.assert_close(result, 2 * planes[:2] + 1, atol=1e-5, rtol=0)
    assert torch.equal(planes, before)


@given(length=st.integers(64, 30_000), overlap=st.integers(0, 63))
def test_tiles_cover_the_length_with_the_overlap_asked_for(length, overlap):
    starts = torch.tensor(tile_starts(length, 64, overlap))
    assert (starts[0], starts[-1]) == (0, length - 64)
    assert all(0 < step <= 64 - overlap for step in starts.diff().tolist())


def test_a_24_megapixel_frame_is_2646_tiles():
    assert engine_of(lambda tiles: tiles, tile=64).count_tiles(2000, 3000) == 2646


def test_tiles_that_disagree_leave_no_seam():
    result = engine_of(lambda tiles: tiles + torch.rand(len(tiles), 1, 1, 1), tile=64)(
        torch.zeros(1, 300, 333)
    )
    assert result.std() > 0.1
    assert max(result.diff(dim=axis).abs().max() for axis in (1, 2)) < 0.1


def test_tiles_stream_in_batches_with_progress():
    sizes, reports = [], []
    engine = engine_of(lambda tiles: sizes.append(len(tiles)) or tiles)
    engine.batch = 7
    engine(torch.zeros(1, 60, 90), progress=lambda *report: reports.append(report))
    total = engine.count_tiles(60, 90)
    assert (max(sizes), sum(sizes)) == (7, total)
    assert reports == [(min(done, total), total) for done in range(7, total + 7, 7)]


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, 3e38])
@pytest.mark.parametrize("guard", [None, 100.0])
def test_a_tile_that_explodes_falls_back_to_its_input(bad, guard):
    planes = torch.rand(2, 16, 32) / 2
    planes[0, 3, 3] = 0.75
    result = engine_of(lambda tiles: torch.where(tiles == 0.75, bad, tiles + 1), overlap=0)(
        planes, guard=guard
    )
    assert torch.equal(result[..., :16], planes[..., :16])
    torch.testing.assert_close(result[..., 16:], planes[..., 16:] + 1)


@pytest.mark.parametrize(("size", "kept"), [(0.9, 1), (1.25, 0.75), (1.5, 0.5), (2, 0), (50, 0)])
def test_the_guard_fades_large_corrections(size, kept):
    planes = torch.tensor([-0.1, 0.1]).repeat(1, 16, 8)
    correction = size * 3 * (0.1 + 2e-3)
    result = engine_of(lambda tiles: tiles + correction)(planes, guard=3)
    torch.testing.assert_close(result, planes + kept * correction)


def test_input_that_is_not_finite_gives_finite_output():
    planes = torch.rand(4, 30, 30)
    planes[0, 0, :3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    assert Engine(tiny_network(), tile=16)(planes).isfinite().all()


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")])
def test_running_out_of_memory_retries_with_smaller_batches(error):
    def within(limit):
        def function(tiles):
            if len(tiles) > limit:
                raise error
            return 2 * tiles

        return function

    planes, engine = torch.rand(1, 70, 70), engine_of(within(3))
    torch.testing.assert_close(engine(planes), 2 * planes)
    assert engine.batch in (2, 3)
    with pytest.raises(FrenetError, match="too little memory"):
        engine_of(within(0))(planes)


def test_other_errors_are_not_retried():
    with pytest.raises(RuntimeError, match="shape"):
        engine_of(lambda tiles: tiles.view(7, 11))(torch.rand(1, 70, 70))


def test_the_tuned_path_matches_the_plain_one_over_a_frame():
    network, planes = tiny_network(**GUIDED), torch.rand(12, 45, 71)
    tuned = Engine(network, tile=16, device="cpu", precision="float32")(planes)
    assert relative_error(tuned, engine_of(network.forward)(planes)) < 1e-5


@pytest.mark.parametrize("make", [tiny_network, lambda: tiny_network().double(), lambda: nn.BatchNorm2d(4)])
def test_the_network_is_left_alone_and_its_changes_are_followed(make):
    network, planes = make(), torch.rand(4, 20, 20)
    state, engine = copy.deepcopy(network.state_dict()), Engine(network, tile=16)
    first = engine(planes)
    assert engine.network is network
    assert network.training
    torch.testing.assert_close(network.state_dict(), state, rtol=0, atol=0)
    with torch.no_grad():
        next(network.parameters()).mul_(2)
    assert not torch.equal(engine(planes), first)
    assert torch.equal(engine(planes), Engine(network, tile=16)(planes))


def test_it_works_inside_and_after_inference_mode_and_autocast():
    engine, planes = Engine(tiny_network(), tile=16, precision="float32"), torch.rand(4, 20, 20)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        first = engine(planes)
    assert torch.equal(engine(planes), first)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"overlap": 16}, "from 0 to 15"),
        ({"overlap": -1}, "from 0 to 15"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"precision": "float16"}, "float32, bfloat16"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(FrenetError, match=cause):
        Engine(nn.Identity(), tile=16, **options)


def test_the_default_device_is_described_first():
    assert choose_device(" CPU ") == torch.device("cpu")
    assert describe_devices()[0].startswith(f"{choose_device()}: ")


@pytest.mark.parametrize(
    ("features", "precision"),
    [([], "float32"), (["avx512_bf16"], "bfloat16"), (["avx512_bf16", "amx_bf16"], "float32")],
)
def test_bfloat16_is_the_default_only_where_it_is_faster(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert choose_precision(None, torch.device("cpu")) == precision
