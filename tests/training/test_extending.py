"""Whatever trains also evaluates, exports and deblurs, with the same numbers."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from benchmark_trees import TINY, deblur_raw, run, sets
from doc_examples import blocks
from networks_under_test import tiny_network
from safetensors.torch import load_file

import frenet
from frenet import FrenetError, weights
from frenet.evaluation.run_log import read_log
from frenet.export import export_onnx
from frenet.training.losses import build_criterion, over_scales
from frenet.training.networks import build_network, load_start
from frenet.training.recipe_files import load_recipe
from frenet.weights.runs import CHECKPOINT, WEIGHTS

SHORT = ["network.tile=16", "batch=2", "schedule.steps=2", "ema=0.5"]
SMALL = [*TINY, *SHORT]
CHANGES = {
    "subclass": ["module.path=own_code:Halved", *SHORT],
    "scales": [
        "module.path=own_code:Pyramid",
        "loss.path=torch.nn:HuberLoss",
        "loss.arguments.delta=0.1",
        *SHORT,
    ],
    "afpm": ["parts.afpm.path=own_code:Mixer", "network.residual_scale=1", *SMALL],
    "derived afpm": ["parts.afpm.path=own_code:Bounded", "network.residual_scale=1", *SMALL],
    "feed forward": ["parts.feed_forward.path=own_code:Mixer", *SMALL],
    "block": ["parts.block.path=own_code:Mixer", *SMALL],
    "derived block": ["parts.block.path=own_code:Twice", "network.residual_scale=1", *SMALL],
}
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return deblur_raw(tmp_path_factory.mktemp("data"))


def score(data, model):
    return json.loads(run("evaluate", "deblur-raw", data, "--model", model, "--json", "-").stdout)["psnr"]


@pytest.mark.parametrize("settings", CHANGES.values(), ids=CHANGES)
def test_a_changed_network_is_the_same_wherever_it_is_opened(tmp_path, monkeypatch, data, settings):
    folder, export = tmp_path / "run", tmp_path / "export.safetensors"
    for place, minutes in ((tmp_path / "whole", 99), (folder, 0), (folder, 99)):
        places = ("--run", place, "--data", data, "--validate", data)
        run("train", "frenet-raw", *places, "--minutes", minutes, *sets(*settings))
    torch.testing.assert_close(
        load_file(folder / WEIGHTS), load_file(tmp_path / "whole" / WEIGHTS), rtol=0, atol=0
    )
    run("export", folder, export)
    expected, photo = pytest.approx(read_log(folder)[-1]["psnr"], abs=1e-4), data / "M03-1318/blur_raw/0.dng"
    assert score(data, folder) == expected
    assert run("deblur", photo, "--model", folder, "-o", tmp_path / "sharp.dng").exit_code == 0
    monkeypatch.setenv("FRENET_TRUST", "own_code")
    assert score(data, folder / WEIGHTS) == expected and score(data, export) == expected
    assert "own_code:" in run("info", folder).stdout
    result = frenet.Deblurrer.load(export)(frenet.read(photo))
    np.testing.assert_array_equal(frenet.read(tmp_path / "sharp.dng").mosaic, result.mosaic)
    assert not np.array_equal(result.mosaic, frenet.read(photo).mosaic)


def test_the_page_s_worked_change(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(data, "Deblur-RAW")
    shutil.copy(data / "M03-1318/blur_raw/0.dng", "shaky.dng")
    Path("my_parts.py").write_text(blocks("extending.md", "python")[0])
    Path("excite.toml").write_text(blocks("extending.md", "toml")[0])
    said = ""
    for program, *words in map(shlex.split, blocks("extending.md", "sh")[0].splitlines()):
        if program == "export":
            monkeypatch.setenv(*words[0].split("="))
            continue
        result = run(*words, *(sets(*SMALL, "network.decoder_blocks=[0]") if words[0] == "train" else ()))
        assert result.exit_code == 0
        said += result.stdout
    assert "| my_parts:SqueezeExcite(reduction=2) | my_parts:charbonnier |" in said
    ours, exported = (json.loads(Path(name).read_text()) for name in ("excite.json", "exported.json"))
    assert (
        ours["images"] == exported["images"] and Path("excite.onnx").exists() and Path("sharp.dng").exists()
    )


def test_several_scales_are_each_held_to_the_averaged_target_and_export_as_one(tmp_path):
    recipe = load_recipe(
        "frenet-raw", ["module.path=own_code:Pyramid", "loss.path=torch.nn.functional:l1_loss"]
    )
    targets = torch.rand(2, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    scales = [targets + 0.25, targets.view(2, 4, 4, 2, 4, 2).mean((3, 5)) - 0.5]
    loss = over_scales(build_criterion(recipe.loss, CPU), [x.requires_grad_() for x in scales], targets)
    assert loss.item() == pytest.approx(0.75)
    assert export_onnx(build_network(recipe), (4, 8, 8), tmp_path / "a.onnx") < 1e-4


def test_a_module_may_be_guided():
    settings = ["module.path=own_code:Pyramid", "module.arguments.guides=8"]
    assert frenet.Deblurrer(build_network(load_recipe("raw", settings))).guided


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("loss.path=own_code:per_sample", "one number with a gradient"),
        ("loss={path='own_code:per_sample', arguments={power=2}}", "cannot be called with"),
        ("loss.arguments.power=2", "loss.path"),
        ("parts.afpm={path='own_code:Mixer', arguments={depth=2}}", "do not suit"),
        ("parts.afpm={path='own_code:Mixer', arguments={day=2020-01-01}}", "must be numbers"),
        ("parts.afmp.path=own_code:Mixer", "did you mean 'parts.afpm'"),
        ("parts.afpm.path=parts/mixer.py", "looks like my_parts:MyClass"),
    ],
)
def test_a_fault_is_named_before_anything_is_saved(tmp_path, data, setting, message):
    with pytest.raises(FrenetError, match=message):
        run("train", "frenet-raw", "--run", tmp_path, "--data", data, *sets(*SMALL, setting))
    assert not (tmp_path / CHECKPOINT).exists()


@pytest.mark.parametrize(
    ("choice", "setting"),
    [
        ("module.path=own_code:Halved", "network.local_branch=false"),
        ("module.path=own_code:Halved", "network={width=32}"),
        ("module.path=own_code:Halved", "network.preset=frenet-plus"),
        ("parts.afpm.path=own_code:Mixer", "network.grid=4"),
        ("parts.block.path=own_code:Mixer", "network.frequency_skip=false"),
        ("network.local_branch=false", "network.average_pooling=true"),
        ("network.patch=4", "network.grid=4"),
        ("loss.path=own_code:per_sample", "loss.frequency_weight=0"),
        ("optimiser.name=adam", "optimiser.momentum=0.9"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(choice, setting):
    for settings in ([choice, setting], [setting, choice]):
        with pytest.raises(FrenetError, match=r"--set \S+ would do nothing"):
            load_recipe("frenet-raw", settings)


def test_a_derived_part_still_reads_its_keys():
    recipe = load_recipe("frenet-raw", ["parts.afpm.path=own_code:Bounded", *TINY, "network.grid=4"])
    assert build_network(recipe).encoders[0][0].facm.afpm.grid == 4


def test_a_stored_key_that_does_nothing_is_named_and_binds_no_run(tmp_path, data):
    places = ("--run", tmp_path, "--data", data, *sets(*CHANGES["subclass"]))
    remark = "with [module], nothing reads network.local_branch."
    assert remark in run("train", "ablation-no-local-branch", *places, "--minutes", 0).stderr
    assert remark in run("evaluate", "deblur-raw", data, "--model", tmp_path).stderr
    resumed = run("train", "frenet-raw", *places)
    assert remark in resumed.stderr and "Finished at step 2" in resumed.stdout


def test_starting_weights_fill_all_but_the_new_part_and_never_lose_one(tmp_path):
    donor, start = tiny_network(), tmp_path / "start.safetensors"
    weights.save(donor, start)
    (tmp_path / "a.toml").write_text(f"format = 1\nweights = '{start}'\n[data]\n[schedule]\nsteps = 1")
    recipe = load_recipe(tmp_path / "a.toml", ["parts.attention.path=own_code:Mixer"])
    fresh = load_start(network := build_network(recipe), recipe)
    assert fresh == [name for name in network.state_dict() if ".sca." in name]
    assert network.bottleneck[0].ffn.gamma.equal(donor.bottleneck[0].ffn.gamma)
    weights.save(network, start)
    assert load_start(build_network(recipe), recipe) == []
    with pytest.raises(FrenetError, match="trained with own_code:Mixer, which the recipe must name"):
        load_start(donor, load_recipe(tmp_path / "a.toml"))
