"""Messages on a byte stream: SLIP frames (RFC 1055) round the topic, the body and a CRC-32."""

import zlib

from auvdiag.decode.wire import MAX_MESSAGE_BYTES, MessageDecoder, encode
from auvdiag.errors import MalformedError
from auvdiag.events import Sample, Skipped

END, ESC = b"\xc0", b"\xdb"
ESCAPED_END, ESCAPED_ESC = b"\xdb\xdc", b"\xdb\xdd"
TOPIC_BYTES, CRC_BYTES = 3, 4


def frame(sample: Sample) -> bytes:
    """The leading END closes any noise that came before, so the frame itself is never lost to it."""
    content = b"".join(encode(sample))
    content += zlib.crc32(content).to_bytes(CRC_BYTES, "little")
    return END + content.replace(ESC, ESCAPED_ESC).replace(END, ESCAPED_END) + END


class PacketDecoder:
    def __init__(self, input_name: str) -> None:
        self._input = input_name
        self._messages = MessageDecoder(input_name)
        self._pending = bytearray()

    def feed(self, data: bytes, at: float) -> list[Sample | Skipped]:
        """Takes any chunk of the stream, and never raises."""
        found: list[Sample | Skipped] = []
        *ended, rest = data.split(END)
        for part in ended:
            if self._pending:
                part = bytes(self._pending) + part
                self._pending.clear()
            if part:
                try:
                    found.append(self._open(part, at))
                except MalformedError as error:
                    found.append(Skipped(at, self._input, "malformed", str(error)))
        self._pending += rest
        if len(self._pending) > MAX_MESSAGE_BYTES:
            self._pending.clear()
            found.append(Skipped(at, self._input, "malformed", f"no frame ends in {MAX_MESSAGE_BYTES} bytes"))
        return found

    def _open(self, escaped: bytes, at: float) -> Sample:
        content = escaped.replace(ESCAPED_END, END).replace(ESCAPED_ESC, ESC)
        content, crc = content[:-CRC_BYTES], content[-CRC_BYTES:]
        if len(content) <= TOPIC_BYTES or zlib.crc32(content) != int.from_bytes(crc, "little"):
            raise MalformedError("bad checksum")
        sample = self._messages.decode(content[:TOPIC_BYTES], content[TOPIC_BYTES:])
        sample.at = at
        return sample
