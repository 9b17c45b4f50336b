"""ArduPilot's DataFlash logs (.BIN), which describe their own records.

pymavlink's reader is not used, since it indexes the whole file in memory.
"""

import itertools
import math
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from auvdiag.decode import ardupilot
from auvdiag.decode.ardupilot_steps import Values
from auvdiag.errors import FileError
from auvdiag.events import Event, NavSample, Skipped, Utc
from auvdiag.recordings.chunks import INPUT, Timeline, chunks
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES: tuple[str, ...] = (".bin",)
MARK = b"\xa3\x95"
HEAD_BYTES = 3
MAX_RECORD_BYTES = 255
FMT = 0x80
FMT_BODY = struct.Struct("<BB4s16s64s")
# The log's codes for the types of fields, as `struct` spells them, and what the scaled ones are divided by.
TYPES = dict(zip("bBhHiIqQfdgMcCeEL", "bBhHiIqQfdebhHiIi", strict=True))
TYPES |= {"n": "4s", "N": "16s", "Z": "64s", "a": "64s"}
DIVISORS = {**dict.fromkeys("cCeE", 100), "L": 10**7}
TEXTS = {"Name", "Message"}
# The records that we read, and the fields that each must have.
NEEDS = {
    "ATT": "Roll Pitch Yaw",
    "IMU": "GyrX GyrY GyrZ AccX AccY AccZ",
    **dict.fromkeys(("BARO", "BAR2", "BAR3"), "Alt Press"),
    "RCOU": "C1",
    **dict.fromkeys(("BAT", "CURR"), "Volt Curr"),
    "CTUN": "ThO",
    "ARM": "ArmState",
    "EV": "Id",
    "PARM": "Name Value",
    "MSG": "Message",
    "MODE": "Mode",
    **dict.fromkeys(("XKF4", "NKF4"), "SV SP SH SM"),
    "GPS": "GWk GMS",
}
OUTPUTS = [f"C{number}" for number in range(1, 17)]
ARMED_BY_EVENT = {10: True, 11: False}
# A log gives no priority with a text. This is syslog's for information.
TEXT_PRIORITY = 6
# The autopilot logs texts that it hears from others, ours among them, under these prefixes.
RELAYED = ("SRC=", "GCS:")
# Events between one sample and the next: an hour of reports.
MAX_WAITING = 4000
# 6 January 1980, less the leap seconds since then.
GPS_EPOCH_S = 315_964_800 - 18
WEEK_S = 7 * 86_400
Fields = dict[str, Any]


def recognises(head: bytes) -> bool:
    return head.startswith(MARK + bytes([FMT]))


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("navigation", "dataflash")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    # A log goes on taking texts after its data has stopped at disarming. That is no silence of the sensors,
    # so what follows the last sample is given that sample's time.
    last_at: float | None = None
    waiting: list[Event] = []
    for event in _Log(path).events():
        if type(event) is not NavSample and len(waiting) < MAX_WAITING:
            waiting.append(event)
            continue
        if waiting:
            yield from waiting
            waiting.clear()
        yield event
        last_at = event.at if type(event) is NavSample or last_at is not None else None
    if last_at is None:
        raise FileError(path, "it holds no DataFlash records of attitude, motion, depth, thrust or battery")
    yield from (replace(event, at=last_at) for event in waiting if type(event) is not Utc)


