"""Compilers and caches that fail."""

import errno
import sys

import numba
import pytest
import torch
from networks_under_test import random_tiles, relative_error, tiny_network

from frenet.engine import for_training
from frenet.engine.kernels import caching, convolution, gating_backward
from frenet.engine.kernels.simd import kernel
from frenet.engine.tuning import for_inference
from frenet.errors import SlowPathWarning
from frenet.fusion import fused, loops


def refuse(*arguments):
    raise RuntimeError("LLVM cannot select an instruction")


def doubled(x):
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def loads_from_the_cache():
    compiled = kernel(doubled)
    assert compiled(4) == 8
    return bool(compiled.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-40], lambda data: data[:90] + bytes(900) + data[990:]]
)
def test_a_damaged_cache_is_made_anew(cache, suffix, damage):
    assert not loads_from_the_cache()
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, True]


def test_a_full_cache_only_costs_time(cache, monkeypatch):
    def full(self, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching._CheckedFiles, "_open_for_write", full)
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, False]


@pytest.mark.parametrize("fault", ["compiling", "importing"])
def test_the_portable_path_takes_over_from_kernels_that_fail(monkeypatch, fault):
    if fault == "compiling":
        monkeypatch.setattr(convolution, "convolve", refuse)
    else:
        monkeypatch.setitem(sys.modules, "frenet.engine.fused.inference", None)
    network = tiny_network()
    tiles, run = random_tiles(network), for_inference(network, torch.device("cpu"), "float32")
    with torch.no_grad():
        with pytest.warns(SlowPathWarning):
            first = run(tiles)
        assert max(relative_error(result, network(tiles)) for result in (first, run(tiles))) < 1e-5


def test_training_goes_on_without_a_kernel_for_a_gradient(monkeypatch):
    monkeypatch.setattr(gating_backward, "gate_backward", refuse)
    network = tiny_network()
    tiles = random_tiles(network).requires_grad_()
    with pytest.warns(SlowPathWarning, match="cannot select"):
        tuned = for_training(network, "cpu")
    found, expected = (torch.autograd.grad(module(tiles).sum(), tiles)[0] for module in (tuned, network))
    assert relative_error(found, expected) < 1e-4


def test_a_formula_that_cannot_be_compiled_runs_as_pytorch(monkeypatch):
    monkeypatch.setattr(loops, "_assemble", refuse)
    values = torch.rand(2, 64)
    with pytest.warns(SlowPathWarning):
        assert torch.equal(fused(doubled)(values), 2 * values)
