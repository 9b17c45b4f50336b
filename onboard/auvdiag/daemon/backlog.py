"""Samples that have been read and wait for the engine. Under overload the oldest are shed."""

from collections import deque
from collections.abc import Container, Iterator
from typing import Literal

from msgspec.structs import replace

from auvdiag.daemon.inputs import Arrivals
from auvdiag.events import AutopilotReport, Sample, Skipped, Utc, VibPacket

# Diagnoses are never further behind than this.
MAX_WAIT_S = 0.5
MAX_BYTES = 8 << 20
# About what a decoded sample takes, besides any vibration data.
SAMPLE_BYTES = 2048
OVERLOAD = "input arrives faster than it can be diagnosed"

Waiting = Sample | AutopilotReport | Utc


class Backlog:
    """Each thruster and each input waits in its own line, so that one flood starves no other stream."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], deque[tuple[float, int, Waiting]]] = {}
        self._bytes = 0
        self._skipped: dict[tuple[str, Literal["malformed", "shed"]], tuple[int, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._lines)

    def holds(self, name: str) -> bool:
        return any(owner == name for owner, _ in self._lines)

    def add(self, name: str, arrivals: Arrivals, thrusters: Container[str], at: float) -> None:
        for item in arrivals:
            if isinstance(item, Skipped):
                self._skip(name, item.kind, item.cause, item.count)
                continue
            size, stream = SAMPLE_BYTES, ""
            if type(item) is VibPacket:
                size, stream = size + len(item.data), item.thruster
                if stream not in thrusters:
                    self._skip(name, "malformed", f"no thruster named {stream[:40]!r} is configured")
                    continue
            line = self._lines.get((name, stream)) or self._lines.setdefault((name, stream), deque())
            line.append((at, size, item))
            self._bytes += size
        while self._bytes > MAX_BYTES:
            key = max(self._lines, key=lambda key: len(self._lines[key]) * self._lines[key][0][1])
            for _ in range(len(self._lines[key]) // 8 + 1):
                self._pop(key)
                self._skip(key[0], "shed", OVERLOAD)

    def take(self, at: float) -> Waiting | None:
        """The next event, from each line in turn, as of `at`. What the autopilot says is never too old."""
        while self._lines:
            key = next(iter(self._lines))
            arrived_at, event = self._pop(key)
            if isinstance(event, AutopilotReport):
                return replace(event, at=at)
            if isinstance(event, Utc):
                return Utc(at, event.utc_s + at - event.at)
            if at - arrived_at <= MAX_WAIT_S:
                event.at = at
                return event
            self._skip(key[0], "shed", OVERLOAD)
        return None

    def skipped(self, at: float) -> Iterator[Skipped]:
        """What was skipped since the last call: one event for each input and kind."""
        while self._skipped:
            (name, kind), (count, cause) = self._skipped.popitem()
            yield Skipped(at, name, kind, cause, count)

    def _pop(self, key: tuple[str, str]) -> tuple[float, Waiting]:
        line = self._lines.pop(key)
        arrived_at, size, sample = line.popleft()
        self._bytes -= size
        if line:
            self._lines[key] = line
        return arrived_at, sample

    def _skip(self, name: str, kind: Literal["malformed", "shed"], cause: str, count: int = 1) -> None:
        earlier, cause = self._skipped.get((name, kind), (0, cause))
        self._skipped[name, kind] = (earlier + count, cause)
