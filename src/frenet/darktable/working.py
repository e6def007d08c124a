"""The batch that the script asks for.

A request holds the photos' paths, each ended by a zero byte, and deleting it cancels the work.
An event is four fields, each ended likewise: `progress`, a percentage and two empty ones; or a photo's
status, its place in the request from 1, the result to import if there is one, and a message.
Installed scripts outlive an upgrade, and depend on this.
"""

import os
from contextlib import suppress
from pathlib import Path

from frenet import batch
from frenet.settings import Settings


def work(request: Path, events: Path, *, force: bool = False) -> None:
    """Write the result of each photo that can be corrected beside it."""
    try:
        photos = [Path(os.fsdecode(name)) for name in request.read_bytes().split(b"\0")[:-1]]
    except FileNotFoundError:
        return
    jobs, settled = batch.plan(photos)
    places, turns = (
        {photo: at for at, photo in enumerate(photos, 1)},
        {job: at for at, job in enumerate(jobs)},
    )
    shown = -1

    with events.open("ab", buffering=0) as file, suppress(KeyboardInterrupt):

        def tell(*fields: object) -> None:
            file.write(b"".join(os.fsencode(str(field)) + b"\0" for field in fields))

        def progress(job: batch.Job, fraction: float) -> None:
            nonlocal shown
            if not request.exists():
                raise KeyboardInterrupt  # which still lets a finished photo be written
            if (percent := int(100 * (turns[job] + fraction) / len(jobs))) > shown:
                tell("progress", shown := percent, "", "")

        def report(outcome: batch.Outcome) -> None:
            result, message = outcome.target or "", outcome.message.replace("--force", '"deblur anyway"')
            if outcome.outdated:
                result, message = "", f"{result} was made with other settings; delete it to make it again"
            tell(outcome.status, places[outcome.source], result, message)

        for outcome in settled:
            report(outcome)
        batch.run(jobs, Settings(force=force), report=report, progress=progress, only_changed=True)
