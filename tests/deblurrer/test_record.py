"""The Python API and the command are one pipeline, and write the same record."""

import numpy as np
import pytest
from shaken_scenes import light, line, raw
from typer.testing import CliRunner

import frenet
from frenet.cli.main import app
from frenet.formats import is_unedited, read_provenance
from frenet.synthesis.exposure import expose


@pytest.mark.parametrize(("length", "model"), [(12, "raw"), (0, None)])
def test_the_readmes_example_writes_what_the_command_does(tmp_path, length, model):
    source, ours, theirs = (tmp_path / name for name in ("in.dng", "api.dng", "command.dng"))
    frenet.write(raw(expose(light()[:, :256, 100:356], line(length, 30))), source)
    frame = frenet.read(source)
    result = frenet.Deblurrer.load(model)(frame)
    frenet.write(result, ours)
    assert CliRunner().invoke(app, ["deblur", str(source), "-o", str(theirs)]).exit_code == 0
    assert (result is frame) == (length == 0)
    assert read_provenance(ours) == read_provenance(theirs) and is_unedited(ours)
    assert read_provenance(source) is None
    assert np.array_equal(frenet.read(ours).mosaic, frenet.read(theirs).mosaic)


def test_measuring_and_restoring_apart_records_the_options(tmp_path):
    frame, deblur = raw(light()[:, :128, :128]), frenet.Deblurrer()
    frenet.write(
        deblur.restore(frame, deblur.measure(frame, blur_size=8.0), strength=0.5), tmp_path / "a.dng"
    )
    made = read_provenance(tmp_path / "a.dng")
    assert (made.model, made.strength, made.settings) == ("raw", 0.5, "blur-size=8")
