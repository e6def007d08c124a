"""Every fast path against the plain network: its results, and its gradients."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks_under_test import GUIDED, random_tiles, relative_error, tiny_network

from frenet import weights
from frenet.engine import Engine, for_training
from frenet.engine.portable import PortableOperations
from frenet.engine.tuning import for_inference

CPU = torch.device("cpu")
VARIANTS = {
    "paper": {},
    "guided": GUIDED | {"width": 24},
    "rgb": GUIDED | {"channels": 12, "guide_channels": 24},
    "gated": GUIDED | {"feedback_channels": 20, "gates": 4},
    "grey": {"channels": 1},
    "lines as long as a band": {"tile": 64},
    "lines longer than a band": {"tile": 128, "decoder_blocks": (0, 1)},
    "bands that straddle tiles": {"tile": 20, "grid": 1},
    "no frequency skip": {"frequency_skip": False},
    "no local branch": {"local_branch": False},
    "no global branch": {"global_branch": False},
    "no branches": {"local_branch": False, "global_branch": False},
    "average pooling": {"average_pooling": True, "grid": 4},
    "patches of one size": {"patch": 4, "tile": 32},
    "empty stages": {"encoder_blocks": (0, 1), "bottleneck_blocks": 0},
    "portable width": GUIDED | {"width": 6},
    "portable ablation": {"width": 4, "average_pooling": True, "global_branch": False},
}
every_variant = pytest.mark.parametrize("changes", VARIANTS.values(), ids=VARIANTS)


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@torch.no_grad()
def error_of_correction(network, run, tiles):
    first = tiles[:, : network.config.channels]
    return relative_error(run(tiles) - first, network(tiles) - first)


def gradients(module, network, tiles):
    tiles = tiles.clone().requires_grad_()
    outputs = module(tiles)
    direction = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(1))
    return torch.autograd.grad((outputs * direction).sum(), [tiles, *network.parameters()])


def assert_same_gradients(network, tiles):
    actual = gradients(for_training(network, "cpu"), network, tiles)
    names = ["tiles", *dict(network.named_parameters())]
    for name, fast, plain in zip(names, actual, gradients(network, network, tiles), strict=True):
        assert (fast - plain).norm() < 1e-3 * plain.norm() + 1e-5, name


@every_variant
@pytest.mark.parametrize(("precision", "bound"), [("float32", 1e-5), ("bfloat16", 2e-2)])
def test_inference_matches_plain(changes, precision, bound):
    network = tiny_network(**changes)
    error = error_of_correction(network, for_inference(network, CPU, precision), random_tiles(network))
    assert error < bound
    assert (error > 1e-4) == (precision == "bfloat16")


def test_later_passes_match_plain_too():
    network, tiles = tiny_network(**VARIANTS["gated"]), torch.rand(3, 32, 16, 16)
    assert error_of_correction(network, for_inference(network, CPU, "float32"), tiles) < 1e-5
    assert_same_gradients(network, tiles)


@every_variant
def test_gradients_match_plain(changes):
    network = tiny_network(**changes)
    assert_same_gradients(network, random_tiles(network))


@given(
    width=st.sampled_from([8, 16, 24, 40]),
    tile=st.sampled_from([8, 12, 24, 36]),
    count=st.integers(1, 5),
    scale=st.sampled_from([1e-3, 1, 30]),
)
def test_any_shape_and_scale_matches_plain(width, tile, count, scale):
    network = tiny_network(width=width, tile=tile, grid=2, encoder_blocks=(1,), decoder_blocks=(1,))
    tiles = scale * random_tiles(network, count)
    assert error_of_correction(network, for_inference(network, CPU, "float32"), tiles) < 1e-5
    assert error_of_correction(network, for_training(network, CPU), tiles) < 1e-5


@pytest.mark.parametrize("name", ["raw", "rgb"])
def test_the_tuned_path_gives_the_authors_outputs(shared, name):
    network = weights.load(shared / "reference" / f"{name}.pth")
    reference = np.load(shared / "reference" / f"{name}.npz")
    engine = Engine(network, tile=network.config.tile, device="cpu", precision="float32")
    assert np.abs(engine(torch.tensor(reference["input"][0])).numpy() - reference["output"][0]).max() < 2e-5


def test_a_tile_gives_the_same_bits_whatever_shares_its_batch(three_threads):
    network = tiny_network()
    run, tiles = for_inference(network, CPU, "float32"), random_tiles(network, 7)
    with torch.no_grad():
        alone = torch.cat([run(tile[None]) for tile in tiles])
        tiles[2] = torch.nan
        together = run(tiles)
    assert together[2].isnan().all()
    assert torch.equal(together[:2], alone[:2])
    assert torch.equal(together[3:], alone[3:])


def test_threads_share_a_training_batch(three_threads):
    network = tiny_network(**GUIDED)
    assert_same_gradients(network, random_tiles(network, 5))


def test_one_engine_serves_several_callers_at_once():
    engine = Engine(tiny_network(), tile=16, device="cpu")
    pictures = [torch.rand(4, 50, 60) for _ in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(engine, pictures))
    assert all(
        torch.equal(result, engine(picture)) for result, picture in zip(results, pictures, strict=True)
    )


def test_two_graphs_alive_at_once_keep_their_own_buffers():
    network = tiny_network()
    first, second = random_tiles(network, 2), random_tiles(network, 2).flip(2)
    fast, plain = (
        torch.autograd.grad((module(first) * module(second)).sum(), network.intro.weight)[0]
        for module in (for_training(network, CPU), network)
    )
    assert relative_error(fast, plain) < 1e-4


@pytest.mark.parametrize("width", [8, 4])
def test_training_follows_the_weights_under_autocast(width):
    network = tiny_network(width=width)
    module, tiles = for_training(network, CPU), random_tiles(network)
    assert {*module.parameters()} == {*network.parameters()}
    optimiser, losses = torch.optim.SGD(network.parameters(), 0.05), []
    for _ in range(4):
        with torch.autocast("cpu", torch.bfloat16):
            loss = (module(tiles) - tiles).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]
    assert error_of_correction(network, module, tiles) < 1e-5


def test_training_works_under_distributed_data_parallel():
    network = tiny_network()
    tiles = random_tiles(network)
    expected = torch.autograd.grad(network(tiles).square().sum(), network.intro.weight)[0]
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        module = torch.nn.parallel.DistributedDataParallel(for_training(network, CPU))
        for _ in range(2):  # the second step fails if the first left a parameter without its gradient
            module.zero_grad()
            module(tiles).square().sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    assert relative_error(network.intro.weight.grad, expected) < 1e-4


def test_other_modules_train_as_they_are():
    module = torch.nn.Conv2d(4, 4, 1)
    assert for_training(module, CPU) is module


@pytest.mark.parametrize("changes", [{}, GUIDED, {"tile": 20, "grid": 1}])
def test_the_path_for_gpus_matches_plain_on_the_cpu(changes):
    network, ops = tiny_network(**changes), PortableOperations(torch.float32)
    assert error_of_correction(network, lambda tiles: network(tiles, ops), random_tiles(network)) < 1e-5
