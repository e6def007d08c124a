"""Small photos, a tiny model and the command, for the tests of the batch and the page."""

import contextlib
import io
import sys
from dataclasses import dataclass
from unittest import mock

import cv2
import numpy as np
import torch
from PIL import Image
from skimage import data

import frenet
from frenet import weights
from frenet.blur.shake import Shake
from frenet.cli.main import main
from frenet.deblurrer import Deblurrer
from frenet.judge.verdict import Blur


def put_picture(path, seed=0, size=(40, 56), **options):
    pixels = np.random.default_rng(seed).integers(40, 200, (*size, 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def put_raw(path, seed=0, size=(64, 96)):
    """A DNG under any name: LibRaw goes by the content."""
    mosaic = np.random.default_rng(seed).integers(1000, 9000, size, np.uint16)
    made = path.with_name("being-made.dng")
    frenet.write(frenet.RawFrame(mosaic, black=(256,) * 4, white=16383), made)
    return made.rename(path)


def put_portrait(path, shake=0):
    """A real photograph, shaken sideways by `shake` pixels in linear light."""
    light = (data.astronaut() / np.float32(255)) ** 2.2
    light = cv2.blur(light, (max(shake, 1), 1))
    Image.fromarray(np.uint8(255 * light ** (1 / 2.2) + 0.5)).save(path)
    return path


def put_model(path, channels=3, lift=0.1):
    """A blind network that only adds `lift`, so that its work is easy to see and to check."""
    stages = {"encoder_blocks": (0,), "bottleneck_blocks": 0, "decoder_blocks": (0,)}
    network = frenet.FrENet(frenet.NetworkConfig(channels, width=4, tile=32, zero_ending=True, **stages))
    torch.nn.init.constant_(network.ending.bias, lift)
    weights.save(network, path)
    return path


def judge_by_name(monkeypatch):
    """In place of the networks, a name such as `shaken-12` gives the finding and the length."""

    def measure(_, frame, force=False, **__):
        finding, length = frame.metadata.path.stem.split("-")[:2]
        return Blur(finding, float(length), 0, 0.5, Shake.still(), frame.size, forced=force)

    monkeypatch.setattr(Deblurrer, "measure", measure)
    monkeypatch.setattr(Deblurrer, "restore", lambda _, frame, *__, **___: frame)


def contents(folder):
    """Every file under `folder`, hidden ones too, by its relative name."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@dataclass
class Ran:
    code: int
    out: str
    err: str


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["frenet", *map(str, arguments)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            return Ran(stop.code or 0, out.getvalue(), err.getvalue())
    return Ran(0, out.getvalue(), err.getvalue())


def copy_through(*arguments):
    """`frenet deblur` with everything but the deblurring."""
    return command("deblur", *arguments, "--strength", 0)
