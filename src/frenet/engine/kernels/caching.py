"""Numba's cache of compiled kernels, in which whatever is lost or damaged is compiled again."""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would crash the process, so each entry has a checksum.

    It also names what it is for: a disk that fills after the index is written leaves an older entry in place.
    """

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):  # unpickling can raise anything
            return dict(super()._load_index())
        return {}

    def save(self, key: Any, data: Any) -> None:
        entry = self._dump((self._source_stamp, key, data))
        with suppress(OSError):
            super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            checksum, entry = super().load(key)
            if zlib.crc32(entry) == checksum:
                stamp, saved_key, data = pickle.loads(entry)
                return data if (stamp, saved_key) == (self._source_stamp, key) else None
        return None


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)
