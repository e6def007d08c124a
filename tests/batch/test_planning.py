import os
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frenet import FrenetError
from frenet.batch import Share, Status, plan


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"only the name matters")


def names(inputs, output=None):
    return {job.source.as_posix(): job.target.as_posix() for job in plan([*map(Path, inputs)], output)[0]}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_result_lies_beside_its_photo(tmp_path):
    make(tmp_path, "IMG.NEF", "a.b.jpg")
    assert names(["IMG.NEF", "a.b.jpg"]) == {"IMG.NEF": "IMG-deblurred.dng", "a.b.jpg": "a.b-deblurred.jpg"}


def test_a_card_keeps_its_folders_and_loses_its_clutter(tmp_path):
    clutter = [
        "a/x.xmp",
        "a/x.MOV",
        "a/._x.NEF",
        ".Trashes/y.jpg",
        "$RECYCLE.BIN/y.jpg",
        "Previews.lrdata/p.jpg",
    ]
    make(tmp_path / "in", "a/x.NEF", "a/x.JPG", "雨 [1].Cr2", *clutter)
    assert names(["in"], "out") == {
        "in/a/x.JPG": "out/a/x.JPG",
        "in/a/x.NEF": "out/a/x.dng",
        "in/雨 [1].Cr2": "out/雨 [1].dng",
    }


def test_two_raw_files_of_one_name_are_told_apart_by_their_endings(tmp_path):
    make(tmp_path / "in", "IMG.NEF", "IMG.DNG")
    assert names(["in"], "out") == {"in/IMG.DNG": "out/IMG-dng.dng", "in/IMG.NEF": "out/IMG-nef.dng"}
    assert set(names(["in"]).values()) == {"in/IMG-dng-deblurred.dng", "in/IMG-nef-deblurred.dng"}


def test_namesakes_from_two_folders_are_told_apart_by_their_folders(tmp_path):
    make(tmp_path, "100/x.NEF", "101/x.NEF")
    assert names(["100", "101"], "out") == {"100/x.NEF": "out/x-100.dng", "101/x.NEF": "out/x-101.dng"}


def test_the_input_folder_as_the_output_marks_the_results(tmp_path):
    make(tmp_path / "in", "x.jpg")
    assert names(["in"], tmp_path / "in" / ".." / "in")["in/x.jpg"].endswith("/x-deblurred.jpg")


def test_an_output_folder_inside_the_input_is_not_searched(tmp_path):
    make(tmp_path / "in", "x.jpg", "out/exported.jpg")
    assert names(["in"], "in/out") == {"in/x.jpg": "in/out/x.jpg"}


def test_a_photo_given_twice_is_done_once(tmp_path):
    make(tmp_path / "in", "a/x.jpg")
    assert names(["in/a/x.jpg", "in", tmp_path / "in/a/x.jpg"], "out") == {"in/a/x.jpg": "out/a/x.jpg"}


@pytest.mark.parametrize(
    ("output", "target"),
    [("y.tif", "y.tif"), ("new/y.DNG", "new/y.DNG"), ("2024.06", "2024.06/x.dng"), ("y.dng/", "y.dng/x.dng")],
)
def test_one_photo_may_name_a_file_or_a_folder(tmp_path, output, target):
    make(tmp_path, "x.NEF")
    assert names(["x.NEF"], output) == {"x.NEF": target}


def test_several_photos_cannot_share_one_file(tmp_path):
    make(tmp_path, "x.NEF", "y.NEF")
    with pytest.raises(FrenetError, match="names one file"):
        names(["x.NEF", "y.NEF"], "z.dng")


def test_a_wildcard_may_sweep_in_sidecars_but_a_lone_stranger_is_named(tmp_path):
    make(tmp_path, "x.NEF", "x.xmp", "clip.MP4", "scan.bmp")
    jobs, settled = plan([Path(name) for name in ("x.NEF", "x.xmp", "clip.MP4", "scan.bmp", "gone.jpg")])
    assert [job.source.name for job in jobs] == ["x.NEF"]
    assert [(o.source.name, o.status) for o in settled] == [("scan.bmp", "failed"), ("gone.jpg", "failed")]
    assert plan([Path("x.xmp")])[1][0].status == Status.FAILED


