"""The record in a result's XMP of how it was made."""

import html
import re
from dataclasses import asdict, dataclass, field

UNSEALED = "0" * 32
"""Keeps the digest's place until the picture has been coded."""

_NAMESPACE = b"urn:frenet-deblur:provenance:2"
_ANY_VERSION = re.compile(rb"urn:frenet-deblur:provenance:\d+")
_RECORD = re.compile(
    rb"<rdf:Description rdf:about=\"[^\"]*\" xmlns:frenet=\"%s\"[^<>]*/>" % _ANY_VERSION.pattern
)
# Other programs rewrite XMP, and may turn our attributes into elements.
_FIELD = re.compile(rb"""frenet:(\w+)(?:="([^"]*)"|='([^']*)'|>([^<]*)</frenet:\1>)""")
_ELEMENT = re.compile(rb"<frenet:(\w+)(?:/>|>[^<]*</frenet:\1>)|\sfrenet:\w+=(?:\"[^\"]*\"|'[^']*')")
_THUMBNAILS = re.compile(rb"<(xmp|xap):Thumbnails>.*?</\1:Thumbnails>", re.DOTALL)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EMPTY = (
    b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>'
    b'<?xpacket end="w"?>'
)


@dataclass(frozen=True)
class Provenance:
    version: str
    model: str
    strength: float
    settings: str = ""
    """Any other options that shaped the result."""
    source: str = ""
    """What identifies the input."""
    digest: str = field(default="", compare=False)
    """Of the result's own picture. The writer fills it in; version 1 of the record has none."""


def stamp(xmp: bytes, provenance: Provenance | None) -> bytes:
    """The source's XMP without its thumbnails, and with `provenance` in place of any earlier record."""
    xmp = _THUMBNAILS.sub(b"", xmp)
    if provenance is None:
        return xmp
    xmp = _ELEMENT.sub(b"", _RECORD.sub(b"", xmp)) if b"</rdf:RDF>" in xmp else _EMPTY
    xmp = _ANY_VERSION.sub(_NAMESPACE, xmp)  # where another program moved its declaration
    # XMP part 1, 7.4: every description in a packet must be about the same resource.
    about = re.search(rb"""rdf:about=["']([^"'<>]*)""", xmp)
    fields = "".join(
        f' frenet:{name.title()}="{_escape(str(value))}"' for name, value in asdict(provenance).items()
    )
    record = b'<rdf:Description rdf:about="%s" xmlns:frenet="%s"%s/>'
    head, end, tail = xmp.rpartition(b"</rdf:RDF>")
    padless = re.sub(rb"\s{2,}", b"\n", tail)  # a JPEG has room for only 64 kB
    return head + record % (about[1] if about else b"", _NAMESPACE, fields.encode()) + end + padless


def find(xmp: bytes) -> Provenance | None:
    if not _ANY_VERSION.search(xmp):
        return None
    found = {
        name.decode().lower(): html.unescape(b"".join(values).decode(errors="replace"))
        for name, *values in _FIELD.findall(xmp)
    }
    try:
        others = (found.get(name, "") for name in ("settings", "source", "digest"))
        return Provenance(found["version"], found["model"], float(found["strength"]), *others)
    except (KeyError, ValueError):
        return None


def _escape(value: str) -> str:
    return html.escape(_NOT_XML.sub("\ufffd", value))
