import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import BALANCE, CENTRE, light, picture, raw
from typer.testing import CliRunner

from frenet.benchmarks.quality import Score, reliability
from frenet.benchmarks.quality_score import aligned_psnr, matched_psnr
from frenet.benchmarks.quality_sets import SETS
from frenet.blur.shake import Shake
from frenet.cli.main import app
from frenet.errors import FrenetError
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import expose


@settings(max_examples=5)
@given(st.integers(-5, 5), st.integers(-5, 5))
def test_a_shift_costs_nothing(down, across):
    scene = soften(light()[:, :256, :256], 1)
    truth = scene / torch.tensor(BALANCE)[:, None, None]
    moved = expose(scene, Shake(torch.tensor([[down, across, 0.0]]), torch.ones(1)))
    assert aligned_psnr(raw(moved), truth) > 46  # The noise alone allows 50 dB.


@settings(max_examples=5)
@given(st.integers(-9, 9), st.integers(-9, 9), st.floats(0.5, 1))
def test_koehlers_score_forgives_a_shift_and_a_gain(down, across, gain):
    truth = torch.from_numpy(picture(light()[:, :128, :160]).planes())
    frame = picture(light()[:, :128, :160], bits=16)
    assert matched_psnr(frame.with_planes((gain * truth).numpy()), truth, 0) > 70
    moved = truth.roll((down, across), (1, 2))
    unaligned = -10 * np.log10(float((moved - truth).square().mean()) + 1e-6)
    assert matched_psnr(frame.with_planes(moved.numpy()), truth, 0) > unaligned + 6


def test_koehlers_inputs_have_their_known_score(shared):
    scores = [case.score(case.blurred) for case in SETS["koehler"](shared / "data")]
    assert np.mean(scores) == pytest.approx(23.57, abs=0.01)


def test_a_subject_is_smeared_inside_its_region_and_a_missed_focus_is_forced(shared):
    subject, focus = (next(SETS[name](shared / "data")) for name in ("subjects", "focus"))
    (top, left, height, width), sharp = subject.region, subject.score.keywords["truth"].numpy()
    errors = np.square(subject.blurred.planes() - sharp).mean(0)
    inside = errors[top : top + height, left : left + width]
    assert subject.score(subject.blurred) == pytest.approx(-10 * np.log10(inside.mean()), abs=0.01)
    assert inside.mean() > 2 * (errors.sum() - inside.sum()) / (errors.size - inside.size)
    assert focus.force and not subject.force and 5 < float(focus.shake.extents(CENTRE)[0]) < 13


def test_reliability_counts_only_frames_with_a_known_outcome():
    outcomes = [(0.05, False), (0.92, True), (1.0, False), (0.95, None)]
    rows = list(
        reliability([Score("", "", 0, confidence, None, {}, useful) for confidence, useful in outcomes])
    )
    assert rows == [("0% to 10%", 1, 0.05, 0), ("90% to 100%", 2, 0.96, 0.5)]


def test_the_table_on_one_real_capture(shared, tmp_path):
    (folder := tmp_path / "blurred/levin").mkdir(parents=True)
    np.savez(folder / "one.npz", **np.load(shared / "data/blurred/levin/im01_ker01.npz"))
    report = tmp_path / "report.json"
    result = CliRunner().invoke(
        app, ["benchmark", "quality", str(tmp_path), "--set", "levin", "--json", str(report)]
    )
    gains = json.loads(report.read_text())["levin"][0]["gains"]
    assert f"{gains['frenet']:+.2f}" in result.stdout
    assert gains["blind"] < 6 < gains["wiener"]
    assert 8 < gains["frenet"] < gains["ceiling"]


def test_missing_data_is_named(tmp_path):
    result = CliRunner().invoke(app, ["benchmark", "quality", str(tmp_path)])
    assert isinstance(result.exception, FrenetError)
    assert "real" in str(result.exception)
