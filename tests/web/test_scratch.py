import subprocess
import sys
import tempfile

from frenet.web import scratch

# The module alone, since its package loads PyTorch.
KILLED = """
import os, runpy, sys, tempfile
tempfile.tempdir = sys.argv[2]
folder = runpy.run_path(sys.argv[1])["Scratch"]()
(folder.path / "killed.jpg").touch()
os._exit(0)
"""


def test_the_next_server_deletes_what_a_killed_one_left_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "frenet-page-notes").mkdir()
    (tmp_path / "frenet-page-notes/theirs.jpg").touch()
    running = scratch.Scratch()
    (running.path / "running.jpg").touch()
    subprocess.run([sys.executable, "-c", KILLED, scratch.__file__, tmp_path], check=True)
    assert len(list(tmp_path.rglob("*.jpg"))) == 3
    scratch.Scratch().close()
    assert sorted(path.name for path in tmp_path.rglob("*.jpg")) == ["running.jpg", "theirs.jpg"]
    running.close()
    assert [path.name for path in tmp_path.iterdir()] == ["frenet-page-notes"]
