"""Telling a result as it was written from an edited one, whose record the editor kept."""

import hashlib
import html
import re

from frenet.formats.data import Data, joined
from frenet.formats.kinds import codec_for
from frenet.formats.provenance import UNSEALED

# Lightroom and Camera Raw leave the pixels alone, and save a crop or a retouch as these properties.
_DEVELOP_SETTING = re.compile(rb"""[<\s]crs:(\w+)(?:="([^"]*)"|='([^']*)'|>([^<]*))""")


def digest(data: Data, kind: str) -> str:
    """Of the main picture as it is coded, so that no decoder's rounding counts, nor any rating or keyword.

    Results hold it, so what it covers can change only with the record's version.
    """
    codec, found = codec_for(kind), hashlib.sha256()
    for piece in codec.picture_data(data):
        found.update(piece)
    settings = (
        (name, html.unescape(b"".join(values).decode(errors="replace")).strip())
        for name, *values in _DEVELOP_SETTING.findall(codec.read_xmp(data))
    )
    for name, value in sorted(setting for setting in settings if setting[1]):
        found.update(b"\0%s=%s" % (name, value.encode()))
    return found.hexdigest()[: len(UNSEALED)]


def sealed(pieces: list[bytes], kind: str) -> list[bytes]:
    """A file's pieces, with their digest in the place that the record keeps for it."""
    blank, filled = (
        b'frenet:Digest="%s"' % value.encode() for value in (UNSEALED, digest(joined(pieces), kind))
    )
    at = next(index for index, piece in enumerate(pieces) if blank in piece)
    piece = pieces[at].replace(blank, filled)
    return [*pieces[:at], codec_for(kind).rechecked(piece) if kind == "PNG" else piece, *pieces[at + 1 :]]
