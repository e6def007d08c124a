import json

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import BALANCE, light, raw
from typer.testing import CliRunner

from frenet.benchmarks.quality_score import aligned_psnr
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
    assert "levin" in str(result.exception)
