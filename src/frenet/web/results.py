"""Full-strength results kept on disk, from which any strength is had without running the network again."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from frenet import formats
from frenet.frame import Frame
from frenet.settings import Settings
from frenet.web.deblurrers import Deblurrers
from frenet.web.originals import Originals
from frenet.web.photo import Attempt, Photo


class Results:
    def __init__(self, originals: Originals, deblurrers: Deblurrers) -> None:
        self._originals, self._deblurrers = originals, deblurrers
        self.load = lru_cache(1)(self._load)

    def store(self, photo: Photo, attempt: Attempt, result: Frame) -> None:
        path = photo.result_path(attempt)
        try:
            # Not by NumPy, whose error does not say that the disk is full.
            attempt.result_bytes = path.write_bytes(np.ascontiguousarray(result.samples).data)
        finally:
            if not attempt.result_bytes or photo.attempt is not attempt:
                self.discard(photo, attempt)

    def discard(self, photo: Photo, attempt: Attempt) -> None:
        attempt.result_bytes = 0
        photo.result_path(attempt).unlink(missing_ok=True)

    def finished(self, photo: Photo, attempt: Attempt, strength: float) -> tuple[Frame, Settings]:
        """The result with its record, and the settings with which the command would make it."""
        frame, wish = self._originals.frame(photo), attempt.wish
        boxes = tuple(formats.displayed_box(frame, region) for region in wish.regions)
        settings = replace(
            self._deblurrers.settings,
            strength=strength,
            force=wish.force,
            blur_size=wish.blur_size,
            regions=boxes,
        )
        with self._deblurrers.borrowed() as deblurrer:
            record = deblurrer.provenance(frame, strength, wish.force, wish.blur_size, boxes)
        if attempt.corrects and strength:
            # Planes are linear in the stored values, so this is the deblurrer's own blend, up to rounding.
            before, after = frame.samples, self.load(photo, attempt).samples
            blended = cv2.addWeighted(before, 1 - strength, after, strength, 0)
            frame = frame.with_samples(blended.reshape(before.shape))
        return formats.recorded(frame, record), settings

    def _load(self, photo: Photo, attempt: Attempt) -> Frame:
        frame = self._originals.frame(photo)
        if not attempt.corrects:
            return frame
        samples = np.fromfile(photo.result_path(attempt), frame.samples.dtype)
        return frame.with_samples(samples.reshape(frame.samples.shape))
