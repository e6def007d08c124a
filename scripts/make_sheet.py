"""Make docs/images/sheet.jpg: photos that scikit-image ships, with synthetic shake, before and after."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data

import frenet
from frenet.colour import decode_srgb
from frenet.deblurrer import model_for
from frenet.formats import develop
from frenet.synthesis.camera import Camera
from frenet.synthesis.exposure import expose
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import draw_shake
from frenet.synthesis.pairs import picture_frame, raw_frame
from frenet.synthesis.scene import Pair, record_picture, record_raw
from frenet.synthesis.tone import Tone

CAMERA = Camera(torch.eye(3), (2.0, 1.0, 1.6), exposure=1, contrast=0, lights=1, gain=8e-5, read=2e-4)
FINISH = Finish(Tone(contrast=0.2), denoising=0, sharpening=0.2, smoothing=0.4, quality=95, subsampled=True)
CROPS = {"astronaut": (20, 100), "chelsea": (30, 100), "rocket": (130, 190)}

rows = []
for seed, (name, (top, left)) in enumerate(CROPS.items()):
    rng, photo = np.random.default_rng(seed), getattr(data, name)()
    photo = photo[: len(photo) // 16 * 16, : photo.shape[1] // 16 * 16]
    sharp = 0.95 * decode_srgb(torch.from_numpy(photo).permute(2, 0, 1) / 255)
    light, row = Pair(expose(sharp, draw_shake(rng, 15)), sharp), []
    for before in (
        raw_frame(record_raw(light, CAMERA, rng).blurred, CAMERA.balance),
        picture_frame(record_picture(light, CAMERA, FINISH, rng).blurred),
    ):
        after = frenet.Deblurrer.load(model_for(before))(before)
        row += [develop(frame.crop(top, left, 250, 250), exposure=1) for frame in (before, after)]
    rows.append(np.hstack([np.pad(crop, ((2, 2), (2, 2), (0, 0)), constant_values=255) for crop in row]))
Image.fromarray(np.vstack(rows)).save(Path(__file__).parents[1] / "docs/images/sheet.jpg", quality=90)
