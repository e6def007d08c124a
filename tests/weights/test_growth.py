"""The estimator and the judge of version 0.3 had fewer blocks, inputs and outputs."""

from dataclasses import replace

import pytest
import torch
from benchmark_trees import put, run, scene, sets

from frenet import FrenetError, weights
from frenet.blur.kernels import point
from frenet.estimate.network import GAMMA, SIDE, Estimator
from frenet.judge.network import Judge
from frenet.training.checkpoint import load_checkpoint, save_checkpoint
from frenet.weights.runs import CHECKPOINT

SHAPES = {
    "edges.ending.1.weight": (48, 32),
    "edges.ending.1.bias": (48,),
    "drawing.fine.0.weight": (32, 6),
    "drawing.ending.1.weight": (1, 32),
    "drawing.ending.1.bias": (1,),
    "head.0.weight": (64, 132),
    "head.2.weight": (2, 64),
    "head.2.bias": (2,),
}


def as_of_old(tensors, kind):
    def cut(name, x):
        shape = SHAPES.get(name.partition("/")[0], ()) if kind is Estimator and x.ndim else ()
        return x[tuple(map(slice, shape))]

    return {name: cut(name, x) for name, x in tensors.items() if not name.startswith(kind.ADDED)}


def opened(tensors, kind, folder):
    weights.write(
        weights.Stored(kind.__name__.lower(), None, {}, tensors), path := folder / "old", half=False
    )
    return weights.load_part(kind(), path)


@pytest.mark.parametrize("kind", [Estimator, Judge])
def test_old_weights_open_whole_and_the_new_blocks_add_nothing(tmp_path, kind):
    old = as_of_old(kind().state_dict(), kind)
    network = opened(old, kind, tmp_path)
    torch.testing.assert_close(as_of_old(network.state_dict(), kind), old, rtol=0, atol=0)
    maps = torch.rand(1, 64, 8, 8)
    assert all(network.get_submodule(name[:-1])(maps).equal(maps) for name in kind.ADDED)
    with pytest.raises(FrenetError, match="is missing"):
        opened(dict(list(old.items())[1:]), kind, tmp_path)


def test_an_old_estimator_takes_every_curve_for_srgb(tmp_path):
    network, guess = (
        opened(as_of_old(Estimator().state_dict(), Estimator), Estimator, tmp_path),
        point(SIDE)[None],
    )
    assert network(
        network.moments(torch.rand(1, 1, 96, 96), guess), guess
    ).log_gamma.exp().item() == pytest.approx(GAMMA)


def test_an_old_run_resumes(tmp_path):
    put(tmp_path / "photos/a.png", scene(0, (256, 256)))
    command = "train", "estimator", "--run", tmp_path / "run", "--data", tmp_path / "photos"
    run(*command, *sets("batch=1", "schedule.steps=1"))
    checkpoint = load_checkpoint(tmp_path / "run")
    old = {part: as_of_old(tensors, Estimator) for part, tensors in checkpoint.tensors.items()}
    save_checkpoint(replace(checkpoint, tensors=old), tmp_path / "run" / CHECKPOINT)
    assert "Resuming from step 1" in run(*command, *sets("batch=1", "schedule.steps=2")).output
    assert load_checkpoint(tmp_path / "run").position.step == 2
