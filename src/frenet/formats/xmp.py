"""Small changes to an XMP packet, which leave every other byte as it is.

Properties go by their customary prefixes. A simple one may be an attribute or an element (XMP part 1, 7.9).
"""

import re
from collections.abc import Callable

RAW_SETTINGS = rb"tiff:Orientation|crs:\w+"
"""A developed picture is upright already, and an editor must not apply the RAW's own settings to it."""

_DESCRIPTIONS = re.compile(rb"(<rdf:RDF[^<>]*>)(.*)(?=</rdf:RDF>)", re.DOTALL)
_NAME = re.compile(rb"(?:<|\s(?=[\w:.-]+=))(?!rdf:|x:|xml)([\w.-]+:[\w.-]+)")
_DECLARATION = re.compile(rb"""\s(xmlns:[\w.-]+)=("[^"]*"|'[^']*')""")


def without(stale: bytes, xmp: bytes) -> bytes:
    """The packet less the properties whose names match `stale`."""
    xmp = re.sub(
        rb"<(%s)(?:\s[^<>]*)?(?<!/)>.*?</\1>|<(?:%s)(?:\s[^<>]*)?/>" % (stale, stale),
        b"",
        xmp,
        flags=re.DOTALL,
    )
    return re.sub(rb"""\s(?:%s)=(?:"[^"]*"|'[^']*')""" % stale, b"", xmp)


def value_of(name: bytes, xmp: bytes) -> bytes:
    """Of the first simple property with this name, still escaped. Empty if there is none."""
    found = _simple(name).search(xmp)
    return found["value"] if found else b""


def with_values(name: bytes, change: Callable[[bytes], bytes], xmp: bytes) -> bytes:
    """The packet with `change` applied to the escaped value of each simple property whose name matches."""
    return _simple(name).sub(lambda found: found["start"] + change(found["value"]), xmp)


def merged(ours: bytes, theirs: bytes) -> bytes:
    """The packet `ours`, with the properties that only `theirs` has."""
    own, other = _DESCRIPTIONS.search(ours), _DESCRIPTIONS.search(theirs)
    if not (own and other):
        return ours
    names = b"|".join(map(re.escape, set(_NAME.findall(own[2]))))
    declared = dict(_DECLARATION.findall(theirs[: other.end(1)] + own[1]))
    start = b"<rdf:RDF%s>" % b"".join(b" %s=%s" % pair for pair in declared.items())
    both = start + own[2] + without(names, other[2])
    # XMP part 1, 7.4: every description in a packet must be about the same resource.
    return with_values(b"rdf:about", lambda _: b"", ours[: own.start()] + both + ours[own.end() :])


def _simple(name: bytes) -> re.Pattern[bytes]:
    value = rb"""(?<=")[^"]*|(?<=')[^']*|(?<=>)[^<]*"""
    return re.compile(rb"""(?P<start>\s(?:%s)=["']|<(?:%s)>)(?P<value>%s)""" % (name, name, value))
