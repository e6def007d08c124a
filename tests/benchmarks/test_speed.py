"""The speed benchmark's own logic. Nothing here asserts a time."""

import json

import numpy as np
import pytest
import typer
from networks_under_test import TINY
from typer.testing import CliRunner

from frenet import FrenetError, measure_blur
from frenet.benchmarks import speed, speed_frames
from frenet.benchmarks.speed_bench import Options, Row, frame_size
from frenet.benchmarks.speed_process import finished
from frenet.cli import benchmark_speed

SMALL = Options(megapixels=(0.05,), files=1, repeats=1, device="cpu", reference=TINY)


def invoke(*arguments):
    app = typer.Typer()
    app.command()(benchmark_speed.speed)
    return CliRunner().invoke(app, list(arguments))


def test_frames_are_what_their_names_say():
    assert frame_size(24) == (4000, 6000)
    for kind, make in speed_frames.KINDS.items():
        blur = measure_blur(make(640, 640), exact=False)
        assert (blur.verdict != "sharp", blur.lamps) == ("shaken" in kind, "lamps" in kind), kind


def test_a_large_frame_repeats_one_block():
    mosaic = speed_frames.raw(1100, 2100).mosaic
    assert mosaic.shape == (1100, 2100)
    assert np.array_equal(mosaic[1024:, 2048:], mosaic[:76, :52])


def test_the_network_is_compared_with_one_timing_of_plain():
    rows = {row.case: row for _, row in speed.measure(["network"], SMALL)}
    plain, tuned = rows["a tile: plain"], rows["a tile: through Deblurrer, float32"]
    assert plain.times_plain == 1
    assert tuned.times_plain == plain.seconds / tuned.seconds
    assert {"a tile: the shipped raw model", "a tile: the shipped rgb model"} < rows.keys()


def test_a_process_reports_its_own_memory_and_its_failure():
    ballast = np.ones(300_000_000, np.uint8)
    run = finished("frenet", "--version")
    assert run.output.startswith("frenet ")
    assert 1e6 < run.peak_bytes < ballast.nbytes
    with pytest.raises(FrenetError, match="No module named"):
        finished("frenet.no_such_module")


def test_the_command_prints_a_table_and_writes_json(monkeypatch, tmp_path):
    rows = [
        Row("whole", 2.0, 9.0, 1_250_000_000, {"read": 0.25, "write": 1.75}, "sharpened"),
        Row("absent", None),
        Row("rival", 2.0, other=Row("rival", 3.0, peak_bytes=10**9)),
    ]
    monkeypatch.setitem(speed.PARTS, "command", lambda bench: iter(rows))
    result = invoke("--part", "command", "--json", str(tmp_path / "speed.json"))
    assert result.stdout.splitlines()[-3:] == [
        "| command | whole | 2.0 s | 4.5× | 1.25 GB | sharpened; read 250 ms, write 1.8 s |",
        "| command | absent | not measured |  |  |  |",
        "| command | rival | 2.0 s |  |  | 1.50× the other version (3.0 s, 1.00 GB) |",
    ]
    report = json.loads((tmp_path / "speed.json").read_text())
    assert [row["times_plain"] for row in report["rows"]] == [4.5, None, None]
    assert json.loads(invoke("--part", "command", "--json", "-").stdout) == report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--part", "netwrok"], "choose from network"),
        (["--megapixels", "nan"], "megapixels"),
        (["--device", "tpu"], "tpu"),
        (["--against", "nowhere"], "no frenet package"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, cause):
    result = invoke(*arguments)
    assert isinstance(result.exception, FrenetError)
    assert cause in str(result.exception)
    assert not result.output
