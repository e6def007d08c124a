"""Ratings, keywords and edits follow a photo to its result."""

import base64
import errno
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from camera_samples import raf
from format_samples import XTRANS, darktable, exif_facts, grey_mosaic, rawtherapee
from hypothesis import given
from hypothesis import strategies as st
from memory_card import command, contents, copy_through, put_model, put_picture, put_raw
from sidecar_samples import KEYWORDS, darktable_edit, exposure, lightroom, packet, raw_levels, values

from frenet import atomic, formats
from frenet.batch.sidecars import history
from frenet.batch.sidecars.contents import xmp_for
from frenet.formats.xmp import merged

PROFILE = b"[Version]\nVersion=349\n\n[General]\nRank=3\n\n[Exposure]\nCompensation=1\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(*names, data=None):
    for name in map(Path, names):
        name.parent.mkdir(exist_ok=True)
        if name.suffix.lower() in (".xmp", ".pp3"):
            name.write_bytes(data or packet(f'xmp:Label="{name.name}"'))
        else:
            (put_raw if name.suffix.lower() == ".nef" else put_picture)(name, len(contents(name.parent)))


def copies(folder="out"):
    """The name of each XMP sidecar there, and of the one that it was made from."""
    return {path.name: values(path.read_bytes(), "xmp:Label")[0] for path in Path(folder).glob("*.[xX]??")}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("IMG.NEF IMG.xmp IMG.NEF.xmp", {"IMG.xmp": "IMG.xmp", "IMG.dng.xmp": "IMG.NEF.xmp"}),
        ("IMG.NEF img.XMP Img.nef.Xmp", {"IMG.xmp": "img.XMP", "IMG.dng.xmp": "Img.nef.Xmp"}),
        ("a.JPG a.NEF a.JPG.xmp", {"a.JPG.xmp": "a.JPG.xmp"}),
        ("a.NEF a_01.NEF.xmp a_1.NEF.xmp a_02.xmp ab.xmp", {"a_01.dng.xmp": "a_01.NEF.xmp"}),
        ("a.NEF a_01.NEF a_01.NEF.xmp", {"a_01.dng.xmp": "a_01.NEF.xmp"}),
        ("[a].b+.png [a].b+.xmp a.xmp", {"[a].b+.xmp": "[a].b+.xmp"}),
        ("caf\u00e9.png cafe\u0301.png.xmp", {"caf\u00e9.png.xmp": "cafe\u0301.png.xmp"}),
    ],
)
def test_each_naming_is_followed(files, expected):
    put(*(f"in/{name}" for name in files.split()))
    before = contents(Path("in"))
    assert copy_through("in", "-o", "out").code == 0
    assert (copies(), contents(Path("in"))) == (expected, before)


def test_photos_whose_names_differ_in_case_keep_their_own_sidecars():
    put("in/a.png", "in/A.png", "in/A.png.xmp")
    if len(contents(Path("in"))) < 3:
        pytest.skip("this drive ignores letter case")
    copy_through("in/a.png", "-o", "out/")
    assert copies() == {}


def test_a_numbered_photo_s_sidecar_is_not_taken_for_a_duplicate():
    put("in/a.NEF", "in/a_01.NEF", "in/a_01.NEF.xmp")
    copy_through("in/a.NEF", "-o", "out/")
    assert copies() == {}


@pytest.mark.parametrize("theirs", ["a.png.xmp", "A.PNG.XMP"])
def test_no_sidecar_is_replaced_or_hidden(theirs):
    put("in/a.png", "in/a.png.xmp", f"out/{theirs}")
    Path("out", theirs).write_bytes(b"mine")
    assert [copy_through("in", "-o", "out", "--overwrite").code for _ in range(2)] == [0, 0]
    assert contents(Path("out")).keys() == {"a.png", theirs}
    assert Path("out", theirs).read_bytes() == b"mine"


def test_one_that_appears_during_the_copy_is_kept(monkeypatch):
    put("a.png")
    copy_through("a.png")
    put("a.xmp")
    monkeypatch.setattr(atomic.os, "fsync", lambda _: None)
    monkeypatch.setattr("frenet.batch.sidecars.copying.remove_leftovers", lambda _: put("a-deblurred.xmp"))
    assert copy_through("a.png").code == 0
    assert copies(".")["a-deblurred.xmp"] == "a-deblurred.xmp"


