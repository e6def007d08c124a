"""Runs of the networks that measure a blur, as the research commands see them."""

import json

import pytest
import torch
from benchmark_trees import flat, put, run, scene, sets
from safetensors import safe_open
from safetensors.torch import load_file

from frenet import FrenetError, weights
from frenet.evaluation.run_log import read_log
from frenet.training.tasks import TASKS
from frenet.weights.runs import KINDS, WEIGHTS


@pytest.fixture(scope="module", params=TASKS)
def trained(request, tmp_path_factory):
    """The task and its run's folder, after two steps in two parts."""
    folder = tmp_path_factory.mktemp("task")
    put(folder / "photos/a.png", scene(0, (256, 256)))
    places = ("--run", folder / "run", "--data", folder / "photos", "--validate", folder / "photos")
    settings = sets("batch=1", "schedule.steps=2", "optimiser.name=adam", "weights=''")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("frenet.training.validation._SAMPLES", 1)
        for minutes in (0, 99):
            run("train", KINDS[request.param], *places, "--minutes", minutes, *settings)
    return request.param, folder / "run"


def test_it_resumes_validates_and_keeps_its_lowest_loss(trained):
    _, folder = trained
    losses = {r["step"]: r["validation_loss"] for r in read_log(folder) if "validation_loss" in r}
    assert list(losses) == [1, 2] and read_log(folder / "best")[0]["validation_loss"] == min(losses.values())
    assert f"{losses[2]:.4f} |" in run("tabulate", folder).stdout


@pytest.mark.parametrize(("source", "options"), [("", ()), (WEIGHTS, ("--half",))])
def test_it_exports(tmp_path, trained, source, options):
    (task, folder), path = trained, tmp_path / "part.safetensors"
    run("export", folder / source, path, *options)
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["frenet-part"])
    assert (header["version"], header["kind"], header["notes"]["steps"]) == (1, KINDS[task], "2")
    expected = {name: x.half().float() if options else x for name, x in load_file(folder / WEIGHTS).items()}
    torch.testing.assert_close(
        weights.load_part(TASKS[task].network(), path).state_dict(), expected, rtol=0, atol=0
    )


@pytest.mark.parametrize("source", ["", WEIGHTS])
def test_it_is_refused_as_a_network_that_restores(tmp_path, trained, source):
    (task, folder), pairs = trained, flat(tmp_path, 1)
    for arguments in (
        ("evaluate", "paired", pairs, "--model", folder / source),
        ("deblur", pairs / "input/0.png", "--model", folder / source),
        ("export", folder / source, tmp_path / "a.onnx"),
    ):
        with pytest.raises(
            FrenetError, match=f"frenet's {KINDS[task]}, .* not a network that restores photos"
        ):
            run(*arguments)
