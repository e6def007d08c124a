"""Ranges that the command, the page and the library share."""

from frenet.errors import FrenetError

BLUR_SIZES = (1, 400)
"""The shortest and the longest blur that a user may state, in sensor pixels."""
SMALLEST_REGION = 64
"""A box with a shorter side holds too little evidence of its blur."""


def check_blur_size(size: float | None) -> None:
    if size is not None and not BLUR_SIZES[0] <= size <= BLUR_SIZES[1]:
        raise FrenetError(f"the blur size must be from {BLUR_SIZES[0]} to {BLUR_SIZES[1]} pixels, not {size}")


def check_region_size(width: int, height: int) -> None:
    if min(width, height) < SMALLEST_REGION:
        least = f"{SMALLEST_REGION}×{SMALLEST_REGION}"
        raise FrenetError(f"a region must cover at least {least} pixels of the picture, not {width}×{height}")
