import numpy as np
import pytest
import torch
from benchmark_trees import TINY, flat, put, run, scene, sets
from networks_under_test import tiny_network

import frenet
from frenet import weights
from frenet.blur.shake import Shake
from frenet.datasets import build_cache, list_pairs
from frenet.evaluation.run_log import read_log
from frenet.solve.planes import NETWORK_PLANES
from frenet.training.guided import GuidedCrops, guided_decoder
from frenet.training.loop import WEIGHTS
from frenet.training.recipe_files import load_recipe, shipped_recipes

SYNTHETIC = [name for name in shipped_recipes() if load_recipe(name).synthetic]
KINDS = [("raw", ".dng"), ("rgb", ".png")]


@pytest.fixture
def known_blur(monkeypatch):
    """The five-pixel smear of the test pairs, whose frames are too small to measure it in."""
    poses = torch.tensor([[0.0, x, 0.0] for x in range(-2, 3)])
    blur = frenet.Blur("shaken", 5, 0, 1, Shake(poses, torch.full((5,), 0.2)), (40, 48))
    monkeypatch.setattr("frenet.deblurrer.planes.measure_blur", lambda *_, **__: blur)
    return blur


def identity(kind):
    channels, guide_channels = NETWORK_PLANES[kind]
    network = tiny_network(channels=channels, guide_channels=guide_channels, width=4)
    for parameter in network.ending.parameters():
        torch.nn.init.zeros_(parameter)
    return network


@pytest.mark.parametrize(("kind", "suffix"), KINDS)
def test_the_network_is_tuned_on_what_it_gets_in_use(tmp_path, known_blur, kind, suffix):
    frame, network = frenet.read(flat(tmp_path, 1, suffix) / f"input/0{suffix}"), identity(kind)
    ours = frenet.network_result(frame, frenet.network_input(frame)[: network.config.channels])
    theirs = frenet.Deblurrer(network).restore(frame, known_blur)
    np.testing.assert_allclose(ours.planes(), theirs.planes(), atol=1.1 / 255)


@pytest.mark.parametrize(("kind", "suffix"), KINDS)
def test_inputs_and_targets_line_up(tmp_path, known_blur, kind, suffix):
    pairs, config = list_pairs("paired", flat(tmp_path, 2, suffix), "train", print), identity(kind).config
    entries = build_cache(pairs, tmp_path / "cache", decoder=guided_decoder(torch.device("cpu")))
    inputs, targets = GuidedCrops(entries, config).batch(0, range(4))
    assert inputs.shape == (4, config.input_channels, 16, 16)
    assert np.std(inputs[:, : config.channels] - targets) < 0.5 * targets.std()


def test_a_guided_model_is_tuned_on_pairs_and_plotted(tmp_path, known_blur):
    weights.save(identity("raw"), tmp_path / "start.safetensors")
    (tmp_path / "tune.toml").write_text("format = 1\nbatch = 2\n[data]\n[schedule]\nepochs = 2")
    start = sets(f"weights='{tmp_path / 'start.safetensors'}'")
    run(
        "train",
        tmp_path / "tune.toml",
        "--run",
        tmp_path,
        "--data",
        flat(tmp_path / "pairs", 3, ".dng"),
        *start,
    )
    assert read_log(tmp_path)[-1]["step"] == 3 and weights.load(tmp_path / WEIGHTS).ending.weight.any()
    run("plot", "spectra", tmp_path / "pairs/input/0.dng", "--model", tmp_path, "-o", tmp_path / "b1.svg")
    assert "Bottleneck" in (tmp_path / "b1.svg").read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in SYNTHETIC if load_recipe(name).task == "restore"])
def test_each_synthetic_recipe_runs_and_resumes(tmp_path, name):
    put(tmp_path / "photos/a.png", scene(0, (256, 256)))
    settings = sets(
        *TINY,
        "schedule.steps=2",
        "weights=''",
        "synthetic.lengths=[3, 8]",
        "synthetic.tiles=2",
        "workers=0",
        "compile=false",
    )
    for folder, minutes in (("whole", 99), ("parts", 0), ("parts", 0)):
        run(
            "train",
            name,
            "--run",
            tmp_path / folder,
            "--data",
            tmp_path / "photos",
            "--minutes",
            minutes,
            *settings,
        )
    whole, parts = (weights.load(tmp_path / folder / WEIGHTS).state_dict() for folder in ("whole", "parts"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)


def test_synthetic_validation_reports_the_gain_over_the_input(tmp_path):
    put(tmp_path / "photos/a.png", scene(0, (128, 128)))
    (tmp_path / "blind.toml").write_text(
        "format = 1\n[synthetic]\nlengths = [3, 8]\n[network]\nzero_ending = true"
    )
    data = ("--data", tmp_path / "photos", "--validate", tmp_path / "photos")
    run("train", tmp_path / "blind.toml", "--run", tmp_path, *data, *sets(*TINY, "optimiser.rate=1e-12"))
    scores = read_log(tmp_path)[-1]
    assert scores["gain"] == pytest.approx(0, abs=1e-3) and 10 < scores["psnr"] < 60
