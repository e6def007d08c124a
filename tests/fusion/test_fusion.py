from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from frenet.colour import decode_srgb, encode_srgb
from frenet.fusion import fused, summed


def everything(x, z, shared, each, number):
    w = z * z.conj() - 0.5 * z + shared * z
    y = ((x - each) / (1 + shared.square())).clamp(-1, number).where(x > shared, 2 - x)
    return (
        y.exp(),
        w * each,
        [summed(y * y), summed(w.imag)],
        [(x.square() + 1).log(), 1 / (w.real.square() + 1).sqrt()],
    )


def arguments(shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x, shared = (torch.randn(size, generator=generator) for size in (shape, shape[1:]))
    each = torch.randn(shape[0], *[1] * (len(shape) - 1), generator=generator)
    return x, torch.randn(shape, dtype=torch.complex64, generator=generator), shared, each, 0.7


def assert_as_written(given):
    for ours, plain in zip(fused(everything)(*given), everything(*given), strict=True):
        plain = torch.stack(plain) if isinstance(plain, list) else plain
        torch.testing.assert_close(ours, plain, rtol=2e-5, atol=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 19), min_size=2, max_size=4), st.integers(0, 99))
def test_a_fused_formula_gives_what_pytorch_gives_for_any_shape(shape, seed):
    assert_as_written(arguments(shape, seed))


def test_views_are_read_as_their_values():
    x, z, shared, each, number = arguments((3, 18, 18))
    assert_as_written((x.mT, z.conj(), shared[:1].expand(18, 18), each.flip(0), number))
    assert_as_written((z.conj().imag[:, 1:], z[:, 1:], shared[1:], each[:1], number))


def test_what_a_loop_cannot_take_runs_as_pytorch():
    x, z, shared, each, number = arguments((3, 18, 18))
    assert_as_written((x, z, shared[0], each, number))
    assert_as_written((x.double(), z, shared, each, number))
    assert_as_written((x[:0], z[:0], shared, each[:0], number))
    fused(lambda x: x * x)(x.requires_grad_()).sum().backward()
    assert x.grad.equal(2 * x)
    assert fused(lambda x: x.exp())(torch.empty(2, 99, device="meta")).is_meta


def test_shapes_that_do_not_agree_are_refused():
    with pytest.raises(ValueError, match="shape"):
        fused(lambda a, b: a + b)(torch.ones(2, 64), torch.ones(2, 32))


def test_the_formula_is_traced_once_and_not_called_again():
    calls = []
    double = fused(lambda x: calls.append(x) or x * 2)
    for width in (16, 17, 400):
        assert double(torch.ones(2, width)).equal(torch.full((2, width), 2.0))
    assert len(calls) == 1


def test_exp_and_log_are_as_exact_as_float32():
    x = torch.linspace(-86, 87, 100_001)[None]
    torch.testing.assert_close(fused(lambda x: x.exp())(x).double(), x.double().exp(), rtol=4e-7, atol=0)
    y = x.exp()
    torch.testing.assert_close(fused(lambda y: y.log())(y).double(), y.double().log(), rtol=4e-7, atol=1e-7)


def test_nan_is_not_hidden():
    x = torch.full((1, 32), torch.nan)
    assert all(
        result.isnan().all()
        for result in (fused(lambda x: x.clamp(0, 1).exp())(x), decode_srgb(x), encode_srgb(x))
    )


def test_the_srgb_curve_returns_every_16_bit_value():
    values = torch.arange(-100, 70_000.0)[None]
    assert (encode_srgb(decode_srgb(values / 65535)) * 65535 - values).abs().max() < 0.05
    assert float(decode_srgb(torch.full((1, 16), 0.5))[0, 0]) == pytest.approx(0.21404114, rel=1e-6)


def test_threads_can_compile_and_run_at_once():
    def work(number):
        return fused(lambda x: summed(x * number))(torch.ones(1, 1000)).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [1000 * number for number in range(12)]
