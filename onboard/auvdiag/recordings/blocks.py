"""What the readers of chunked files share: inflating within bounds, and finding the way on after damage."""

import bz2
import io
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import lz4.frame  # type: ignore[import-untyped]
import zstandard

from auvdiag.errors import FileError
from auvdiag.recordings.chunks import CHUNK_BYTES, check_inflation

# Twice the largest model, and far above any chunk that a recorder writes. It bounds memory.
MAX_RECORD_BYTES = 128 << 20
# No pattern that is searched for is longer.
OVERLAP_BYTES = 256
_OPENERS: dict[str, Callable[..., Any]] = {"zstd": zstandard.open, "lz4": lz4.frame.open, "bz2": bz2.open}


class Inflater:
    """Keeps count for one file."""

    def __init__(self, path: Path) -> None:
        self._path, self._inflated = path, 0

    def inflate(self, compression: str, data: bytes, position: int) -> bytes:
        """As much as is whole of data that ends at `position`. Stated sizes are not trusted."""
        if compression not in _OPENERS:
            return data if compression in ("", "none") else b""
        with _OPENERS[compression](io.BytesIO(data), "rb") as stream, io.BytesIO() as inflated:
            # Each library has its own error for damage.
            with suppress(zstandard.ZstdError, RuntimeError, OSError, EOFError):
                while piece := stream.read1(CHUNK_BYTES):
                    self._inflated += inflated.write(piece)
                    check_inflation(self._path, self._inflated, position)
                    if inflated.tell() > MAX_RECORD_BYTES:
                        raise FileError(
                            self._path, f"a chunk of it inflates to over {MAX_RECORD_BYTES >> 20} MB"
                        )
            return inflated.getvalue()


def seek_next(file: IO[bytes], pattern: re.Pattern[bytes], start: int) -> bool:
    """Moves to the first match from `start` on, if there is one."""
    while True:
        file.seek(start)
        window = file.read(CHUNK_BYTES + OVERLAP_BYTES)
        if match := pattern.search(window):
            file.seek(start + match.start())
            return True
        if len(window) <= CHUNK_BYTES:
            return False
        start += CHUNK_BYTES
