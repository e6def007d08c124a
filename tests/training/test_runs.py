import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from benchmark_trees import TINY, deblur_raw, gopro, realblur, run, sets, torchrun
from networks_under_test import tiny_network
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from frenet import FrenetError, weights
from frenet.evaluation.run_log import read_log
from frenet.network import FrENet
from frenet.training.checkpoint import CHECKPOINT, load_checkpoint
from frenet.training.learner import Learner
from frenet.training.loop import WEIGHTS
from frenet.training.networks import build_network, deepened, load_start
from frenet.training.recipe_files import load_recipe, shipped_recipes

FAST = ["optimiser.name=muon", "loss.name=log", "ema=0.9", "log_every=1", "network.residual_scale=0.3"]
BASELINE = ["module.path=benchmark_trees:Baseline", "module.arguments.channels=4", *FAST[:4]]
BASELINE += ["network.tile=16", "batch=4", "schedule.steps=6"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    makers = {"deblur-raw": deblur_raw, "gopro": gopro, "realblur": realblur}
    roots = {name: make(tmp_path_factory.mktemp("data")) for name, make in makers.items()}
    return roots | {"realblur-j": roots["realblur"], "realblur-r": roots["realblur"]}


@pytest.fixture(scope="module")
def command(data):
    def arguments(folder, *settings):
        return [
            "train",
            "frenet-raw",
            "--run-dir",
            folder,
            "--data",
            data["deblur-raw"],
            *sets(*TINY, *FAST, *settings),
        ]

    return arguments


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(*command(folder))
    return folder


def assert_same_run(ours, theirs, tolerance=0.0):
    for name in (WEIGHTS, CHECKPOINT):
        torch.testing.assert_close(load_file(ours / name), load_file(theirs / name), rtol=0, atol=tolerance)
    losses = [[(record["step"], record["loss"]) for record in read_log(folder)] for folder in (ours, theirs)]
    torch.testing.assert_close(*losses, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in shipped_recipes() if load_recipe(name).data])
def test_each_of_the_papers_recipes_runs(tmp_path, data, name):
    root = data[load_recipe(name).data.dataset]
    run("train", name, "--run", tmp_path, "--data", root, *sets(*TINY, "schedule.steps=3", "log_every=1"))
    assert [record["step"] for record in read_log(tmp_path) if record["loss"] > 0] == [1, 2, 3]
    assert weights.load(tmp_path / WEIGHTS).config == load_recipe(name, TINY).network


def test_a_run_learns_and_validates_as_evaluate_scores(tmp_path, data, command):
    root = data["deblur-raw"]
    settings = ("schedule.steps=40", "optimiser.rate=1e-2", "network.zero_ending=true", "validate_every=20")
    run(*command(tmp_path, *settings), "--validate", root)
    before, after = (
        json.loads(run("evaluate", "deblur-raw", root, "--model", model, "--json", "-").stdout)["psnr"]
        for model in ("none", tmp_path)
    )
    validated = {record["step"]: record["psnr"] for record in read_log(tmp_path) if "psnr" in record}
    assert list(validated) == [20, 40] and validated[40] == pytest.approx(after, abs=1e-4)
    assert after > before + 1


def test_scalars_and_pictures_are_logged(unbroken):
    events = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(
        [r["loss"] for r in read_log(unbroken)]
    )
    assert len(events.Images("samples")) == 1
    with Image.open(unbroken / "samples/00000006.png") as picture:
        assert picture.size == (3 * 16, 4 * 16)


def test_a_run_in_parts_is_the_unbroken_run(tmp_path, command, unbroken):
    for step in (1, 2):
        assert f"Stopped at step {step}" in run(*command(tmp_path), "--minutes", 0).stdout
    assert "Finished at step 6" in run(*command(tmp_path)).stdout
    assert "Finished at step 6" in run(*command(tmp_path)).stdout
    assert_same_run(tmp_path, unbroken)


@pytest.mark.parametrize("rename", [1, 2, 3, 7, 17])
def test_a_death_at_any_rename_loses_nothing(tmp_path, monkeypatch, command, unbroken, rename):
    """Each step saves a checkpoint, then weights, then a picture."""
    arguments = command(tmp_path, "checkpoint_minutes=0", f"data.cache='{unbroken / 'cache'}'")
    replace, calls = Path.replace, iter(range(99))

    def dying(self, target):
        if next(calls) == rename:
            raise MemoryError
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(MemoryError):
        run(*arguments)
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"step": 1, "lo')
    run(*arguments)
    assert_same_run(tmp_path, unbroken)


