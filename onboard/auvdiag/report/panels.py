"""Arranges a chart as the panels that the page's script draws."""

import base64
from collections import defaultdict
from typing import Any

from auvdiag.channels import CHANNELS, PWMS, describe
from auvdiag.report.chart import Chart, Key
from auvdiag.report.series import Doubles, Lane, Series
from auvdiag.text import printable

Json = dict[str, Any]

# Channels that share a panel, in the page's order. Any other gets a panel of its own.
GROUPS = {
    "Depth": ("depth",),
    "Roll and pitch": ("roll", "pitch"),
    "Acceleration": ("accel_x", "accel_y", "accel_z"),
    "Turn rates": ("roll_rate", "pitch_rate", "yaw_rate"),
    "Thruster commands": PWMS,
    "Heading": ("yaw",),
    "Pressure": ("pressure",),
    "Voltage": ("voltage",),
    "Current": ("current",),
    "Armed": ("armed",),
}
UNITS = {"m/s2": "m/s²", "us": "µs"}


def arrange(chart: Chart, seconds: float) -> Json:
    chart.flush()
    lanes = [_lane(f"{source} alarm", lane, seconds) for source, lane in chart.alarms.items()]
    lanes += [_lane(source, lane, seconds) for source, lane in chart.states.items()]
    return {
        "seconds": seconds,
        "lanes": lanes,
        "panels": [*_diagnosis_panels(chart), *_vibration_panels(chart), *_signal_panels(chart)],
    }


def _diagnosis_panels(chart: Chart) -> list[Json]:
    probabilities: defaultdict[str, dict[str, Series]] = defaultdict(dict)
    for key, series in _of_kind(chart, "probability").items():
        probabilities[key.owner][key.label] = series
    panels = [_panel("probability", f"Probability, {name}", each) for name, each in probabilities.items()]
    if risks := _by_owner(chart, "risk"):
        panels.append(_panel("risk", "Risk: the expected cost of carrying on", risks))
    if _of_kind(chart, "signal"):
        filled = _by_owner(chart, "filled")
        title = "Gaps in the readings" + (", and the share of each window filled in" if filled else "")
        panels.append(_panel("filled", title, filled))
    return panels


def _vibration_panels(chart: Chart) -> list[Json]:
    levels = {"RMS": _by_owner(chart, "rms"), "peak": _by_owner(chart, "peak")}
    return [_panel("vibration", f"Vibration, {name} (g)", each) for name, each in levels.items() if each]


def _signal_panels(chart: Chart) -> list[Json]:
    signals, panels = _by_owner(chart, "signal"), []
    others = [(name, (name,)) for name in signals if name not in CHANNELS]
    for title, names in [*GROUPS.items(), *others]:
        if present := {name: signals[name] for name in names if name in signals}:
            unit = describe(names[0]).unit
            title += f" ({UNITS.get(unit, unit)})" if unit else ""
            panels.append({**_panel("signal", title, present), "downward": names == ("depth",)})
    return panels


def _of_kind(chart: Chart, kind: str) -> dict[Key, Series]:
    return {key: series for key, series in chart.series.items() if key.kind == kind}


def _by_owner(chart: Chart, kind: str) -> dict[str, Series]:
    return {key.owner: series for key, series in _of_kind(chart, kind).items()}


def _panel(kind: str, title: str, series: dict[str, Series]) -> Json:
    lines = [
        {
            "name": printable(name),
            "resolution": each.resolution_s,
            **{column: _packed(getattr(each, column)) for column in ("t", "low", "high", "gap")},
        }
        for name, each in series.items()
    ]
    return {"kind": kind, "title": printable(title), "lines": lines}


def _lane(name: str, lane: Lane, seconds: float) -> Json:
    ends = [*(spell.t for spell in lane.spells[1:]), seconds]
    spells = [
        {"from": t, "to": end, "kind": kind, "label": printable(label), "detail": printable(detail)}
        for (t, kind, label, detail), end in zip(lane.spells, ends, strict=True)
        if kind != "clear"
    ]
    return {"name": printable(name), "spells": spells}


def _packed(numbers: Doubles) -> str:
    return base64.b64encode(numbers.astype("<f4").tobytes()).decode()
