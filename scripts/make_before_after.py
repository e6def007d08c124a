"""Make docs/images/before-after.jpg from a shaken photo: python scripts/make_before_after.py PHOTO"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import frenet
from frenet.formats import develop

before = frenet.read(sys.argv[1])
left, right = (develop(frame) for frame in (before, frenet.Deblurrer()(before)))
both = Image.fromarray(np.hstack([left, np.full_like(left[:, :6], 255), right]))
both.save(Path(__file__).parents[1] / "docs/images/before-after.jpg", quality=90)
