"""What the daemon publishes, as serialised ROS 2 messages."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from rosbags.typesys import Stores, get_typestore

from auvdiag.client import SILENCE_S
from auvdiag.messages import (
    SEVERITIES,
    Alarm,
    AlarmChange,
    Body,
    PartsDiagnosis,
    PartStatus,
    Status,
    StreamStatus,
)

OK, WARN, ERROR, STALE = range(4)
# A fault is an error only with a critical alarm, which means: end the dive.
LEVELS = {"ok": OK, "starting": WARN, "unknown": WARN, "fault": WARN, "stale": STALE}
SEVERITY_LEVELS = {"advisory": WARN, "warning": WARN, "critical": ERROR}
NAME = "auvdiag"

_store = get_typestore(Stores.ROS2_HUMBLE)


class Entry(NamedTuple):
    name: str
    level: int
    message: str
    values: dict[str, object]


class Diagnostics:
    """The latest word on the daemon, each stream and each part. It reads no clock."""

    def __init__(self) -> None:
        self._status: Status | None = None
        self._parts: dict[str, PartStatus] = {}
        self._heard_at = -math.inf
        # Parts that have had an alarm. They stay listed, since viewers would show a vanished entry as stale.
        self._alarmed: dict[str, None] = {}
        self._standing: dict[str, Alarm] = {}

    def hear(self, body: Body, at: float) -> list[bytes]:
        """The alarms to publish, as std_msgs/String. The status makes up for changes not heard."""
        news: list[Alarm] = []
        if isinstance(body, AlarmChange):
            news = [body]
            self._standing[body.id] = body
            if body.event == "cleared":
                del self._standing[body.id]
        elif isinstance(body, Status):
            stamps = {name: getattr(body, name) for name in ("run", "utc", "t", "uptime_s")}
            standing = {alarm.id: alarm for alarm in body.alarms}
            for change, these, others in (
                ({"event": "raised"}, standing, self._standing),
                ({"event": "cleared", "holds": False}, self._standing, standing),
            ):
                unheard = (msgspec.to_builtins(it) for key, it in these.items() if key not in others)
                news += [msgspec.convert(it | stamps | change, AlarmChange) for it in unheard]
            self._status, self._heard_at, self._standing = body, at, standing
        elif isinstance(body, PartsDiagnosis):
            self._parts = body.parts
        self._alarmed |= dict.fromkeys(alarm.part for alarm in self._standing.values() if alarm.part)
        return [_serialised("std_msgs/msg/String", data=msgspec.json.encode(it).decode()) for it in news]

    def array(self, at: float, stamp_ns: int) -> bytes:
        """A diagnostic_msgs/DiagnosticArray."""
        entries = list(self._entries())
        if at - self._heard_at > SILENCE_S:
            entries = [
                Entry(it.name, STALE, "the daemon is silent, so nothing is known", {}) for it in entries
            ]
        seconds, nanoseconds = divmod(stamp_ns, 10**9)
        stamp = _made("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
        header = _made("std_msgs/msg/Header", stamp=stamp, frame_id="")
        return _serialised(
            "diagnostic_msgs/msg/DiagnosticArray", header=header, status=list(map(_status, entries))
        )

    def _entries(self) -> Iterator[Entry]:
        alarms = list(self._standing.values())
        yield _worst(Entry("alarms", OK, "no alarm", {}), alarms)
        streams: dict[str, StreamStatus] = self._status.streams if self._status else {}
        for name, stream in streams.items():
            values = {key: getattr(stream, key) for key in ("model", "risk", "age_s", "received", "lost")}
            said = ": ".join(filter(None, (stream.state, stream.reason or stream.label)))
            own = [it for it in alarms if it.source in (name, f"data.{name}")]
            yield _worst(Entry(f"stream {name}", LEVELS[stream.state], said, values), own)
        # Estimates stop when the parts model has nothing to judge.
        current = "parts" not in streams or streams["parts"].state != "stale"
        for name in dict.fromkeys((*self._parts, *self._alarmed)):
            entry = Entry(f"part {name}", OK, "no alarm", {})
            if (part := self._parts.get(name)) and not current:
                entry = entry._replace(level=STALE, message="stale")
            elif part:
                # A thruster too idle to judge is no cause for a warning.
                level = OK if part.state == "unknown" else LEVELS[part.state]
                values = {"state": part.state, "estimate": part.estimate, "uncertainty": part.uncertainty}
                entry = Entry(entry.name, level, ": ".join(filter(None, (part.state, part.label))), values)
            yield _worst(entry, [it for it in alarms if it.part == name])


def _worst(entry: Entry, alarms: list[Alarm]) -> Entry:
    """The gravest alarm speaks for the entry, except that a stale one stays stale unless that is critical.

    One whose condition has ended keeps its level until it is acknowledged, so that a passing fault is seen.
    """
    if not alarms:
        return entry
    gravest = max(alarms, key=lambda it: (SEVERITIES.index(it.severity), it.holds))
    level = SEVERITY_LEVELS[gravest.severity]
    values = entry.values | {it.id: f"{it.severity}{_ended(it)}: {it.text}" for it in alarms}
    return Entry(
        entry.name,
        level if level == ERROR else max(level, entry.level),
        (gravest.headline or gravest.text) + _ended(gravest),
        values,
    )


def _ended(alarm: Alarm) -> str:
    return "" if alarm.holds else " (ended but not acknowledged)"


def _status(entry: Entry) -> Any:
    values = [
        _made(
            "diagnostic_msgs/msg/KeyValue", key=key, value=f"{it:.4g}" if isinstance(it, float) else str(it)
        )
        for key, it in entry.values.items()
        if it is not None
    ]
    return _made(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=entry.level,
        name=f"{NAME}: {entry.name}",
        message=entry.message,
        hardware_id=NAME,
        values=values,
    )


def _made(kind: str, **fields: Any) -> Any:
    return _store.types[kind](**fields)


def _serialised(kind: str, **fields: object) -> bytes:
    return bytes(_store.serialize_cdr(_made(kind, **fields), kind))
