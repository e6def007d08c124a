"""A program that exits with 0 if LibRaw finds every sample of the RAW file on its standard input.

It imports nothing of the package, so that it starts quickly.
"""

import io
import sys

import numpy as np
import rawpy

_SLACK = 1 << 24  # for previews between the place of a cut and the sensor data


def main() -> bool:
    data = sys.stdin.buffer.read()
    with rawpy.imread(io.BytesIO(data)) as raw:
        samples = raw.raw_image.copy()
    # Some of LibRaw's decoders read past the end without a word. Their result then depends on what follows.
    try:
        with rawpy.imread(io.BytesIO(data + b"\x5a" * (2 * samples.nbytes + _SLACK))) as raw:
            return raw.raw_image.shape != samples.shape or np.array_equal(raw.raw_image, samples)
    except rawpy.LibRawFileUnsupportedError:  # a format that is recognised by its length, or from its end
        return True


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
