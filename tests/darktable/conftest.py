import pytest


@pytest.fixture
def settings(tmp_path):
    """The configuration folder of a darktable that has run once."""
    (folder := tmp_path / "darktable").mkdir()
    (folder / "darktablerc").touch()
    return folder
