import json
from pathlib import Path
from typing import get_args

import pytest
from memory_card import command, contents, copy_through, judge_by_name, put_model, put_picture, put_portrait

from frenet import weights
from frenet.judge.verdict import Verdict
from frenet.network import count_macs


def test_with_no_argument_it_lists_the_shipped_models_and_devices():
    ran = command("info")
    assert ran.code == 0
    assert all(words in ran.out for words in ("model raw", "model rgb", "parameters", "cpu"))


def test_a_model_is_described_by_its_parameters_and_macs(tmp_path):
    path = put_model(tmp_path / "tiny.safetensors")
    network = weights.load(path)
    (model,) = json.loads(command("info", path, "--json", "-").out)["models"]
    assert model["parameters"] == sum(tensor.numel() for tensor in network.parameters())
    assert model["macs"] == count_macs(network)
    assert f"{model['parameters']:,}" in command("info", path).out


def test_a_shoot_is_sorted_by_shake_and_left_untouched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shoot := tmp_path / "raw").mkdir()  # a folder, though a model has that name too
    put_portrait(shoot / "a.png")
    put_portrait(shoot / "b.png", shake=13)
    (shoot / "c.png").touch()
    before = contents(shoot)
    ran = command("info", "raw", "--json", "shoot.json")
    assert (ran.code, ran.err.count("c.png"), contents(shoot)) == (1, 1, before)
    assert [line[-5:] for line in ran.out.splitlines()[1:]] == ["b.png", "a.png"]
    shaken, sharp, failed = json.loads((tmp_path / "shoot.json").read_text())["photos"]
    assert (shaken["blur"]["verdict"], sharp["blur"]["verdict"]) == ("shaken", "sharp")
    assert min(shaken["blur"]["direction"], 180 - shaken["blur"]["direction"]) < 10
    assert failed["error"]


@pytest.fixture
def judged(tmp_path, monkeypatch):
    judge_by_name(monkeypatch)
    monkeypatch.chdir(tmp_path)
    names = ["defocused-30", "shaken-20", "unmeasured-12", "defocused-9", "shaken-5", "small-0", "sharp-0"]
    return [put_picture(tmp_path / f"{name}.png").name for name in names]


def test_a_shoot_is_ranked_by_blur_of_any_kind(judged):
    assert [line.split()[-1] for line in command("info", ".").out.splitlines()[1:]] == judged


def test_a_verdict_lists_bare_paths(judged):
    listed = [command("info", ".", "--verdict", verdict).out.split() for verdict in get_args(Verdict)]
    assert listed == [[judged[at] for at in places] for places in ((1, 4), (2, 5), (0, 3), (6,))]
    ran = command("info", ".", "--verdict", "sharp", "--verdict", "shaken", "--json", "-")
    assert [photo["path"] for photo in json.loads(ran.out)["photos"]] == [judged[at] for at in (1, 4, 6)]


def test_a_verdict_that_no_photo_has_lists_nothing(judged):
    ran = command("info", judged[0], "--verdict", "sharp", "--json", "r.json")
    assert (ran.code, ran.out, json.loads(Path("r.json").read_text())["photos"]) == (0, "", [])
    assert [command("info", *given, "--verdict", "sharp").code for given in ((), ("rgb",))] == [1, 1]


def test_a_result_says_how_it_was_made(tmp_path):
    copy_through(put_picture(tmp_path / "a.png"))
    assert "model rgb, strength 0" in command("info", tmp_path / "a-deblurred.png").out
