"""Replays a mission to a summary and to JSON lines. A bad file spoils only its own summary."""

import sys
from collections.abc import Callable, Sequence

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import AutopilotReport, Event
from auvdiag.messages import Message, Published, Stamp
from auvdiag.narration import as_json
from auvdiag.replay.autopilot import Entry
from auvdiag.replay.player import Player
from auvdiag.replay.summary import Summary

# Is given each event's seconds from the start of the recording, the event, and what was published for it.
Observer = Callable[[float, Event, list[Message]], None]


class AutopilotLine(Published, kw_only=True):
    """The topic `autopilot`, which only a replay has."""

    text: str | None
    mode: str | None
    priority: int


def replay(player: Player, as_lines: bool = False, observers: Sequence[Observer] = ()) -> Summary:
    summary = Summary(player.mission.name, player.clock)
    lines = _JsonLines(player) if as_lines else None
    try:
        for event, messages in player.play():
            summary.add(event, messages)
            for observe in observers:
                observe(summary.to_s, event, messages)
            if type(event) is AutopilotReport:
                news = summary.autopilot.add(summary.to_s, event)
                if lines:
                    lines.write_autopilot(news)
            if lines and messages:
                lines.write(summary.to_s, messages)
        if not (summary.samples or player.mission.is_flight):
            raise FileError(player.path, "it holds no samples")
    except AuvdiagError as error:
        summary.error = str(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        summary.error = str(FileError(player.path, error.strerror or str(error)))
    summary.notes += player.notes
    return summary


class _JsonLines:
    def __init__(self, player: Player) -> None:
        self._player, self._stamp, self._seq = player, Stamp(), 0
        # The engine's `uptime_s` at the start of the recording.
        self._uptime_s = 0.0

    def write(self, seconds: float, messages: list[Message]) -> None:
        self._uptime_s = messages[0][1].uptime_s - seconds
        for topic, body in messages:
            sys.stdout.buffer.write(as_json(topic, self._stamp(body), file=self._file))

    def write_autopilot(self, entries: list[Entry]) -> None:
        for entry in entries:
            line = AutopilotLine(text=entry.text, mode=entry.mode, priority=entry.priority, seq=self._seq)
            line.uptime_s, self._seq = self._uptime_s + entry.seconds, self._seq + 1
            sys.stdout.buffer.write(as_json("autopilot", self._stamp(line), file=self._file))

    @property
    def _file(self) -> str:
        return str(self._player.path).encode(errors="replace").decode()