def test_a_killed_process_resumes_to_the_same_weights(tmp_path, command):
    arguments = command(tmp_path / "killed", "schedule.steps=30", "checkpoint_minutes=0")
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen(
        [sys.executable, "-m", "frenet", *map(str, arguments)], env=os.environ | threads
    ) as process:
        while not (tmp_path / "killed" / WEIGHTS).exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert load_checkpoint(tmp_path / "killed").position.step < 30
    for name in ("killed", "whole"):
        run(*command(tmp_path / name, "schedule.steps=30"))
    assert_same_run(tmp_path / "killed", tmp_path / "whole")


def test_ctrl_c_finishes_the_step_and_saves(tmp_path, monkeypatch, command):
    step = Learner.step

    def interrupted(self, batch, number, rate):
        if number == 3:
            signal.raise_signal(signal.SIGINT)
        return step(self, batch, number, rate)

    monkeypatch.setattr(Learner, "step", interrupted)
    assert run(*command(tmp_path)).exit_code == 130
    assert load_checkpoint(tmp_path).position.step == 3


def test_two_processes_match_one_at_the_same_global_batch(tmp_path, command, unbroken):
    done = torchrun(*command(tmp_path, "accumulate=2"))
    assert done.stdout.count("Finished") == 1
    assert_same_run(tmp_path, unbroken, 1e-4)


@pytest.mark.parametrize("minutes", [0, 5])
def test_divergence_never_spoils_the_last_good_checkpoint(tmp_path, monkeypatch, command, minutes):
    arguments = command(tmp_path, "schedule.steps=99", f"checkpoint_minutes={minutes}")
    run(*arguments, "--minutes", 0)
    before = [(tmp_path / name).read_bytes() for name in (CHECKPOINT, WEIGHTS)]
    monkeypatch.setattr("frenet.training.schedule.Timetable.rate", lambda *_: 1e20)
    with pytest.raises(FrenetError, match=r"not finite.*last good checkpoint is kept"):
        run(*arguments)
    assert [(tmp_path / name).read_bytes() for name in (CHECKPOINT, WEIGHTS)] == before


def test_a_schedule_in_minutes_counts_every_part(tmp_path, monkeypatch, command):
    clock, step = [0.0], Learner.step

    def slow(*arguments):
        clock[0] += 20
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", slow)
    monkeypatch.setattr("frenet.training.loop.monotonic", lambda: clock[0])
    assert "Stopped at step 3 (50%)" in run(*command(tmp_path, "schedule.minutes=2"), "--minutes", 1).stdout
    assert "Finished at step 6" in run(*command(tmp_path, "schedule.minutes=2"), "--minutes", 9).stdout


def test_another_recipe_cannot_take_over_a_run(command, unbroken):
    with pytest.raises(FrenetError, match=r"other values of optimiser\.rate, seed"):
        run(*command(unbroken, "seed=1", "optimiser.rate=0.5"))


def test_weights_that_no_checkpoint_accounts_for_are_kept(tmp_path, command):
    (tmp_path / WEIGHTS).write_bytes(b"precious")
    with pytest.raises(FrenetError, match="holds weights but no checkpoint"):
        run(*command(tmp_path))


def test_fine_tuning_takes_the_network_from_the_weights(tmp_path, data):
    start, network = tmp_path / "start.safetensors", tiny_network()
    weights.save(network, start)
    (tmp_path / "tune.toml").write_text(f"format = 1\nweights = '{start}'\n[schedule]\nsteps = 2\n[data]")
    arguments = ("train", tmp_path / "tune.toml", "--run", tmp_path / "run", "--data", data["deblur-raw"])
    run(*arguments, *sets("optimiser.rate=1e-6", "batch=2"))
    torch.testing.assert_close(weights.load(tmp_path / "run" / WEIGHTS).state_dict(), network.state_dict())


