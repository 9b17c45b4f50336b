"""Finds checksummed MAVLink 1 and 2 frames in a stream of bytes, and makes MAVLink 2 frames.

pymavlink is not used. Its dialect takes 12 MB, and its parser decodes every message, and trusts the length
after a stray start byte, which swallows the good frames that follow. The tests hold us to its results.
"""

import re
from binascii import crc_hqx
from collections.abc import Iterator, Mapping
from struct import Struct, error
from typing import NamedTuple

VERSION_1, VERSION_2 = 0xFE, 0xFD
SIGNED = 0x01
SIGNATURE_BYTES = 13
MAX_FRAME = 10 + 255 + 2 + SIGNATURE_BYTES
# Several times what any dialect defines.
MAX_MESSAGE_IDS = 2048

_START = re.compile(b"[\xfd\xfe]")
_HEADER_2 = Struct("<BBBxBBBHB")
# MAVLink's checksum is binascii's with the bits of every byte in the opposite order.
_MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_BYTES = [bytes([byte]) for byte in range(256)]
# The last byte that a checksum took in, mixed with its state, can be told from the checksum's low byte.
_LAST_TAKEN = {crc_hqx(byte, 0) & 0xFF: byte[0] for byte in _BYTES}

# The message id, the sender (256 * system + component), the payload, and the bytes before the frame.
Frame = tuple[int, int, bytes, bytes]


class Message(NamedTuple):
    id: int
    # CRC_EXTRA: a digest of the definition, which the checksum takes in after the frame's bytes.
    seed: int
    # The leading fields, in wire order, with those that we have no use for as padding.
    layout: Struct

    def pack(self, sender: int, seq: int, *fields: object) -> bytes:
        payload = self.layout.pack(*fields).rstrip(b"\0") or b"\0"
        frame = _HEADER_2.pack(VERSION_2, len(payload), 0, seq % 256, *divmod(sender, 256), self.id, 0)
        frame += payload
        checksum = crc_hqx((frame[1:] + _BYTES[self.seed]).translate(_MIRROR), 0xFFFF)
        return frame + checksum.to_bytes(2).translate(_MIRROR)


class Scanner:
    """Holds at most one unfinished frame between calls.

    Messages that are not wanted are checked too, so that damage never hides the frames after it. Their seeds
    are learnt from the stream: only one damaged frame in 256 fits any seed at all.
    """

    def __init__(self, wanted: Mapping[int, Message], prefix_bytes: int = 0, whole: bool = False) -> None:
        """With `whole`, every frame is given, entire, in the place of its payload."""
        self._whole = whole
        self._sizes = {number: message.layout.size for number, message in wanted.items()}
        self._seeds = {number: _BYTES[_MIRROR[message.seed]] for number, message in wanted.items()}
        self._prefix_bytes = prefix_bytes
        self._held = b""
        # Damage before this offset into the held bytes has been reported already.
        self._reported = 0

    def feed(self, data: bytes) -> Iterator[Frame | str]:
        """The wanted frames, and a cause for each damaged stretch. It must be read to its end.

        MAVLink 2 leaves trailing zeros off a payload. They are put back, as far as the message's layout goes.
        """
        data, lead, sizes, seeds = self._held + data, self._prefix_bytes, self._sizes, self._seeds
        mirrored, start, length = data.translate(_MIRROR), lead, len(data)
        while start < length:
            message, sender, body, end, stop = _header(data, start)
            if body and stop <= length:
                seed = seeds.get(message)
                # Taking in its own checksum brings a sound frame's to zero.
                if (
                    seed and not crc_hqx(mirrored[start + 1 : end] + seed + mirrored[end : end + 2], 0xFFFF)
                ) or self._learn(data, mirrored, start):
                    if message in sizes:
                        payload = data[body:end].ljust(sizes[message], b"\0")
                        yield message, sender, payload, data[start - lead : start]
                    elif self._whole:
                        yield message, sender, data[start:stop], data[start - lead : start]
                    start, self._reported = stop + lead, 0
                    continue
            elif body and not self._holds_frame(data, mirrored, start + 1, length):
                break
            if start >= self._reported:
                self._reported = stop + lead
                whole = body and stop <= length
                yield (
                    f"a bad checksum on MAVLink message {message}"
                    if whole
                    else "bytes between MAVLink frames"
                )
            following = _START.search(data, start + 1)
            start = following.start() if following else length
        self._held = data[start - lead :]
        self._reported -= start - lead

    def is_cut_off(self) -> bool:
        """Whether the stream, were it to end here, would end in damage not yet reported."""
        return bool(self._held) and self._reported <= self._prefix_bytes

    def _learn(self, data: bytes, mirrored: bytes, start: int) -> bool:
        """Accepts a message that we do not want, if it fits some seed and lies over no frame that we know."""
        message, _, _, end, stop = _header(data, start)
        seed = _seed(mirrored, start, end)
        if message in self._sizes or seed is None or self._holds_frame(data, mirrored, start + 1, stop):
            return False
        if len(self._seeds) < MAX_MESSAGE_IDS:
            self._seeds[message] = seed
        return True

    def _holds_frame(self, data: bytes, mirrored: bytes, first: int, last: int) -> bool:
        for match in _START.finditer(data, first, last):
            message, _, body, end, stop = _header(data, match.start())
            known = self._seeds.get(message)
            if known and body and stop <= len(data) and known == _seed(mirrored, match.start(), end):
                return True
        return False


def _header(data: bytes, start: int) -> tuple[int, int, int, int, int]:
    """The message, its sender, where its payload begins (0 for no frame) and ends, and where it stops."""
    marker = data[start]
    try:
        if marker == VERSION_2:
            _, size, flags, _, system, component, low, high = _HEADER_2.unpack_from(data, start)
            if flags <= SIGNED:
                end = start + 10 + size
                return (
                    low + 65536 * high,
                    256 * system + component,
                    start + 10,
                    end,
                    end + 2 + SIGNATURE_BYTES * flags,
                )
        elif marker == VERSION_1:
            end = start + 6 + data[start + 1]
            return data[start + 5], 256 * data[start + 3] + data[start + 4], start + 6, end, end + 2
    except (IndexError, error):
        # The header itself is unfinished.
        return -1, 0, len(data), len(data), start + MAX_FRAME
    return -1, 0, 0, 0, start + MAX_FRAME


def _seed(mirrored: bytes, start: int, end: int) -> bytes | None:
    """The seed under which this frame's checksum is right, if there is one."""
    state = crc_hqx(mirrored[start + 1 : end], 0xFFFF)
    seed = _BYTES[_LAST_TAKEN[mirrored[end + 1]] ^ state >> 8]
    return None if crc_hqx(seed + mirrored[end : end + 2], state) else seed
