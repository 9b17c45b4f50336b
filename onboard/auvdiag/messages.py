"""What the daemon publishes. docs/protocol.md describes each field."""

import os
import time
from typing import Literal

from msgspec import Struct

State = Literal["starting", "ok", "fault", "unknown", "stale"]
Severity = Literal["advisory", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("advisory", "warning", "critical")
Change = Literal["raised", "escalated", "relabelled", "acknowledged", "shelved", "unshelved", "cleared"]


class Published(Struct, kw_only=True):
    v: int = 1
    # `run` and `utc` are set on the way out. The engine reads no clock, and sets all the rest.
    run: str = ""
    utc: str = ""
    seq: int = 0
    t: float | None = None
    uptime_s: float = 0.0


class Diagnosis(Published, kw_only=True):
    state: State
    label: str | None = None
    probabilities: dict[str, float] | None = None
    risk: float | None = None
    filled: float = 0.0
    reason: str | None = None
    # Set when there is no verdict. Recordings made by 0.2.0 or earlier lack it. Later versions may add codes.
    reason_code: str | None = None
    input_seq: int | None = None
    model: str
    alarms: list[str] = []


class PartStatus(Struct):
    state: State
    label: str | None = None
    # A thruster's share of healthy thrust; buoyancy gained, in vertical thrusters; the battery's ohms.
    estimate: float | None = None
    # One standard deviation of the estimate.
    uncertainty: float | None = None
    # A thruster's current, as a share of the healthy current for its command.
    current_share: float | None = None


class PartsDiagnosis(Diagnosis, kw_only=True):
    parts: dict[str, PartStatus] = {}
    # By channel, beside what a healthy vehicle would read under these commands.
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None


class Alarm(Struct, kw_only=True):
    id: str
    source: str
    label: str
    severity: Severity
    risk: float | None
    text: str
    advice: str
    acknowledged: bool = False
    # The `uptime_s` at which the shelving ends.
    shelved_until_s: float | None = None
    earlier_labels: tuple[str, ...] = ()
    part: str | None = None
    channels: tuple[str, ...] = ()
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None
    # What and where, in a few words: "Thruster 5: no thrust".
    headline: str = ""
    # The `uptime_s` at which the condition began, or None if that was before this run.
    since_s: float | None = None
    # False once the condition has been seen to end, while the alarm waits to be acknowledged.
    holds: bool = True
    # How often the condition has come back with nobody acknowledging it.
    returns: int = 0
    # The parts between which it cannot choose, likeliest first. `part` is then their group.
    suspects: tuple[str, ...] | None = None


class AlarmChange(Alarm, kw_only=True):
    # A struct has one base, so the keys of `Published` are repeated here.
    v: int = 1
    run: str = ""
    utc: str = ""
    seq: int = 0
    t: float | None = None
    uptime_s: float = 0.0
    event: Change
    # Why it cleared: "recovered", "reset" by request, or "superseded" by the alarm on its return.
    reason: str | None = None


class Counters(Struct):
    received: int = 0
    lost: int = 0
    late: int = 0
    repeated: int = 0
    restarts: int = 0
    malformed: int = 0
    shed: int = 0


class StreamStatus(Counters, kw_only=True):
    state: State
    label: str | None
    risk: float | None
    reason: str | None
    reason_code: str | None = None
    model: str | None
    # Seconds since its last input, or None if there has been none.
    age_s: float | None
    # Seconds of this run in which there was something to judge, and how many of them got a verdict.
    under_way_s: float = 0.0
    judged_s: float = 0.0


class ChannelStatus(Struct):
    state: str
    rate_hz: float | None
    set_aside: int


class Status(Published, kw_only=True):
    streams: dict[str, StreamStatus]
    inputs: dict[str, Counters]
    channels: dict[str, ChannelStatus]
    alarms: list[Alarm]
    # The sensors that the autopilot calls unhealthy.
    unhealthy: list[str] = []


class Reply(Struct, omit_defaults=True):
    ok: bool
    error: str | None
    status: Status | None = None


Body = Diagnosis | AlarmChange | Status
Message = tuple[str, Body]
_BODY_TYPES: dict[str, type[Body]] = {"alarm": AlarmChange, "status": Status, "fault.parts": PartsDiagnosis}


def thruster_of(source: str) -> str:
    """The name of the thruster that a stream or source is about, or empty."""
    return source.partition("thruster.")[2]


def body_type(topic: str) -> type[Body]:
    return _BODY_TYPES.get(topic, Diagnosis)


class Stamp:
    """Sets the two fields that differ between a live run and its replay."""

    def __init__(self) -> None:
        self.run = os.urandom(4).hex()
        self._second, self._prefix = 0, ""

    def __call__[Stamped: Published | AlarmChange](self, body: Stamped) -> Stamped:
        second, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
        if second != self._second:
            self._second, self._prefix = second, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
        body.run, body.utc = self.run, f"{self._prefix}.{milliseconds:03}Z"
        return body
