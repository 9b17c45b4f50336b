"""Mends the header of a WAV file whose recorder lost power, so that the library reads every sample."""

import io
import struct
from pathlib import Path
from typing import Any

_CHUNK = struct.Struct("<4sI")
FIRST_CHUNK = 12
MAX_SIZE = 2**32 - 1
# No writer puts so many chunks before the samples.
MAX_CHUNKS = 100


class MendedWav(io.FileIO):
    """Reads as if the header gave the true length of the samples. `damage` says how it did not."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.damage: str | None = None
        self._patches: dict[int, int] = {}
        self._size = path.stat().st_size
        if self.read(4) == b"RIFF":
            self._mend()
        self.seek(0)

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        for offset, byte in self._patches.items():
            if start <= offset < start + count:
                buffer[offset - start : offset - start + 1] = bytes([byte])
        return count

    def _mend(self) -> None:
        offset = FIRST_CHUNK
        for _ in range(MAX_CHUNKS):
            name, stated = self._chunk_at(offset)
            offset += _CHUNK.size
            if name == b"data":
                break
            offset += stated + stated % 2
        else:
            return
        present, end = self._size - offset, offset + stated
        if stated > present:
            self.damage = (
                f"it is cut off, with {present} of the {stated} bytes of samples that its header states"
            )
        elif present > stated + stated % 2 and not (self._is_tag(end) or self._is_tag(end + stated % 2)):
            self.damage = f"its header was not finished: it states {stated} of its {present} bytes of samples"
            for where, size in ((4, self._size - _CHUNK.size), (offset - 4, present)):
                self._patches.update(enumerate(min(size, MAX_SIZE).to_bytes(4, "little"), where))

    def _is_tag(self, offset: int) -> bool:
        """Whether what follows the samples is metadata, such as editors add."""
        name, size = self._chunk_at(offset)
        if name[:3] in (b"ID3", b"TAG"):
            return True
        return name.replace(b" ", b"").replace(b"_", b"").isalnum() and offset + size <= self._size

    def _chunk_at(self, offset: int) -> tuple[bytes, int]:
        self.seek(offset)
        name, size = _CHUNK.unpack(self.read(_CHUNK.size).ljust(_CHUNK.size, b"\0"))
        return name, size
