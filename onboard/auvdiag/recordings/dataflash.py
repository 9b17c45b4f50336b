"""ArduPilot's DataFlash logs (.BIN), which describe their own records.

pymavlink supplies the field types. Its reader is not used, since it indexes the whole file in memory.
"""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pymavlink.DFReader import FORMAT_TO_STRUCT

from auvdiag.decode import ardupilot
from auvdiag.decode.ardupilot import Values
from auvdiag.errors import FileError
from auvdiag.events import Event, Skipped
from auvdiag.recordings.chunks import INPUT, Timeline, chunks
from auvdiag.recordings.options import Identity, ReadOptions

MARK = b"\xa3\x95"
HEAD_BYTES = 3
FMT = 0x80
FMT_BODY = struct.Struct("<BB4s16s64s")
# The records that we read, and the numbers that each must have.
NEEDS = {
    "ATT": "Roll Pitch Yaw",
    "IMU": "GyrX GyrY GyrZ AccX AccY AccZ",
    **dict.fromkeys(("BARO", "BAR2"), "Alt Press"),
    "RCOU": "C1",
    **dict.fromkeys(("BAT", "CURR"), "Volt Curr"),
    "ARM": "ArmState",
    "EV": "Id",
    "PARM": "Value",
}
ARMED_BY_EVENT = {10: 1.0, 11: 0.0}
Fields = dict[str, Any]


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("navigation", "dataflash")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    vehicle, timeline, any_sample = _Vehicle(), Timeline(), False
    for record in _records(path):
        if isinstance(record, str):
            yield Skipped(timeline.now, INPUT, "malformed", record)
        elif values := vehicle.readings(*record):
            t, any_sample = record[1]["TimeUS"] / 1e6, True
            yield ardupilot.sample(values, t, timeline.place(t), INPUT)
    if not any_sample:
        raise FileError(path, "it holds no DataFlash records of attitude, motion, depth, thrust or battery")


class _Vehicle:
    def __init__(self) -> None:
        # Barometer 0 is the air in the hull. ArduSub makes the water's its primary one.
        self._water = 1.0
        self._armed: Values = {}

    def readings(self, name: str, fields: Fields) -> Values:
        instance = fields.get("I", fields.get("Inst", fields.get("Instance", int(name == "BAR2"))))
        match name:
            case "ATT":
                return {"roll": fields["Roll"], "pitch": fields["Pitch"], "yaw": fields["Yaw"]}
            case "IMU" if instance == 0:
                values: Values = {}
                for angle, axis in (("roll", "X"), ("pitch", "Y"), ("yaw", "Z")):
                    values[f"{angle}_rate"] = math.degrees(fields[f"Gyr{axis}"])
                    values[f"accel_{axis.lower()}"] = fields[f"Acc{axis}"]
                return values
            case "BARO" | "BAR2" if instance == self._water != 0:
                return {"depth": -fields["Alt"], "pressure": fields["Press"] / 100}
            case "RCOU":
                # Arming is logged only when it changes, so it is repeated here as a stream would.
                return ardupilot.thrust(fields.get(f"C{n}", 0) for n in ardupilot.MOTORS) | self._armed
            case "BAT" | "CURR" if instance == 0:
                return ardupilot.battery(fields["Volt"], fields["Curr"])
            case "ARM":
                self._armed = {"armed": float(bool(fields["ArmState"]))}
            case "EV" if fields["Id"] in ARMED_BY_EVENT:
                self._armed = {"armed": ARMED_BY_EVENT[fields["Id"]]}
            case "PARM" if fields.get("Name") in ("BARO_PRIMARY", "GND_PRIMARY"):
                self._water = fields["Value"]
        return {}


class _Format:
    def __init__(self, name: str, size: int, codes: str, labels: list[str]) -> None:
        """Raises KeyError or ValueError for a definition that we cannot use."""
        self.name = name
        self._body = struct.Struct("<" + "".join(FORMAT_TO_STRUCT[code][0] for code in codes))
        self._labels = labels
        types = {label: FORMAT_TO_STRUCT[code] for label, code in zip(labels, codes, strict=True)}
        self._texts = [label for label, kind in types.items() if kind[2] is str]
        self._divisors = {label: round(1 / kind[1]) for label, kind in types.items() if kind[1]}
        lacking = {"TimeUS", *NEEDS[name].split()} - types.keys()
        if lacking or set(self._texts) - {"Name"} or self._body.size != size - HEAD_BYTES:
            raise ValueError(name)

    def fields(self, data: bytes, start: int) -> Fields:
        fields = dict(zip(self._labels, self._body.unpack_from(data, start), strict=True))
        for label, divisor in self._divisors.items():
            fields[label] /= divisor
        for label in self._texts:
            fields[label] = _text(fields[label])
        return fields


def _records(path: Path) -> Iterator[tuple[str, Fields] | str]:
    """The records that we read, and a cause for each damaged stretch."""
    sizes = {FMT: HEAD_BYTES + FMT_BODY.size}
    formats: dict[int, _Format] = {}
    for offset, record in _split(path, sizes):
        if record is None:
            yield f"the record at byte {offset} is damaged or cut off"
        elif (known := formats.get(record[2])) is not None:
            yield known.name, known.fields(record, HEAD_BYTES)
        elif record[2] == FMT:
            number, size, *texts = FMT_BODY.unpack_from(record, HEAD_BYTES)
            name, codes, labels = map(_text, texts)
            if number == FMT or size < HEAD_BYTES:
                continue
            sizes[number] = size
            formats.pop(number, None)
            try:
                if name in NEEDS:
                    formats[number] = _Format(name, size, codes, labels.split(","))
            except (KeyError, ValueError):
                yield f"the {name} records defined at byte {offset} lack fields that we need"


def _split(path: Path, sizes: dict[int, int]) -> Iterator[tuple[int, bytes | None]]:
    """Each record with its offset, or None where damage begins. The caller adds to `sizes` as it learns."""
    pieces = chunks(path)
    data, start, offset, more, damaged = b"", 0, 0, True, False
    while more or start < len(data):
        if more and len(data) - start < 512:
            piece = next(pieces, b"")
            data, offset, start, more = data[start:] + piece, offset + start, 0, bool(piece)
            continue
        size = sizes.get(data[start + 2]) if data.startswith(MARK, start, len(data) - 1) else None
        if size is not None and _is_whole(data, start + size):
            yield offset + start, data[start : start + size]
            start, damaged = start + size, False
            continue
        if not damaged:
            yield offset + start, None
        following = data.find(MARK, start + 1)
        start, damaged = following if following >= 0 else max(start + 1, len(data) - 1), True


def _is_whole(data: bytes, end: int) -> bool:
    """There is no checksum, so a record must end at the next, the file's end, or where padding begins."""
    following = data[end : end + 2]
    if following in (b"\0\0", b"\xff\xff"):
        return data[end - 1] != following[0]
    # The padding may also begin within the next record's mark.
    return end <= len(data) and MARK.startswith(following.rstrip(b"\0\xff") or following)


def _text(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")
