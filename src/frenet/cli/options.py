"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated

import typer

from frenet.limits import BLUR_SIZES

Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_FILE", help="raw, rgb, a weights file or a run.", show_default="by each photo's kind"
    ),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="cpu, cuda, cuda:1 or mps.", show_default="the best there is"),
]
Precision = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="float32 or bfloat16.", show_default="the faster on this device"),
]
Overlap = Annotated[
    int | None,
    typer.Option(min=0, metavar="PX", help="How far the network's tiles overlap, in packed pixels."),
]
BlurSize = Annotated[
    int | None,
    typer.Option(
        metavar="{}..{}".format(*BLUR_SIZES),
        help="The blur's length in pixels, where it is misjudged.",
        show_default="measured",
    ),
]
JsonFile = Annotated[
    Path | None,
    typer.Option(
        "--json", metavar="FILE", help="Write a report on each file as JSON; - for standard output."
    ),
]
