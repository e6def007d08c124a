"""`frenet synthesize`."""

import zlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from frenet.errors import FrenetError


class Kind(StrEnum):
    RAW = "raw"
    RGB = "rgb"


def synthesize(
    sharp: Annotated[Path, typer.Argument(help="A folder of sharp photos or RAW files, or one such file.")],
    out: Annotated[Path, typer.Argument(help="A new or empty folder, which gets blur/ and sharp/.")],
    kind: Annotated[
        Kind, typer.Option(case_sensitive=False, help="What pictures become: DNG or PNG. RAW files stay RAW.")
    ] = Kind.RAW,
    count: Annotated[int, typer.Option(min=1, help="Pairs from each photo.")] = 1,
    side: Annotated[
        int, typer.Option(min=64, metavar="PX", help="The longest side of a pair's crop.")
    ] = 1024,
    shortest: Annotated[float, typer.Option(min=0.1, max=200, metavar="PX", help="The least shake.")] = 5,
    longest: Annotated[float, typer.Option(min=0.1, max=200, metavar="PX", help="The most shake.")] = 40,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same pairs.")] = 0,
) -> None:
    """Write blurred and sharp pairs, to tune or score a model on your own photos."""
    import numpy as np

    from frenet.cli.work_bar import work_bar
    from frenet.errors import cause
    from frenet.formats import read, result_suffix, write
    from frenet.frame import RawFrame
    from frenet.synthesis.pairs import make_pair

    if shortest > longest:
        raise FrenetError("--shortest must not exceed --longest")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FrenetError(f"{out} already holds something: choose a new or empty folder")
    root, found = (sharp, sorted(sharp.rglob("*"))) if sharp.is_dir() else (sharp.parent, [sharp])
    photos = [
        path for path in found if path.is_file() and result_suffix(path) and not path.name.startswith(".")
    ]
    if not photos:
        raise FrenetError(f"{sharp}: no photos there")
    failed = 0
    with work_bar() as bar:
        for done, path in enumerate(photos):
            bar.show("synthesizing", done, len(photos), path.name)
            name = path.relative_to(root)
            try:
                frame = read(path)
                for index in range(count):
                    # Seeded by name, so that adding photos to the folder leaves the other pairs as they were.
                    rng = np.random.default_rng([seed, zlib.crc32(bytes(Path(name.name))), index])
                    pair = make_pair(frame, rng, side=side, lengths=(shortest, longest), raw=kind is Kind.RAW)
                    suffix = ".dng" if isinstance(pair[0], RawFrame) else ".png"
                    file = name.with_name(f"{name.stem}-{name.suffix[1:].lower()}-{index}{suffix}")
                    for folder, half in zip(("blur", "sharp"), pair, strict=True):
                        write(half, out / folder / file)
            except FrenetError as error:
                failed += 1
                bar.note(f"{path}: {cause(error, path)}")
        bar.say(f"Wrote {count * (len(photos) - failed)} pairs to {out}")
    if failed:
        raise typer.Exit(1)
