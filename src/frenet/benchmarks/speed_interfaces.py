"""The Python API by stage, and the page as its script drives the server."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from frenet.benchmarks.speed_bench import Bench, Row, frame_size
from frenet.benchmarks.speed_command import warm_up
from frenet.benchmarks.speed_frames import KINDS
from frenet.benchmarks.speed_process import finished, started
from frenet.errors import FrenetError

_CROP = (700, 1000)


def api(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    report = bench.folder / "stages.json"
    for size in bench.options.megapixels:
        for kind in KINDS:
            run = finished("frenet.benchmarks.speed_stages", bench.photo(kind, size), report, bench.device)
            for start, stages in zip(("cold", "warm"), json.loads(report.read_bytes()), strict=True):
                case = f"{kind}, {size:g} MP, {start}"
                yield Row(case, sum(stages.values()), None, run.peak_bytes, stages)


def page(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    for size in bench.options.megapixels:
        photo = bench.photo("shaken RAW", size)
        options = "--no-browser", "--port", 0, "--device", bench.device
        with started("frenet", "serve", *options, **bench.environment) as server:
            assert server.process.stdout is not None
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", server.process.stdout.readline())):
                server.process.wait()
                raise FrenetError("frenet serve gave no address")
            visits = [_visit(int(address[1]), photo, frame_size(size)) for _ in range(2)]
        for start, stages in zip(("cold", "warm"), visits, strict=True):
            to_crop = stages["upload"] + stages["read and measure"] + stages["crop"]
            yield Row(
                f"first crop, shaken RAW, {size:g} MP, {start}", to_crop, None, server.peak_bytes, stages
            )


def _visit(port: int, photo: Path, size: tuple[int, int]) -> dict[str, float]:
    """Drop a photo, look at a 100% crop as soon as it can be had, wait for the whole, and download it."""

    def ask(method: str, path: str, body: bytes | None = None) -> bytes:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, body)
            reply = connection.getresponse()
            if reply.status != 200:
                raise FrenetError(f"the page failed in the benchmark: {json.load(reply)['error']}")
            return reply.read()

    def wait_for(*states: str) -> None:
        while (status := json.loads(ask("GET", f"/photos/{key}")))["state"] not in states:
            if status["error"]:
                raise FrenetError(f"the page failed in the benchmark: {status['error']}")
            time.sleep(0.05)

    def lap(name: str) -> None:
        stages[name] = time.perf_counter() - start - sum(stages.values())

    stages: dict[str, float] = {}
    (height, width), start = map(min, size, _CROP), time.perf_counter()
    key = json.loads(ask("POST", "/photos?name=photo.dng", photo.read_bytes()))["id"]
    ask("POST", f"/photos/{key}/choose")
    lap("upload")
    wait_for("measured", "sharpening", "done")
    lap("read and measure")
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    ask("GET", f"/photos/{key}/after?top={top}&left={left}&height={height}&width={width}")
    lap("crop")
    wait_for("done")
    lap("whole frame")
    ask("GET", f"/photos/{key}/download")
    lap("download")
    ask("DELETE", f"/photos/{key}")
    return stages
