"""Photos' own pixels, which wait on disk so that memory does not grow with the number of photos."""

import os

from frenet import formats
from frenet.errors import FrenetError
from frenet.frame import Frame
from frenet.web import pictures
from frenet.web.album import Album
from frenet.web.photo import Photo


class Originals:
    """It holds the frame of the chosen photo, and the last other one."""

    def __init__(self, album: Album) -> None:
        self._album = album
        self._held: dict[Photo, Frame] = {}

    def frame(self, photo: Photo) -> Frame:
        """Reading it for the first time also gives the photo its look."""
        with photo.reading:
            frame = self._held.get(photo) or self._read(photo)
            if photo.look is None:
                look, overview = pictures.look_at(frame)
                photo.folder.mkdir(exist_ok=True)
                photo.overview_path.write_bytes(overview)
                with self._album.changing(photo):
                    photo.look = look
            with self._album.changed:
                others = [each for each in self._held if each is not photo]
                kept = [each for each in others if each is self._album.chosen] or others[-1:]
                self._held = {each: self._held[each] for each in kept} | {photo: frame}
        return frame

    def _read(self, photo: Photo) -> Frame:
        if not os.path.exists(photo.path):  # noqa: PTH110  never raises
            raise FrenetError("the file is no longer there; if it is on a card or a drive, put that back")
        frame = formats.read(photo.path)
        if photo.look and photo.look.fingerprint != formats.fingerprint_of(frame):
            # What was measured and sharpened belongs to the earlier pixels.
            with self._album.changing(photo):
                photo.look, photo.attempt = None, photo.attempt.followed_by(photo.attempt.wish)
                photo.attempt.found.clear()
            raise FrenetError("the file has changed, so it is being measured again")
        return frame