class _Log:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._autopilot = ardupilot.Autopilot(INPUT)
        self._unhealthy: dict[str, bool] = {}
        self._mode: str | None = None
        self._text = ""
        # ArduSub opens its log on arming, too late to record that. Its first word of it is the disarming.
        changes = (_arming(*each) for each in _records(path, ("ARM", "EV")) if not isinstance(each, str))
        first = next((armed for armed in changes if armed is not None), None)
        self._autopilot.armed = None if first is None else not first

    def events(self) -> Iterator[Event]:
        steps, timeline = self._autopilot.steps, Timeline()
        for record in _records(self._path, NEEDS):
            if isinstance(record, str):
                steps.emit(Skipped(timeline.now, INPUT, "malformed", record))
            elif record[0] == "PARM":
                self._autopilot.parameter(record[1]["Name"], record[1]["Value"])
            else:
                t = record[1]["TimeUS"] / 1e6
                at = timeline.place(t)
                if self._text and (record[0] != "MSG" or not record[1].get("Seq")):
                    self._say(at)
                if values := self._readings(*record, at):
                    steps.add(values, t, at)
            if steps.events:
                yield from steps.take(timeline.now)
        self._say(timeline.now)
        yield from steps.take(math.inf)

    def _readings(self, name: str, fields: Fields, at: float) -> Values:
        autopilot = self._autopilot
        instance = fields.get("I", fields.get("Inst", fields.get("Instance", 0)))
        match name:
            case "ATT":
                return {"roll": fields["Roll"], "pitch": fields["Pitch"], "yaw": fields["Yaw"]}
            case "IMU" if instance == 0:
                self._unhealthy["gyro"] = not fields.get("GH", 1)
                self._unhealthy["accelerometer"] = not fields.get("AH", 1)
                return {
                    "roll_rate": math.degrees(fields["GyrX"]),
                    "pitch_rate": math.degrees(fields["GyrY"]),
                    "yaw_rate": math.degrees(fields["GyrZ"]),
                    "accel_x": fields["AccX"],
                    "accel_y": fields["AccY"],
                    "accel_z": fields["AccZ"],
                }
            case "BARO" | "BAR2" | "BAR3" if instance in (0, 1, 2):
                number = int(instance if name == "BARO" else int(name[3]) - 1)
                values = autopilot.barometer(number, fields["Press"] / 100, fields.get("Temp"), at)
                if "pressure" in values:
                    self._unhealthy["depth sensor"] = not fields.get("Health", fields.get("H", 1))
                    values |= autopilot.depth(fields["Alt"], at)
                elif autopilot.barometers.is_alone and math.isfinite(fields["Alt"]):
                    # The autopilot works out the altitude by water's density only for one in the water.
                    autopilot.barometers.see_depth(-fields["Alt"])
                return values
            case "RCOU":
                # Arming and the mode are logged only when they change, and repeated here as a stream would.
                unhealthy = tuple(sensor for sensor, is_bad in self._unhealthy.items() if is_bad)
                autopilot.report(at, mode=self._mode, unhealthy=unhealthy)
                outputs = [fields.get(label, 0) for label in OUTPUTS]
                return autopilot.motors.thrust(outputs, autopilot.armed) | autopilot.condition(None, at)
            case "BAT" | "CURR" if instance == 0:
                return autopilot.battery.readings(fields["Volt"], fields["Curr"])
            case "ARM" | "EV" if (armed := _arming(name, fields)) is not None:
                autopilot.armed = armed
            case "CTUN":
                return autopilot.climb(fields["ThO"])
            case "MODE":
                self._mode = ardupilot.MODES.get(fields["Mode"], f"MODE_{fields['Mode']:g}")
                autopilot.report(at, mode=self._mode)
            case "MSG":
                self._text = (self._text + fields["Message"])[: ardupilot.MAX_TEXT_BYTES]
            case "XKF4" | "NKF4" if fields.get("C", 0) == fields.get("PI", 0):
                variances = fields["SV"], fields["SP"], fields["SH"], fields["SM"]
                autopilot.report(at, variances=dict(zip(ardupilot.VARIANCES, variances, strict=True)))
            case "GPS" if instance == 0:
                autopilot.date(GPS_EPOCH_S + fields["GWk"] * WEEK_S + fields["GMS"] / 1e3, at)
        return {}

    def _say(self, at: float) -> None:
        if self._text and not self._text.startswith(RELAYED):
            self._autopilot.say(self._text, TEXT_PRIORITY, at)
        self._text = ""


def _arming(name: str, fields: Fields) -> bool | None:
    return bool(fields["ArmState"]) if name == "ARM" else ARMED_BY_EVENT.get(fields["Id"])


class _Format:
    def __init__(self, name: str, size: int, codes: str, labels: list[str]) -> None:
        """Raises KeyError or ValueError for a definition that we cannot use."""
        self.name = name
        self._body = struct.Struct("<" + "".join(TYPES[code] for code in codes))
        self._labels = labels
        types = dict(zip(labels, codes, strict=True))
        self._texts = [label for label, code in types.items() if TYPES[code].endswith("s")]
        self._divisors = {label: DIVISORS[code] for label, code in types.items() if code in DIVISORS}
        needed = {"TimeUS", *NEEDS[name].split()}
        if (
            needed - types.keys()
            or set(self._texts) != needed & TEXTS
            or self._body.size != size - HEAD_BYTES
        ):
            raise ValueError(name)

    def fields(self, data: bytes, start: int) -> Fields:
        fields = dict(zip(self._labels, self._body.unpack_from(data, start), strict=True))
        for label, divisor in self._divisors.items():
            fields[label] /= divisor
        for label in self._texts:
            fields[label] = ardupilot.text_of(fields[label])
        return fields


def _records(path: Path, names: Collection[str]) -> Iterator[tuple[str, Fields] | str]:
    """The records with these names, and a cause for each damaged stretch."""
    sizes = {FMT: HEAD_BYTES + FMT_BODY.size}
    formats: dict[int, _Format] = {}
    data, offset, damaged = b"", 0, False
    for chunk in itertools.chain(chunks(path), [b""]):
        data, start = data + chunk, 0
        last = len(data) - (MAX_RECORD_BYTES + len(MARK) if chunk else 0)
        while start < last:
            number = data[start + 2] if data.startswith(MARK, start, len(data) - 1) else -1
            end = start + sizes.get(number, 0)
            if end == start or not (data[end : end + 2] == MARK or _is_whole(data, end)):
                if not damaged:
                    yield f"the record at byte {offset + start} is damaged or cut off"
                following = data.find(MARK, start + 1)
                start, damaged = following if following >= 0 else max(start + 1, len(data) - 1), True
                continue
            if number in formats:
                yield formats[number].name, formats[number].fields(data, start + HEAD_BYTES)
            elif number == FMT:
                number, size, *texts = FMT_BODY.unpack_from(data, start + HEAD_BYTES)
                name, codes, labels = map(ardupilot.text_of, texts)
                if number != FMT and size >= HEAD_BYTES:
                    sizes[number] = size
                    formats.pop(number, None)
                    try:
                        if name in names:
                            formats[number] = _Format(name, size, codes, labels.split(","))
                    except (KeyError, ValueError):
                        yield f"the {name} records defined at byte {offset + start} lack fields that we need"
            start, damaged = end, False
        data, offset = data[start:], offset + start


def _is_whole(data: bytes, end: int) -> bool:
    """There is no checksum, so a record must end at the next, the file's end, or where padding begins."""
    following = data[end : end + 2]
    if following in (b"\0\0", b"\xff\xff"):
        return data[end - 1] != following[0]
    # The padding may also begin within the next record's mark.
    return end <= len(data) and MARK.startswith(following.rstrip(b"\0\xff") or following)
