"""Builds small foreign logs for the readers' tests."""

import struct

from pymavlink.dialects.v10 import ardupilotmega as mavlink1
from pymavlink.dialects.v20 import ardupilotmega as mavlink2

from auvdiag.events import NavSample, Skipped

HAIZHE_HEADER = "time,pwm1,pwm2,pwm3,pwm4,depth,press,voltage,roll,pitch,yaw,a_x,a_y,a_z,w_row,w_pitch,w_yaw"


def haizhe_text(seconds=((120000, 7), (120001, 20), (120002, 5))):
    """Made-up rows, so many for each HHMMSS. The depth counts them in centimetres."""
    times = [time for time, rows in seconds for _ in range(rows)]
    rest = "600,12.00,1.00,2.00,3.00,0.10,0.20,9.80,4.0,5.0,6.5"
    rows = [f"{time},1100,1200,1300,1400,{index / 100:.2f},{rest}" for index, time in enumerate(times)]
    return "".join(f"{line}\n" for line in [HAIZHE_HEADER, *rows])


def navs(events):
    return [event for event in events if isinstance(event, NavSample)]


def causes(events):
    return [event.cause for event in events if isinstance(event, Skipped)]


def facts(events):
    return [(sample.t, sample.seq, sample.values) for sample in navs(events)]


def frame(name, system=1, component=1, version=2, signed=False, **fields):
    """A MAVLink frame packed by pymavlink. Fields left out are zero."""
    dialect = mavlink2 if version == 2 else mavlink1
    link = dialect.MAVLink(None, system, component)
    if signed:
        link.signing.secret_key, link.signing.sign_outgoing = bytes(32), True
    kind = getattr(dialect, f"MAVLink_{name.lower()}_message")
    return bytes(kind(**dict.fromkeys(kind.fieldnames, 0) | fields).pack(link))


def attitude(seconds, **fields):
    return frame("ATTITUDE", time_boot_ms=round(seconds * 1000), **fields)


def tlog(timed_frames):
    return b"".join(struct.pack(">Q", round((1.7e9 + at) * 1e6)) + data for at, data in timed_frames)


class DataFlash:
    def __init__(self):
        self.data = b""
        self._numbers = {}

    def add(self, name, seconds, **fields):
        """A record of floats. A PARM's Name is text."""
        codes = "Q" + "".join("N" if isinstance(value, bytes) else "f" for value in fields.values())
        body = struct.pack("<" + codes.replace("N", "16s"), round(seconds * 1e6), *fields.values())
        if name not in self._numbers:
            self._numbers[name] = len(self._numbers) + 1
            texts = (text.encode() for text in (name, codes, ",".join(["TimeUS", *fields])))
            self.data += b"\xa3\x95\x80" + struct.pack(
                "<BB4s16s64s", self._numbers[name], len(body) + 3, *texts
            )
        self.data += b"\xa3\x95" + bytes([self._numbers[name]]) + body
        return self