def test_a_folder_with_no_photos_is_an_error(tmp_path):
    make(tmp_path / "in", "clip.mov")
    with pytest.raises(FrenetError, match="no photos in in"):
        names(["in"])


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_loops_dead_links_and_pipes_do_not_hang(tmp_path):
    make(tmp_path / "in", "x.jpg")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    (tmp_path / "in/dead.jpg").symlink_to("nowhere")
    os.mkfifo(tmp_path / "in/pipe.jpg")
    jobs, settled = plan([Path("in")])
    assert (len(jobs), [outcome.source.name for outcome in settled]) == (1, ["dead.jpg", "pipe.jpg"])


STEMS = ["x", "X", "x-nef", "x-1", "x-a", "x-deblurred", "x-jpg-deblurred", "é", "e\u0301"]
FILES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["a/", "b/", "a/b/"]),
    st.sampled_from(STEMS),
    st.sampled_from([".NEF", ".nef", ".dng", ".jpg"]),
)


@given(files=st.sets(FILES, min_size=1, max_size=30), output=st.sampled_from([None, "out", "a", "b", "."]))
def test_no_result_takes_the_name_of_an_original_or_of_another_result(tmp_path_factory, files, output):
    root = tmp_path_factory.mktemp("card")
    make(root, *files)
    jobs, _ = plan(sorted(root.iterdir()), output and root / output)

    def folded(paths):
        return [unicodedata.normalize("NFC", str(path)).lower() for path in paths]

    targets = folded(job.target for job in jobs)
    assert len(jobs) == sum(path.is_file() for path in root.rglob("*"))
    assert len(set(targets)) == len(targets)
    assert not set(targets) & set(folded(job.source for job in jobs))


def test_ranks_share_every_job_once_and_each_kind_evenly(tmp_path):
    make(tmp_path / "in", *(f"{number}.{suffix}" for number in range(4) for suffix in ("JPG", "NEF")))
    jobs, _ = plan([Path("in")], "out")
    shares = [Share(rank, 2).take(jobs) for rank in (0, 1)]
    assert sorted(shares[0] + shares[1], key=jobs.index) == jobs
    assert [sum(job.source.suffix == ".NEF" for job in share) for share in shares] == [2, 2]


def test_a_drive_without_inode_numbers_loses_no_subfolder(tmp_path, monkeypatch):
    make(tmp_path, "in/a.jpg", "in/sub/b.jpg", "in/out/old.jpg")
    real = os.stat

    def without_inode(path, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(os, "stat", without_inode)
    assert names(["in"], "in/out") == {"in/a.jpg": "in/out/a.jpg", "in/sub/b.jpg": "in/out/sub/b.jpg"}
    assert names(["in/a.jpg"], "in/sub/..") == {"in/a.jpg": "in/sub/../a-deblurred.jpg"}


@pytest.mark.parametrize("stem", ["n" * 248, "雨" * 82])
def test_a_name_with_no_room_for_its_mark_is_shortened(tmp_path, stem):
    sources = [f"{stem}{number}.jpg" for number in (1, 2)]
    make(tmp_path, *sources)
    targets = [names([source])[source] for source in sources]
    make(tmp_path, *targets)
    assert len(set(targets)) == 2
    assert all(name.startswith(stem[:70]) and name.endswith("-deblurred.jpg") for name in targets)


@pytest.mark.parametrize("output", ["n" * 300 + ".jpg", "new/" + "n" * 300 + "/x"])
def test_an_output_whose_name_is_too_long_is_told_so(tmp_path, output):
    make(tmp_path, "a.jpg")
    with pytest.raises(FrenetError, match="too long; choose a shorter"):
        names(["a.jpg"], output)


@pytest.mark.skipif(os.name == "nt", reason="Windows takes any name for a user")
def test_a_tilde_means_what_it_does_in_a_shell(tmp_path, monkeypatch):
    make(tmp_path, "a.jpg")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert names(["a.jpg"], "~/x") == {"a.jpg": f"{tmp_path}/home/x/a.jpg"}
    assert names(["a.jpg"], "~draft.jpg") == {"a.jpg": "~draft.jpg"}
    with pytest.raises(FrenetError, match="no home folder ~nobody-here"):
        names(["a.jpg"], "~nobody-here/x")
