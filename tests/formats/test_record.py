import pytest
from format_samples import RECORD, encoded, inverted, scene

from frenet.formats import fingerprint, fingerprint_of, read, read_provenance, recorded, write
from frenet.frame import RawFrame, RgbFrame


@pytest.mark.parametrize(
    ("frame", "name"), [(RgbFrame(scene()), "a.jpg"), (RawFrame(scene(dtype="uint16")[..., 0]), "a.dng")]
)
def test_a_frame_with_no_metadata_can_carry_a_record(tmp_path, frame, name):
    write(recorded(frame, RECORD), tmp_path / name)
    assert (read_provenance(tmp_path / name), fingerprint_of(frame)) == (RECORD, "")


def test_a_frame_knows_its_file_and_keeps_its_record_through_changes(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(scene()))
    frame = inverted(recorded(read(tmp_path / "a.jpg"), RECORD)).crop(1, 2, 30, 30)
    write(frame, tmp_path / "b.png")
    assert read_provenance(tmp_path / "b.png") == RECORD
    assert fingerprint_of(frame) == fingerprint(tmp_path / "a.jpg") != fingerprint(tmp_path / "b.png")
