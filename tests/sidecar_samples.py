"""Sidecars as editors write them."""

import struct
from xml.etree import ElementTree

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpMM": "http://ns.adobe.com/xap/1.0/mm/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
}
KEYWORDS = "<dc:subject><rdf:Bag><rdf:li>heron</rdf:li></rdf:Bag></dc:subject>"


def packet(attributes="", elements=""):
    rdf, *others = (f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<x:xmpmeta xmlns:x="adobe:ns:meta/">\n <rdf:RDF {rdf}>\n'
        f'  <rdf:Description rdf:about="" {" ".join(others)}\n   {attributes}>\n   {elements}\n'
        "  </rdf:Description>\n </rdf:RDF>\n</x:xmpmeta>\n"
    ).encode()


def values(xmp, name):
    """Each value of a simple property, as an XML parser finds it."""
    prefix, local = name.split(":")
    key = f"{{{NAMESPACES[prefix]}}}{local}"
    found = (node.text if node.tag == key else node.get(key) for node in ElementTree.fromstring(xmp).iter())
    return [value for value in found if value is not None]


def lightroom(name="IMG.NEF"):
    return packet(
        f'xmp:Rating="4" tiff:Orientation="6" crs:Exposure2012="+0.70" crs:RawFileName="{name}" '
        f'photoshop:SidecarForExtension="{name.split(".")[-1]}" xmpMM:DocumentID="A1"',
        KEYWORDS,
    )


def raw_levels(black, white, margins=(0, 0, 0, 0)):
    return "rawprepare", 1, struct.pack("<4i4HH2x", *margins, *[black] * 4, white).hex()


def exposure(stops):
    return "exposure", 6, struct.pack("<i4fi", 0, 0, stops, 50, -4, 0).hex()


def darktable_edit(*steps, rating=4, elements=""):
    """Each step is an operation, its version and its parameters."""
    history = "\n".join(
        f'<rdf:li darktable:num="{number}" darktable:operation="{operation}" darktable:enabled="1"\n'
        f' darktable:modversion="{version}" darktable:params="{parameters}" darktable:multi_name=""'
        ' darktable:multi_priority="0"/>'
        for number, (operation, version, parameters) in enumerate(steps)
    )
    return packet(
        f'xmp:Rating="{rating}" xmpMM:DerivedFrom="IMG.NEF" darktable:xmp_version="5" '
        f'darktable:auto_presets_applied="1" darktable:history_end="{len(steps)}" '
        'darktable:iop_order_version="2"',
        f"{KEYWORDS}{elements}<darktable:history><rdf:Seq>{history}</rdf:Seq></darktable:history>",
    )
