"""File to frame and back."""

from frenet.formats.curves import stated_curve
from frenet.formats.description import describe
from frenet.formats.developing import auto_exposure, develop
from frenet.formats.display import Box, displayed_box, stored_window
from frenet.formats.faults import MAX_PIXELS
from frenet.formats.kinds import result_suffix
from frenet.formats.metadata import fingerprint_of, recorded
from frenet.formats.provenance import Provenance
from frenet.formats.reading import fingerprint, is_unedited, read, read_provenance
from frenet.formats.writing import write

__all__ = [
    "MAX_PIXELS",
    "Box",
    "Provenance",
    "auto_exposure",
    "describe",
    "develop",
    "displayed_box",
    "fingerprint",
    "fingerprint_of",
    "is_unedited",
    "read",
    "read_provenance",
    "recorded",
    "result_suffix",
    "stated_curve",
    "stored_window",
    "write",
]
