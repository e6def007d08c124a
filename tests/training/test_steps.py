import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks_under_test import random_tiles, tiny_network

from frenet.evaluation.team import Team
from frenet.training.learner import Learner
from frenet.training.losses import compute_loss
from frenet.training.muon import Muon, is_matrix, orthogonalise
from frenet.training.recipe import Loss
from frenet.training.recipe_files import load_recipe
from frenet.training.schedule import Position, Timetable


def test_losses_follow_their_definitions():
    error = np.random.default_rng(0).normal(size=(3, 4, 8, 8)) * np.array([1, 0.1, 0])[:, None, None, None]
    paper = np.abs(error).mean((1, 2, 3)) + 0.01 * np.abs(np.fft.rfft2(error)).mean((1, 2, 3))
    expected = {
        "paper": paper.mean(),
        "log": np.log(paper + 1e-3).mean(),
        "psnr": 10 * np.log10(np.square(error).mean((1, 2, 3)) + 1e-3).mean(),
    }
    for name, value in expected.items():
        outputs = torch.tensor(error, dtype=torch.float32, requires_grad=True)
        loss = compute_loss(Loss(name, floor=1e-3), outputs, torch.zeros(error.shape))
        loss.backward()
        assert loss.item() == pytest.approx(value, rel=1e-5) and outputs.grad.isfinite().all()


def test_the_cosine_is_pytorchs():
    timetable = Timetable(load_recipe("frenet-raw", ["schedule.epochs=10"]), pairs=40)
    optimiser = torch.optim.SGD([torch.zeros(1)], 1e-3)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 25, 1e-6)
    assert timetable.steps == 25
    for step in range(25):
        assert timetable.rate(Position(step)) == pytest.approx(cosine.get_last_lr()[0])
        optimiser.step()
        cosine.step()


def test_warm_up_then_constant_then_linear_over_minutes():
    keys = ["shape=linear", "minutes=10", "warmup=4", "decay=0.2", "final_rate=0"]
    timetable = Timetable(load_recipe("frenet-raw", [f"schedule.{key}" for key in keys]))
    places = [(0, 0), (1, 1), (3, 3), (99, 480), (99, 540), (99, 601)]
    assert [1e3 * timetable.rate(Position(*place)) for place in places] == pytest.approx(
        [0.25, 0.5, 1, 1, 0.5, 0]
    )


@given(st.integers(2, 24), st.integers(0, 24), st.sampled_from([1e-12, 1, 1e6]))
def test_orthogonalising_keeps_directions_and_evens_out_sizes(rows, extra, scale):
    noise = torch.randn(rows, rows + extra, generator=torch.Generator().manual_seed(rows))
    u, _, v = torch.linalg.svd(noise, full_matrices=False)
    result = orthogonalise((u * (scale * torch.logspace(0, -2, rows)) @ v)[None], 5)[0]
    values = u.T @ result @ v.T
    assert 0.6 < values.diag().min() <= values.diag().max() < 1.4
    assert (values - values.diag().diag()).abs().max() < 1e-3


def test_muon_steps_tall_wide_and_idle_matrices_by_adamws_size():
    torch.manual_seed(0)
    tall, wide, idle = (torch.zeros(shape) for shape in ((32, 8, 1, 1), (8, 4, 3, 3), (8, 4, 3, 3)))
    tall.grad, wide.grad, idle.grad = torch.randn_like(tall), torch.randn_like(wide), torch.zeros_like(idle)
    Muon([tall, wide, idle], lr=1, momentum=0.95, weight_decay=0, iterations=5).step()
    for matrix in (tall, wide):
        assert matrix.square().mean().sqrt() == pytest.approx(0.2, rel=0.3)
        assert torch.cosine_similarity(matrix.flatten(), matrix.grad.flatten(), 0) < -0.8
    assert not idle.any()
    assert not any(is_matrix(torch.zeros(shape)) for shape in ((8,), (8, 1, 3, 3), (1, 8, 1, 1)))


def stepped(*settings, spoil=False):
    network = tiny_network()
    learner = Learner(load_recipe("frenet-raw", settings), network, Team(torch.device("cpu")))
    tiles = random_tiles(network, 4)
    return learner, learner.step((tiles, tiles * (torch.nan if spoil else 0.5)), 1, 1e-3)


def flat(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


def test_accumulation_and_bfloat16_give_the_same_step():
    _, plain = stepped()
    assert stepped("accumulate=2")[1] == pytest.approx(plain, rel=1e-4)
    assert stepped("precision=bfloat16")[1] == pytest.approx(plain, rel=0.05)


def test_the_gradient_is_clipped():
    learner, (_, norm) = stepped("optimiser.clip=0.01")
    moments = [
        value.flatten() for name, value in learner.optimisers.tensors().items() if name.endswith("exp_avg")
    ]
    assert norm > 0.1 and torch.cat(moments).norm() == pytest.approx((1 - 0.9) * 0.01, rel=1e-3)


def test_the_average_trails_the_weights():
    learner, _ = stepped("ema=0.1")
    torch.testing.assert_close(flat(learner.result), 0.1 * flat(tiny_network()) + 0.9 * flat(learner.network))


def test_a_step_that_is_not_finite_changes_nothing():
    learner, _ = stepped("ema=0.9", spoil=True)
    assert flat(learner.network).equal(flat(tiny_network())) and not learner.optimisers.tensors()