def test_a_copy_is_not_attached_to_another_photo():
    put("in/a.png", "in/a.xmp", "in/a.png.xmp", "out/a.NEF")
    copy_through("in", "-o", "out")
    assert copies() == {"a.png.xmp": "a.png.xmp"}


def test_a_sidecar_that_could_not_be_copied_is_named_and_added_by_the_next_run(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put("in/a.png", "in/a.png.xmp")
    with monkeypatch.context() as patch:
        patch.setattr("frenet.batch.sidecars.copying.write_whole", full)
        ran = copy_through("in", "-o", "out")
    assert (ran.code, "without a copy of a.png.xmp (no space" in ran.err) == (1, True)
    assert "1 skipped" in copy_through("in", "-o", "out").out
    assert copies() == {"a.png.xmp": "a.png.xmp"}


def test_lightroom_s_sidecar_goes_to_the_raw_twin_and_into_its_dng():
    put("IMG.NEF", "IMG.JPG")
    put("IMG.xmp", data=lightroom())
    copy_through("IMG.JPG")
    assert not Path("IMG-deblurred.xmp").exists()
    copy_through("IMG.NEF")
    copy, inside = Path("IMG-deblurred.xmp").read_bytes(), formats.read("IMG-deblurred.dng").metadata.xmp
    for xmp in (copy, inside):
        assert values(xmp, "crs:RawFileName") == ["IMG-deblurred.dng"]
        assert (values(xmp, "crs:Exposure2012"), values(xmp, "xmpMM:DocumentID")) == (["+0.70"], [])
    assert [values(xmp, "photoshop:SidecarForExtension") for xmp in (copy, inside)] == [["DNG"], []]
    assert formats.is_unedited("IMG-deblurred.dng")
    facts = exif_facts("IMG-deblurred.dng")
    assert (facts["Rating"], facts["Subject"], "Warning" in facts) == (4, "heron", False)


@pytest.mark.parametrize("damaged", [lightroom()[:-60], b"\xff\xfe\x00", packet().replace(b"UTF-8", b"x")])
def test_a_damaged_sidecar_stays_out_of_the_result(damaged):
    put("IMG.NEF")
    put("IMG.xmp", data=damaged)
    assert copy_through("IMG.NEF").code == 0
    assert values(formats.read("IMG-deblurred.dng").metadata.xmp, "xmp:Rating") == []


def test_a_sidecar_overrules_the_camera_s_xmp_and_leaves_the_rest_of_it():
    camera = packet('tiff:Artist="Ann"', "<xmp:Rating>1</xmp:Rating>" + KEYWORDS.replace("heron", "old"))
    camera = camera.replace(b'about=""', b'about="uuid:1"').replace(b"<rdf:RDF", b'<rdf:RDF xmlns:c="c:"')
    xmp = merged(lightroom(), camera.replace(b"tiff:Artist", b'c:Mode="2" tiff:Artist'))
    found = [values(xmp, name) for name in ("xmp:Rating", "rdf:li", "tiff:Artist", "rdf:about")]
    assert (found, b'c:Mode="2"' in xmp) == ([["4"], ["heron"], ["Ann"], ["", ""]], True)


def test_a_developed_picture_gets_ratings_and_keywords_but_not_the_raw_s_edits():
    put("IMG.NEF")
    put("IMG.xmp", data=lightroom())
    put("IMG.NEF.xmp", data=darktable_edit(exposure(1)))
    put("IMG.NEF.pp3", data=PROFILE)
    copy_through("IMG.NEF", "-o", "b.jpg")
    for xmp in (
        *(Path(name).read_bytes() for name in ("b.xmp", "b.jpg.xmp")),
        formats.read("b.jpg").metadata.xmp,
    ):
        assert (values(xmp, "xmp:Rating"), values(xmp, "rdf:li")) == (["4"], ["heron"])
        assert not any(word in xmp for word in (b"Exposure", b"history", b"Orientation", b"auto_presets"))
    assert Path("b.jpg.pp3").read_bytes() == PROFILE.partition(b"[Exposure]")[0]


@given(st.text(st.characters(exclude_characters="/\\\0", exclude_categories=["Cs", "Cn"]), min_size=1))
def test_the_result_s_name_stays_text(stem):
    name = f"{stem}<&\"'.dng"
    for xmp in (lightroom(), packet(elements="<crs:RawFileName>IMG.NEF</crs:RawFileName>")):
        (found,) = values(xmp_for(xmp, Path("IMG.NEF"), Path(name)), "crs:RawFileName")
        assert found == "".join(char if char >= " " else "\ufffd" for char in name)


def compressed(step):
    return *step[:2], "gz02" + base64.b64encode(zlib.compress(bytes.fromhex(step[2]))).decode()


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        (raw_levels(256, 16383), True),
        (compressed(raw_levels(260, 15000)), True),
        (raw_levels(1024, 16383), False),
        (raw_levels(256, 4095), False),
        (("rawprepare", 1, "gz0"), False),
    ],
)
def test_darktable_s_raw_levels_are_kept_where_they_suit_the_result(step, kept):
    put("IMG.NEF")
    put("IMG.NEF.xmp", data=darktable_edit(step, exposure(1)))
    copy_through("IMG.NEF")
    copy = Path("IMG-deblurred.dng.xmp").read_bytes()
    assert values(copy, "darktable:operation") == ["rawprepare"] * kept + ["exposure"]
    assert values(copy, "xmpMM:DerivedFrom") == ["IMG-deblurred.dng"]


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_masks_and_the_history_s_end_stay_with_their_steps(tmp_path_factory, stale, data):
    dng = put_raw(tmp_path_factory.mktemp("history") / "a.dng")
    steps = [raw_levels(0, 255) if drop else exposure(place) for place, drop in enumerate(stale)]
    steps.append(exposure(-1))
    masked = data.draw(st.sampled_from([step for step in steps if step[0] == "exposure"]))
    mask = f'<darktable:masks_history><rdf:Seq><rdf:li darktable:mask_num="{steps.index(masked)}"/></rdf:Seq>'
    end = data.draw(st.integers(0, len(steps)))
    xmp = darktable_edit(*steps, elements=f"{mask}</darktable:masks_history>")
    xmp = history.fitted(xmp.replace(b'end="%d"' % len(steps), b'end="%d"' % end), dng)
    left = values(xmp, "darktable:params")
    assert values(xmp, "darktable:num") == [str(number) for number in range(len(left))]
    assert left[int(*values(xmp, "darktable:mask_num"))] == masked[2]
    active = left[: int(*values(xmp, "darktable:history_end"))]
    assert active == [step[2] for step in steps[:end] if step[0] == "exposure"]


