"""A script that takes one photo through the Python API twice, and saves the time of each stage.

It runs in a process of its own, so that the first time is a cold start.
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import frenet


def time_stages(photo: Path, report: Path, device: str) -> None:
    stages: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        stages[name] += time.perf_counter() - start

    with stage("import"):
        from frenet.deblurrer import Deblurrer, model_for

    deblur, runs = None, []
    for _ in range(2):
        with stage("read"):
            frame = frenet.read(photo)
        if deblur is None:
            with stage("load"):
                deblur = Deblurrer.load(model_for(frame), device=device)
        with stage("measure"):
            blur = deblur.measure(frame)
        with stage("restore"):
            frame = deblur.restore(frame, blur)
        with stage("write"):
            frenet.write(frame, report.with_suffix(photo.suffix), overwrite=True)
        del frame
        runs.append(dict(stages))
        stages.clear()
    report.write_text(json.dumps(runs), encoding="utf-8")


if __name__ == "__main__":
    time_stages(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
