import shutil

import pytest
import torch
from benchmark_trees import TINY, deblur_raw, run, sets
from safetensors.torch import load_file

from frenet import FrenetError
from frenet.evaluation.run_log import read_log
from frenet.training.best import merit_of
from frenet.training.checkpoint import load_checkpoint
from frenet.training.validation import Validation
from frenet.weights.runs import WEIGHTS


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains up to a step, with a validation at each that gives the next of these scores."""
    data = deblur_raw(tmp_path / "data")

    def train(steps, scores, validate=data):
        monkeypatch.setattr(Validation, "__call__", lambda *_: {"psnr": scores.pop(0)})
        settings = sets(*TINY, f"schedule.steps={steps}", "schedule.decay=0", "validate_every=1")
        run(
            "train",
            "frenet-raw",
            "--run",
            tmp_path / "run",
            "--data",
            data,
            "--validate",
            validate,
            *settings,
        )
        assert not scores
        return load_checkpoint(tmp_path / "run/best").position.step

    return train


def test_the_best_outlasts_worse_steps_and_resumes(tmp_path, train):
    assert train(2, [30, 32]) == 2
    second = load_file(tmp_path / "run" / WEIGHTS)
    (tmp_path / "run/best" / WEIGHTS).unlink()  # as after a kill
    assert train(4, [31, float("nan")]) == 2
    torch.testing.assert_close(load_file(tmp_path / "run/best" / WEIGHTS), second, rtol=0, atol=0)
    assert train(6, [33, 29]) == 5
    assert [(record["step"], record["psnr"]) for record in read_log(tmp_path / "run/best")] == [(5, 33)]


def test_on_other_data_the_best_is_scored_again(tmp_path, train):
    train(1, [40])
    assert train(3, [20, 21, 19], deblur_raw(tmp_path / "harder")) == 2


def test_someone_s_own_copy_is_not_replaced(tmp_path, train):
    train(1, [30])
    shutil.rmtree(tmp_path / "run/best")
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    (tmp_path / "copy").rename(tmp_path / "run/best")
    with pytest.raises(FrenetError, match="holds other files"):
        train(2, [31])


def test_a_lower_validation_loss_is_better():
    assert merit_of({"validation_loss": 1}) > merit_of({"validation_loss": 2}) > merit_of({"loss": 0})
