import zlib

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.decode.framing import PacketDecoder, frame
from auvdiag.decode.wire import MessageDecoder
from auvdiag.errors import MalformedError
from auvdiag.events import NavSample, Skipped, VibPacket

NAV = {"seq": 1, "t": 2, "values": {"depth": 1, "roll": None, "armed": True}}
VIB = {
    "seq": 3,
    "t": 1.5,
    "thruster": "port",
    "rate_hz": 12800,
    "axes": 1,
    "dtype": "<i2",
    "scale": 0.5,
    "data": b"ab",
}


@given(st.binary(max_size=60), st.binary(max_size=30), st.integers(1, 50))
def test_a_frame_survives_any_noise_before_it_and_any_chunking(noise, data, size):
    packet = VibPacket(thruster="a", seq=0xC0, t=1.0, rate_hz=9.0, data=(data + b"\xc0\xdb\xdc\xdd") * 2)
    stream, decoder = noise + frame(packet), PacketDecoder("in")
    found = [
        each
        for start in range(0, len(stream), size)
        for each in decoder.feed(stream[start : start + size], 0)
    ]
    assert [each for each in found if not isinstance(each, Skipped)] == [packet]


def test_a_frame_built_from_the_manual_is_read():
    content = b"nav" + msgpack.packb(NAV)
    content += zlib.crc32(content).to_bytes(4, "little")
    stream = b"\xc0" + content.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"
    assert PacketDecoder("in").feed(stream, 0) == [NavSample(**NAV, input="in")]


def test_every_flipped_bit_is_caught():
    good = frame(NavSample(**NAV))
    for bit in range(8, 8 * len(good) - 8):
        bad = bytearray(good)
        bad[bit // 8] ^= 1 << bit % 8
        assert {type(each) for each in PacketDecoder("in").feed(bytes(bad), 0)} == {Skipped}


@pytest.mark.parametrize(
    ("topic", "body", "cause"),
    [
        (b"nav", NAV | {"t": float("nan")}, "t is nan"),
        (b"nav", NAV | {"seq": -1}, "seq is -1"),
        (b"nav", NAV | {"values": {"depth": "deep"}}, "values"),
        (b"nav", NAV | {"values": {f"c{n}": 0 for n in range(65)}}, "64 channels"),
        (b"nav", {"seq": 1}, "missing"),
        (b"navy", NAV, "unknown topic"),
        (b"vib", VIB | {"axes": 4}, "4 axes"),
        (b"vib", VIB | {"rate_hz": 0}, "rate_hz"),
        (b"vib", VIB | {"dtype": "O"}, "dtype"),
        (b"vib", VIB | {"data": b"abc"}, "whole number"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(topic, body, cause):
    with pytest.raises(MalformedError, match=cause):
        MessageDecoder("in").decode(topic, msgpack.packb(body))