def test_other_ends_are_started_afresh_only_when_allowed(tmp_path):
    start, donor = tmp_path / "start.safetensors", tiny_network(seed=1, guide_channels=8)
    weights.save(donor, start)
    network = tiny_network(channels=12, guide_channels=24)
    ending = network.ending.bias.clone()
    with pytest.raises(FrenetError, match="new_ends = true"):
        load_start(network, load_recipe("frenet-raw", [f"weights='{start}'"]))
    allowed = load_recipe("frenet-raw", [f"weights='{start}'", "new_ends=true"])
    load_start(network, allowed)
    assert network.downs[0].weight.equal(donor.downs[0].weight) and network.ending.bias.equal(ending)
    assert not network.intro.bias.equal(donor.intro.bias)
    with pytest.raises(FrenetError, match="does not fit"):
        load_start(tiny_network(width=4), allowed)


def test_any_module_trains_resumes_and_is_scored(tmp_path, data):
    for folder, minutes in (("whole", 99), ("parts", 0), ("parts", 99)):
        places = ("--run", tmp_path / folder, "--data", data["deblur-raw"])
        run("train", "frenet-raw", *places, "--minutes", minutes, *sets(*BASELINE))
    assert_same_run(tmp_path / "parts", tmp_path / "whole")
    torch.save({"params": load_file(tmp_path / "whole" / WEIGHTS)}, tmp_path / "theirs.pth")
    (tmp_path / "theirs.toml").write_text(
        f"format = 1\nbase = 'frenet-raw'\nweights = '{tmp_path / 'theirs.pth'}'\nnetwork.tile = 16\n"
        "module = {path = 'benchmark_trees.Baseline', arguments = {channels = 4}}"
    )
    ours, theirs = (
        json.loads(run("evaluate", "deblur-raw", data["deblur-raw"], "--model", model, "--json", "-").stdout)
        for model in (tmp_path / "whole", tmp_path / "theirs.toml")
    )
    assert ours["images"] == theirs["images"] and ours["macs"] == 16 * 16 * 4 * 4 * (9 + 1)


@pytest.mark.parametrize(
    ("path", "message"),
    [("os:getcwd", "not a subclass"), ("no.such:Net", "cannot import"), ("torch.nn:Linear", "do not suit")],
)
def test_a_module_that_cannot_be_built_says_why(path, message):
    with pytest.raises(FrenetError, match=message):
        build_network(load_recipe("frenet-raw", [f"module.path={path}"]))


@pytest.mark.parametrize("blocks", [(0, 1), (1, 1), (2, 1)])
def test_new_blocks_start_by_doing_nothing(tmp_path, blocks):
    start = tmp_path / "start.safetensors"
    donor = tiny_network(encoder_blocks=blocks, bottleneck_blocks=1, decoder_blocks=blocks)
    weights.save(donor, start)
    network = tiny_network(encoder_blocks=(2, 3), bottleneck_blocks=2, decoder_blocks=(2, 2))
    with pytest.raises(FrenetError, match="does not fit"):
        load_start(network, load_recipe("frenet-raw", [f"weights='{start}'"]))
    load_start(network, load_recipe("frenet-raw", [f"weights='{start}'", "new_blocks=true"]))
    tiles = torch.rand(2, 4, donor.config.tile, donor.config.tile)
    torch.testing.assert_close(network(tiles), donor(tiles))


def test_a_run_keeps_every_block_of_its_starting_weights_and_resumes_without_them(command, tmp_path):
    config = load_recipe("frenet-raw", [*TINY, *FAST]).network
    deeper = replace(config, bottleneck_blocks=config.bottleneck_blocks + 2)
    weights.save(FrENet(deeper), start := tmp_path / "start.safetensors")
    settings = f"weights='{start}'", "new_blocks=true"
    run(*command(tmp_path / "run", *settings, "schedule.steps=1"))
    start.unlink()
    run(*command(tmp_path / "run", *settings, "schedule.steps=2"))
    assert load_checkpoint(tmp_path / "run").position.step == 2
    assert weights.load(tmp_path / "run" / WEIGHTS).config == deeper


@pytest.mark.parametrize("recipe", ["raw", "rgb", "raw-deep", "rgb-deep"])
def test_the_shipped_recipes_start_from_the_shipped_weights(recipe):
    loaded = deepened(load_recipe(recipe, [f"weights='{recipe[:3]}'"]))
    network, shipped = build_network(loaded), weights.load(recipe[:3])
    load_start(network, loaded)
    assert network.config == shipped.config
    torch.testing.assert_close(network.state_dict(), shipped.state_dict(), rtol=0, atol=0)
