"""Arranges a mission's history as the lanes and panels that the page's script draws.

Lines and alarms carry tags, such as "channel depth". Choosing an alarm brings up the lines that share one.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from auvdiag.channels import ACCELERATIONS, PWMS, RATES
from auvdiag.messages import Alarm, thruster_of
from auvdiag.replay.summary import Summary, plain
from auvdiag.report.history import History, Key
from auvdiag.report.series import Lane, Series
from auvdiag.report.watched import Watched
from auvdiag.report.words import FIGURES, part_name, source_name, unit_of
from auvdiag.text import printable

Json = dict[str, Any]

# Channels that share a panel, in the page's order. Any other gets a panel of its own.
GROUPS = {
    "Depth": ("depth",),
    "Roll and pitch": ("roll", "pitch"),
    "Acceleration": ACCELERATIONS,
    "Turn rates": RATES,
    "Thruster commands": PWMS,
    "Heading": ("yaw",),
    "Speed": ("speed",),
    "Water pressure": ("pressure",),
    "Voltage": ("voltage",),
    "Current": ("current",),
    "Hull pressure": ("hull_pressure",),
    "Hull temperature": ("hull_temperature",),
    "Leak probe": ("leak",),
}
AXES: dict[str, Json] = {"depth": {"downward": True}, "leak": {"span": [0, 1]}}
# What shows a fault of each part, beside the channels that its alarm names.
PART_CHANNELS = {
    "propulsion": (*PWMS, "current", "speed"),
    "buoyancy": ("depth",),
    "depth": ("depth", "pressure"),
    "battery": ("voltage", "current"),
    "hull": ("leak", "hull_pressure", "hull_temperature"),
    "vehicle": ("depth", "roll", "pitch"),
}
# Further kinds of alarm share the last lane.
MAX_ALARM_LANES = 6
# The line of a label that never scores this much would lie on the axis.
LEAST_SCORE = 0.02


def packed_figure(history: History, summary: Summary, watched: Watched) -> str:
    """Deflated and in base64: the length of the JSON, the JSON, then the lines' numbers in its order.

    Those are 32 bits each: a line's steps in time in ms, then its values. Their first bytes come first, then
    their second bytes and so on, which deflates far better.
    """
    panels = [*_part_panels(history, watched), *_vibration_panels(history), *_signal_panels(history, watched)]
    panels += _model_panels(history)
    words = [np.empty(0, "<u4")]
    for line in (line for panel in panels for line in panel["lines"]):
        series = line.pop("series")
        line |= {
            "count": len(series.t),
            "resolution": series.resolution_s,
            "gaps": series.gaps.round(3).tolist(),
        }
        steps_ms = np.diff(np.maximum.accumulate(series.t * 1000).round(), prepend=0)
        words += [steps_ms.clip(0, 2**32 - 1).astype("<u4"), series.values.astype("<f4").view("<u4")]
    figure = {
        "from": summary.from_s or 0.0,
        "to": summary.to_s,
        "utc": summary.clock.start_utc_s,
        "alarms": [
            {
                "since": episode.since_s,
                "raised": episode.raised_s,
                "severity": episode.alarm.severity,
                "tags": _alarm_tags(episode.alarm, watched),
                "expected": {
                    f"channel {name}": it
                    for name, it in (episode.alarm.expected or {}).items()
                    if episode.alarm.part not in watched.thrusters
                },
            }
            for episode in summary.alarms
        ],
        "lanes": [*_alarm_lanes(summary), *_state_lanes(history, summary), *_autopilot_lanes(summary)],
        "panels": panels,
    }
    text = msgspec.json.encode(_printable(figure))
    planes = np.concatenate(words).view(np.uint8).reshape(-1, 4).T.tobytes()
    return base64.b64encode(zlib.compress(len(text).to_bytes(4, "little") + text + planes, 4)).decode()


def _printable(item: Any) -> Any:
    if isinstance(item, dict):
        return {printable(key): it if key == "gaps" else _printable(it) for key, it in item.items()}
    if isinstance(item, list):
        return list(map(_printable, item))
    return printable(item) if isinstance(item, str) else item


def _alarm_tags(alarm: Alarm, watched: Watched) -> list[str]:
    """The most telling first. A classifier names no channel, so it gets all that it reads."""
    channels = [*alarm.channels, *(alarm.measured or ()), *PART_CHANNELS.get(alarm.part or "", ())]
    if alarm.part in watched.thrusters:
        channels += [watched.thrusters[alarm.part], "current"]
    thruster = thruster_of(alarm.source)
    tags = [
        f"part {alarm.part}",
        f"vibration {thruster or alarm.part}",
        *(f"channel {name}" for name in channels),
    ]
    tags.append(f"label {alarm.source} {alarm.label}")
    if not (channels or thruster) and alarm.source in watched.cards:
        tags += [f"channel {name}" for name in watched.cards[alarm.source].channels]
    return tags


def _panel(title: str, unit: str, lines: list[Json], **more: object) -> Json:
    return {"title": title, "unit": unit, "lines": lines, **more}


def _line(name: str, series: Series, tag: str = "", **more: object) -> Json:
    return {"name": name, "series": series, "tag": tag, **more}


def _of_kind(history: History, kind: str) -> list[tuple[Key, Series]]:
    return [(key, series) for key, series in history.series.items() if key.kind == kind]


def _part_panels(history: History, watched: Watched) -> Iterator[Json]:
    lines = {
        key.label: _line(part_name(key.label), series, f"part {key.label}")
        for key, series in _of_kind(history, "estimate")
    }
    buoyancy, battery = lines.get("buoyancy"), lines.get("battery")
    if thrusters := [lines[name] for name in watched.thrusters if name in lines]:
        yield _panel(*FIGURES["thrust_share"], thrusters, span=[0, 1.1])
    if buoyancy:
        yield _panel(*FIGURES["buoyancy"], [buoyancy], span=[-0.1, 0.1])
    if battery:
        yield _panel("Battery resistance", "Ω", [battery], span=[0, 0.05])


def _model_panels(history: History) -> Iterator[Json]:
    probabilities = defaultdict(list)
    for key, series in _of_kind(history, "probability"):
        if series.values.max() >= LEAST_SCORE:
            probabilities[key.owner].append(_line(plain(key.label), series, f"label {key.owner} {key.label}"))
    for source, lines in probabilities.items():
        yield _panel(f"{source_name(source)}: the model's scores", "", lines, span=[0, 1])
    # Fixed scales, so that a negligible figure never fills a panel.
    for kind, title, unit in (
        ("risk", "Risk: the expected cost of carrying on", ""),
        ("filled", "Share of each window filled in", "%"),
    ):
        lines = [_line(source_name(key.owner), series) for key, series in _of_kind(history, kind)]
        if any(line["series"].values.any() for line in lines):
            yield _panel(title, unit, lines, span=[0, 1])


def _vibration_panels(history: History) -> Iterator[Json]:
    for kind, title in (("rms", "Vibration, RMS"), ("peak", "Vibration, peak")):
        lines = [
            _line(key.owner, series, f"vibration {key.owner}") for key, series in _of_kind(history, kind)
        ]
        if lines:
            yield _panel(title, "g", lines, span=[0, 0])


def _signal_panels(history: History, watched: Watched) -> Iterator[Json]:
    signals = {key.owner: series for key, series in _of_kind(history, "signal")}
    expected = {key.label: series for key, series in _of_kind(history, "expected")}
    healthy = watched.healthy
    grouped = {name for names in GROUPS.values() for name in names}
    for title, names in [*GROUPS.items(), *((name, (name,)) for name in signals if name not in grouped)]:
        # An unused output reads zero.
        shown = [
            name for name in names if name in signals and (name not in PWMS or signals[name].values.any())
        ]
        lines = [_line(name, signals[name], f"channel {name}", healthy=healthy.get(name)) for name in shown]
        lines += [
            _line(f"{name} expected", expected[name], f"channel {name}", dashed=True)
            for name in shown
            if name in expected
        ]
        if lines:
            yield _panel(title, unit_of(names[0]), lines, signal=True, **AXES.get(names[0], {}))


def _span(start: float, end: float, kind: str, label: str, detail: str = "", **more: object) -> Json:
    return {
        "from": round(start, 3),
        "to": round(end, 3),
        "kind": kind,
        "label": label,
        "detail": detail,
        **more,
    }


def _alarm_lanes(summary: Summary) -> Iterator[Json]:
    lanes: defaultdict[str, list[Json]] = defaultdict(list)
    for index, episode in enumerate(summary.alarms):
        name = episode.headline
        spans = lanes[name if name in lanes or len(lanes) < MAX_ALARM_LANES - 1 else "Other alarms"]
        until_s = summary.to_s if episode.ended_s is None else episode.ended_s
        stages = [episode.stages[0], *(stage for stage in episode.stages[1:] if stage.seconds < until_s)]
        ends = [*(stage.seconds for stage in stages[1:]), until_s]
        for stage, end in zip(stages, ends, strict=True):
            spans.append(
                _span(
                    stage.seconds,
                    end,
                    stage.severity,
                    f"{stage.severity} alarm: {plain(stage.label)}",
                    alarm=index,
                )
            )
    return ({"name": name, "spans": spans[::-1], "alarms": True} for name, spans in lanes.items())


def _state_lanes(history: History, summary: Summary) -> Iterator[Json]:
    def spans(lane: Lane) -> list[Json]:
        ends = [*(span.t for span in lane.spans[1:]), summary.to_s]
        return [_span(span.t, end, *span[1:]) for span, end in zip(lane.spans, ends, strict=True)]

    for source, lane in history.states.items():
        yield {"name": f"Diagnosis: {source_name(source)}", "spans": spans(lane)}
    for name, lane in sorted(history.context.items()):
        yield {"name": name.capitalize(), "spans": spans(lane)}


def _autopilot_lanes(summary: Summary) -> Iterator[Json]:
    entries = summary.autopilot.entries
    modes = [(entry.seconds, entry.mode) for entry in entries if entry.mode is not None]
    if modes:
        spans = [
            _span(start, end, "on", mode)
            for (start, mode), (end, _) in pairwise([*modes, (summary.to_s, "")])
        ]
        yield {"name": "Mode", "spans": spans}
    texts = [
        _span(
            entry.seconds,
            entry.seconds,
            "warning" if entry.is_warning else "unknown",
            entry.text,
            entry.level,
        )
        for entry in entries
        if entry.text is not None
    ]
    if texts:
        yield {"name": "Autopilot's messages", "spans": texts, "moments": True}