def test_darktable_renders_the_edit_of_a_nef_on_its_dng(shared, tmp_path):
    source = Path(shutil.copy(shared / "data/raw/nikon-d1.nef", "IMG.NEF"))
    balance = "temperature", 3, np.float32([1.3, 1, 0.8, 1]).tobytes().hex()
    put("IMG.NEF.xmp", data=darktable_edit(raw_levels(0, 4095, (0, 0, 12, 12)), balance, exposure(1)))
    copy_through(source)
    before, after = (darktable(path, tmp_path) for path in (source, "IMG-deblurred.dng"))
    assert np.abs(before - after).mean() < 0.002


def test_darktable_renders_the_edit_of_an_x_trans_mosaic_on_its_linear_dng(tmp_path):
    card = grey_mosaic(np.full((180, 240), 0.05), XTRANS, [1024])
    copy_through(raf(tmp_path / "a.raf", card), "-o", "mosaic.dng")
    edit = darktable_edit(raw_levels(1024, 16383), exposure(1))
    put("a.raf.xmp", "mosaic.dng.xmp", data=edit)
    command("deblur", "a.raf", "--model", put_model(tmp_path / "m.safetensors", lift=0.0002))
    assert formats.read("a-deblurred.dng").levels[0][0] == 0
    before, after = (darktable(name, tmp_path).mean() for name in ("mosaic.dng", "a-deblurred.dng"))
    assert 0.3 < after == pytest.approx(before, abs=0.01)


def test_rawtherapee_renders_the_edit_of_a_nef_on_its_dng(shared, tmp_path):
    source = Path(shutil.copy(shared / "data/raw/nikon-d1.nef", "IMG.NEF"))
    put("IMG.NEF.PP3", "IMG.NEF.pp3", data=PROFILE + b"[RAW Bayer]\nMethod=fast\n")
    copy_through(source)
    before, after = (rawtherapee(path, tmp_path, "-S") for path in (source, "IMG-deblurred.dng"))
    assert before.shape == after.shape and np.abs(before - after).mean() < 0.02
