import csv
import json
import re

import pytest
from benchmark_trees import TINY, deblur_raw, run, sets
from hypothesis import given
from hypothesis import strategies as st

from frenet import FrenetError
from frenet.evaluation.run_log import read_log
from frenet.evaluation.table import Row, lay_out
from frenet.evaluation.table_formats import comma_separated, latex, markdown


def report(path, psnr, ssim, pairs=9, **network):
    settings = {f"network.{key}": value for key, value in {"width": 32, **network}.items()}
    scores = {"benchmark": "deblur-raw", "pairs": pairs, "psnr": psnr, "ssim": ssim, "parameters": 19_788_484}
    path.write_text(json.dumps(scores | {"settings": settings}), "utf-8-sig")
    return path


def test_a_table_shows_what_differs_and_marks_the_best(tmp_path):
    files = [
        report(tmp_path / "no_sca.json", 44.671, 0.99312, global_branch=False, grid=8),
        report(tmp_path / "grid-4.json", 44.73, 0.9929, global_branch=True, grid=4),
    ]
    assert run("tabulate", *files).stdout.splitlines() == [
        "| Name | global_branch | grid | Params (M) | PSNR | SSIM |",
        "| --- | :-: | --: | --: | --: | --: |",
        "| no_sca | no | 8 | 19.79 | 44.67 | **0.9931** |",
        "| grid-4 | yes | 4 | 19.79 | **44.73** | 0.9929 |",
    ]
    assert (
        run("tabulate", *files, "--format", "CSV").stdout.splitlines()[2] == "grid-4,yes,4,19.79,44.73,0.9929"
    )
    lines = run("tabulate", *files, "--format", "latex").stdout.splitlines()
    assert lines[0] == r"\begin{tabular}{lcrrrr}"
    assert lines[4] == r"no\_sca & $\times$ & 8 & 19.79 & 44.67 & \textbf{0.9931} \\"


def test_scores_on_other_data_are_not_ranked(tmp_path):
    table = run(
        "tabulate", report(tmp_path / "a.json", 40, 0.9), report(tmp_path / "b.json", 41, 0.9, 5)
    ).stdout
    assert "| pairs |" in table and "**" not in table


def test_a_run_and_its_report_give_the_same_row(tmp_path):
    data, folders = deblur_raw(tmp_path / "data"), [tmp_path / "frenet-raw", tmp_path / "ablation-grid-2"]
    for folder in folders:
        run("train", folder.name, "--run", folder, "--data", data, "--validate", data, *sets(*TINY))
        run("evaluate", "deblur-raw", data, "--model", folder, "--json", f"{folder}.json")
    runs, reports = (
        [line[1:] for line in csv.reader(run("tabulate", *sources, "--format", "csv").stdout.splitlines())]
        for sources in (folders, [f"{folder}.json" for folder in folders])
    )
    assert runs == reports and runs[0] == ["grid", "Params (M)", "GMACs a tile", "PSNR", "SSIM"]
    assert runs[2][0] == "2" and runs[2][3] == f"{read_log(folders[1])[-1]['psnr']:.2f}"
    (folders[0] / "log.jsonl").write_text("")
    with pytest.raises(FrenetError, match="has not validated"):
        run("tabulate", folders[0])


@given(st.text("=+-@|*_`<[]&%$#{}\\~^\"',\n\r\t a", min_size=1))
def test_any_name_stays_text_in_one_cell(name):
    lines = lay_out([Row(name, {}, {}, {"gain": -1.0})])
    _, (cell, gain) = csv.reader(comma_separated(lines))
    assert gain == "-1.00" and not cell.startswith(tuple("=+-@\t\r"))
    assert cell.lstrip("'") == " ".join(name.split()).lstrip("'")
    assert re.fullmatch(r"\| [^|*`<\[&$~\\]* \| -1\.00 \|", re.sub(r"\\.", "", markdown(lines)[2]))
    escapes = r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[*]\}"
    assert re.fullmatch(r"[^&%$#_{}\\~^\[*]* & -1\.00 \\\\", re.sub(escapes, "", latex(lines)[4]))


@pytest.mark.parametrize("content", [b"", b"[]", b'{"psnr": 1}', b"\xff\xd8", b'{"psnr": NaN, "ssim": 1}'])
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(FrenetError, match=r"a\.json: neither"):
        run("tabulate", tmp_path / "a.json")
