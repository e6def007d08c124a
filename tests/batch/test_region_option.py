import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from memory_card import command, contents
from shaken_scenes import light, line, picture

import frenet
from frenet.formats import read_provenance
from frenet.synthesis.exposure import expose


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    """Displayed 256 wide and 400 high, with its upper half smeared."""
    monkeypatch.chdir(tmp_path)
    face = light()[:, 40:296, 130:330]
    scene = torch.cat([expose(face, line(12, 40)), face], 2)
    frenet.write(frame := replace(picture(scene), orientation=6), "in.png")
    return frame


def test_each_box_is_reported_and_only_the_blurred_one_changes(photo, tmp_path):
    ran = command(
        "deblur", "in.png", "--region", "0,0,300,200", "--region", "0, 220, 256, 180", "--json", "r.json"
    )
    assert ran.code == 0 and "sharpened, region 0,0,300,200: 1" in ran.out
    assert "region 0,220,256,180: no blur found" in ran.out
    smeared, steady = json.loads((tmp_path / "r.json").read_text())["files"][0]["regions"]
    assert smeared["blur"]["length"] == pytest.approx(12, abs=2)
    assert (steady["top"], steady["blur"]["verdict"]) == (220, "sharp")
    changed = (frenet.read("in-deblurred.png").pixels != photo.pixels).any(2)
    assert np.mean(changed[:, :200]) > 0.5 and not changed[:, 200:].any()


def test_only_the_same_regions_count_as_done(tmp_path):
    def run(*boxes):
        return command("deblur", "in.png", "--strength", 0, *(f"--region={box}" for box in boxes))

    run("0,0,999,99", "9,9,64,64")
    assert read_provenance(tmp_path / "in-deblurred.png").settings == "regions=0,0,999,99;9,9,64,64"
    assert "done before" in run("9,9,64,64", "0,0,999,99", "9,9,64,64").out
    assert all("other settings" in run(*boxes).err for boxes in (["9,9,64,64"], []))


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        *(
            (box, "LEFT,TOP,WIDTH,HEIGHT")
            for box in ("", "1,2,3", "0,0,99,99,5", "-5,0,99,99", "0,0,99.5,99")
        ),
        ("0,0,0,99", "at least 64×64"),
        ("230,0,99,99", "at least 64×64"),
        ("300,0,99,99", "outside the picture, which is 256×400"),
    ],
)
def test_a_wrong_box_is_refused_and_nothing_is_written(tmp_path, box, cause):
    ran = command("deblur", "in.png", f"--region={box}")
    assert ran.code == 1 and cause in ran.err
    assert list(contents(tmp_path)) == ["in.png"]
