"""Finds checksummed MAVLink 1 and 2 frames in a stream of bytes.

pymavlink supplies the message definitions and the checksum. Its own parser is not used, since it decodes
every message, and trusts the length after a stray start byte, which swallows the good frames that follow.
"""

import re
from typing import Any

from msgspec import Struct
from pymavlink.dialects.v20.ardupilotmega import mavlink_map, x25crc

VERSION_1, VERSION_2 = 0xFE, 0xFD
SIGNED = 0x01
SIGNATURE_BYTES = 13
MAX_FRAME = 10 + 255 + 2 + SIGNATURE_BYTES

_START = re.compile(b"[\xfd\xfe]")
_CRC_EXTRA = {number: bytes([kind.crc_extra]) for number, kind in mavlink_map.items()}


class Frame(Struct, gc=False):
    message: int
    system: int
    component: int
    payload: bytes
    # The bytes before the frame, where the stream has some: a tlog's receive time.
    prefix: bytes

    def fields(self) -> dict[str, Any]:
        """For messages without arrays. MAVLink 2 leaves trailing zeros off, and may add new fields."""
        kind = mavlink_map[self.message]
        values = kind.unpacker.unpack_from(self.payload.ljust(kind.unpacker.size, b"\0"))
        return dict(zip(kind.ordered_fieldnames, values, strict=True))


class Scanner:
    """Holds at most one unfinished frame between calls."""

    def __init__(self, wanted: frozenset[int], prefix_bytes: int = 0) -> None:
        self._wanted = wanted
        self._prefix_bytes = prefix_bytes
        self._held = b""
        # Damage before this offset into the held bytes has been reported already.
        self._reported = 0

    def feed(self, data: bytes) -> list[Frame | str]:
        """The wanted frames, and a cause for each damaged stretch."""
        data, lead = self._held + data, self._prefix_bytes
        found: list[Frame | str] = []
        start = lead
        while start < len(data):
            size, message, intact = _examine(data, start)
            if intact:
                if message in self._wanted:
                    found.append(_frame(data, start, message, lead))
                start += size + lead
                self._reported = 0
                continue
            if start + size > len(data) and not _holds_frame(data, start + 1):
                break
            if start >= self._reported:
                self._reported = start + lead + (size or MAX_FRAME)
                if not size or start + size > len(data):
                    found.append("bytes between MAVLink frames")
                elif message in _CRC_EXTRA:
                    found.append(f"a bad checksum on MAVLink message {message}")
            following = _START.search(data, start + 1)
            start = following.start() if following else len(data)
        self._held = data[start - lead :]
        self._reported -= start - lead
        return found

    def is_cut_off(self) -> bool:
        """Whether the stream, were it to end here, would end in damage not yet reported."""
        return bool(self._held) and self._reported <= self._prefix_bytes


def _examine(data: bytes, start: int) -> tuple[int, int, bool]:
    """The size of what begins here (0 if it is no frame), its message id, and whether it is intact."""
    marker, present = data[start], len(data) - start
    if marker == VERSION_1:
        if present < 6:
            return MAX_FRAME, -1, False
        end, signature, message = start + 6 + data[start + 1], 0, data[start + 5]
    elif marker == VERSION_2:
        if present < 10:
            return MAX_FRAME, -1, False
        if data[start + 2] & ~SIGNED:
            return 0, -1, False
        end, signature = start + 10 + data[start + 1], SIGNATURE_BYTES * data[start + 2]
        message = int.from_bytes(data[start + 7 : start + 10], "little")
    else:
        return 0, -1, False
    size, extra = end + 2 + signature - start, _CRC_EXTRA.get(message)
    if size > present or extra is None:
        return size, message, False
    return size, message, x25crc(data[start + 1 : end] + extra).crc == data[end] | data[end + 1] << 8


def _holds_frame(data: bytes, start: int) -> bool:
    return any(_examine(data, match.start())[2] for match in _START.finditer(data, start))


def _frame(data: bytes, start: int, message: int, lead: int) -> Frame:
    sender, body = (start + 3, start + 6) if data[start] == VERSION_1 else (start + 5, start + 10)
    payload = data[body : body + data[start + 1]]
    return Frame(message, data[sender], data[sender + 1], payload, data[start - lead : start])
