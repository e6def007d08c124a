import json
import shutil

import numpy as np
import pytest
import torch
from benchmark_trees import deblur_raw, flat, gopro, hide, put, realblur, run, scene, torchrun
from networks_under_test import GUIDED, tiny_network
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import frenet
from frenet import FrenetError, weights


def report(*arguments):
    return json.loads(run("evaluate", *arguments, "--json", "-").stdout)


def test_the_blurred_input_is_scored_per_image_and_then_averaged(tmp_path):
    result = run(
        "evaluate", "GoPro", gopro(tmp_path), "--model", "none", "--json", tmp_path / "a/scores.json"
    )
    scores = json.loads((tmp_path / "a/scores.json").read_text())
    expected = [
        peak_signal_noise_ratio(
            *(np.array(Image.open(path.parents[1] / part / path.name)) for part in ("sharp", "blur"))
        )
        for path in sorted(tmp_path.glob("test/*/blur/*"))
    ]
    assert [image["psnr"] for image in scores["images"]] == pytest.approx(expected, abs=1e-4)
    assert (scores["pairs"], scores["psnr"]) == (4, pytest.approx(np.mean(expected), abs=1e-4))
    assert scores["ssim"] == pytest.approx(np.mean([image["ssim"] for image in scores["images"]]))
    assert f"PSNR {np.mean(expected):.2f} dB" in result.stdout and "volume SSIM" in result.stdout
    assert "published gopro has 1,111" in result.stderr


@pytest.mark.parametrize(
    ("benchmark", "make", "channels"),
    [("deblur-raw", deblur_raw, 4), ("hide", hide, 3), ("realblur-j", realblur, 3), ("paired", flat, 3)],
)
def test_an_identity_network_scores_as_the_input_does(tmp_path, benchmark, make, channels):
    network = tiny_network(channels=channels)
    for parameter in network.ending.parameters():
        torch.nn.init.zeros_(parameter)
    weights.save(network, tmp_path / "identity.safetensors")
    ours = report(benchmark, make(tmp_path), "--model", tmp_path / "identity.safetensors")
    assert ours["psnr"] == pytest.approx(report(benchmark, tmp_path, "--model", "none")["psnr"], abs=1e-3)
    assert (ours["window"], ours["overlap"], ours["precision"]) == (16, 8, "float32")


def test_results_of_another_method(tmp_path):
    shutil.copytree(flat(tmp_path / "data") / "target", tmp_path / "out")
    arguments = ("paired", tmp_path / "data", "--results", tmp_path / "out")
    assert report(*arguments)["ssim"] == pytest.approx(1)
    put(tmp_path / "out/1.png", scene(0, (20, 20)))
    with pytest.raises(FrenetError, match=r"1\.png is a 20×20 picture"):
        report(*arguments)


def test_raw_results_may_be_unrounded_arrays(tmp_path):
    (tmp_path / "out").mkdir()
    for path in deblur_raw(tmp_path / "data").glob("M03-1318/sharp_raw/*"):
        truth = np.maximum(frenet.read(path).mosaic - 2047.0, 0) / (16383 - 2047)
        np.save(tmp_path / "out" / path.stem, truth - 0.01)
    scores = report("deblur-raw", tmp_path / "data", "--results", tmp_path / "out")
    assert scores["psnr"] == pytest.approx(40, abs=1e-3)


def test_pairs_that_cannot_be_aligned_are_counted_and_named(tmp_path):
    put(flat(tmp_path) / "input/1.png", np.zeros((40, 48, 3)))
    assert report("realblur-r", tmp_path, "--model", "none")["unaligned"] == ["1"]
    assert "could not be aligned: 1 (1)" in run("evaluate", "realblur-r", tmp_path, "--model", "none").stdout


def test_a_model_for_the_other_kind_of_photo_is_refused(tmp_path):
    weights.save(tiny_network(), tmp_path / "model.safetensors")
    with pytest.raises(FrenetError, match="for Bayer RAW files, but these are pictures"):
        report("paired", flat(tmp_path), "--model", tmp_path / "model.safetensors")


def test_two_processes_count_each_of_three_pairs_once(tmp_path):
    arguments = ("paired", flat(tmp_path), "--model", "none")
    assert json.loads(torchrun("evaluate", *arguments, "--json", "-").stdout) == report(*arguments)


@pytest.mark.parametrize(
    ("benchmark", "make", "channels", "tolerance"),
    [("deblur-raw", deblur_raw, 4, 2e-3), ("gopro", gopro, 3, 1e-3), ("hide", hide, 3, 1e-3)],
)
def test_saved_results_score_as_the_model_did(tmp_path, benchmark, make, channels, tolerance):
    network = tiny_network(channels=channels)
    for parameter in network.ending.parameters():
        parameter.data *= 0.01
    weights.save(network, model := tmp_path / "model.safetensors")
    arguments = (benchmark, make(tmp_path / "data"), "--model", model, "--save", tmp_path / "out")
    ours, saved = report(*arguments), report(*arguments[:2], "--results", tmp_path / "out")
    assert saved["psnr"] == pytest.approx(ours["psnr"], abs=tolerance) and ours["left_alone"] == []
    assert abs(ours["psnr"] - report(*arguments[:2], "--model", "none")["psnr"]) > 2 * tolerance
    with pytest.raises(FrenetError, match="exists: choose another folder"):
        report(*arguments)


def test_saving_never_replaces_the_data(tmp_path):
    weights.save(tiny_network(channels=3), model := tmp_path / "model.safetensors")
    with pytest.raises(FrenetError, match=r"0\.png exists"):
        report("paired", flat(tmp_path), "--model", model, "--save", tmp_path / "target")


def test_pairs_that_a_guided_model_leaves_alone_are_counted_and_can_be_forced(tmp_path):
    for folder in ("input", "target"):
        put(tmp_path / folder / "sharp.dng", data.astronaut()[:160, 150:310] / 255)
    weights.save(tiny_network(**GUIDED), model := tmp_path / "model.safetensors")
    arguments = ("paired", tmp_path, "--model", model)
    result = run("evaluate", *arguments, "--json", "-")
    assert "scored as their input: 1 of 1 pairs (sharp); --force corrects them" in result.stderr
    assert json.loads(result.stdout)["left_alone"] == ["sharp"]
    forced = report(*arguments, "--force")
    assert forced["left_alone"] == [] and forced["psnr"] < json.loads(result.stdout)["psnr"]


@pytest.mark.parametrize("option", [("--force",), ("--save", "out")])
def test_a_model_s_options_are_refused_without_one(tmp_path, option):
    with pytest.raises(FrenetError, match="is for a model"):
        report("paired", tmp_path, "--model", "none", *option)
