"""The vehicle's parts and how each fared, for the picture at the top of a mission's page."""

from typing import NamedTuple

from auvdiag.channels import describe
from auvdiag.messages import thruster_of
from auvdiag.replay.summary import Summary, plain
from auvdiag.report.history import History
from auvdiag.report.watched import Watched
from auvdiag.report.words import part_name

# Sensors that are drawn whenever the recording has them. Others appear only with an alarm.
SENSORS = ("depth", "imu", "battery", "hull")


class Part(NamedTuple):
    name: str
    # A severity, "ok", or "unknown" for a part that no model judged.
    tone: str
    state: str
    is_thruster: bool = False
    # Of healthy thrust, as last judged.
    share: float | None = None
    # The place of its gravest alarm in `Summary.alarms`.
    alarm: int | None = None


def parts_of(history: History, summary: Summary, watched: Watched) -> list[Part]:
    sensors = {describe(key.owner).sensor for key in history.series if key.kind == "signal"}
    parts = {name: Part(part_name(name), "unknown", "no alarm") for name in SENSORS if name in sensors}
    for name in history.vibration:
        sources = [each for key, each in summary.sources.items() if thruster_of(key) == name]
        judged = any(each.has_judged for each in sources)
        parts[name] = Part(
            part_name(name), *(("ok", "ok") if judged else ("unknown", "not judged")), is_thruster=True
        )
    for name, status in history.parts.items():
        is_thruster = name in watched.thrusters
        tone, state = {"ok": ("ok", "ok"), "fault": ("unknown", plain(f"{status.label}?"))}.get(
            status.state, ("unknown", "not judged")
        )
        parts[name] = Part(
            part_name(name), tone, state, is_thruster, status.estimate if is_thruster else None
        )
    for index, episode in enumerate(summary.alarms):
        alarm = episode.alarm
        name = alarm.part or thruster_of(alarm.source) or "vehicle"
        part = parts.get(name) or Part(part_name(name), "", "", name in watched.thrusters)
        if part.alarm is None:
            state = alarm.label
            if episode.ended_s is not None:
                state += ", ended" if episode.cleared_s is None else ", cleared"
            parts[name] = part._replace(tone=alarm.severity, state=plain(state), alarm=index)
    return list(parts.values())
