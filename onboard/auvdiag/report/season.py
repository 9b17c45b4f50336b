"""A season: one vehicle's figures dive by dive, and what has changed for good."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from auvdiag.files import replacing
from auvdiag.replay.summary import Summary, percent
from auvdiag.report.trends import LEAST_DIVES, Trend, find_trend
from auvdiag.report.words import FIGURES, part_name
from auvdiag.tables import table
from auvdiag.text import printable


class Measure(NamedTuple):
    # Of its panel.
    title: str
    unit: str
    # Matches the figures' names. Its group, if any, says whose each is.
    pattern: str
    # The least change worth telling, beyond what re-ballasting or another battery gives. None for a use.
    least: float | None = None
    # What a sentence calls it.
    subject: str = ""


MEASURES = (
    Measure(*FIGURES["thrust_share"], "(.+)_thrust_share", 0.05, "{}'s thrust"),
    Measure(
        "Current for its command, of healthy", "%", "(.+)_current_share", 0.1, "{}'s current for its command"
    ),
    Measure("Trim", "°", "(.+)_trim_deg", 1.5, "{} trim"),
    Measure(*FIGURES["buoyancy"], "(buoyancy)", 0.1, "{}"),
    Measure("Battery resistance", "Ω", "(battery)_ohms", 0.01, "{} resistance"),
    Measure("Loss of the hull's vacuum", "hPa/h", "(hull)_pressure_rise_hpa_per_h", 10, "{} pressure's rise"),
    Measure("Hours run", "h", "(.+)_hours"),
    Measure("Hours under water", "h", "hours_(submerged)"),
    Measure("Energy used", "Wh", "(energy)_wh"),
    Measure("Charge used", "Ah", "(charge)_ah"),
)
COLUMNS = ("dive", "file", "began", "seconds", "verdict", "judged")
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Dive(Struct):
    file: str
    # ISO 8601, in UTC.
    began: str | None
    seconds: float
    verdict: str
    judged: float | None
    figures: dict[str, float]


class Change(Struct):
    figure: str
    kind: str
    # The first dive that shows it, counting from 1.
    dive: int
    before: float
    now: float
    text: str


class Season(Struct):
    dives: list[Dive]
    changes: list[Change]

    @property
    def names(self) -> list[tuple[Measure, str, str]]:
        """Each figure that any dive has, in order: its measure, its name and whose it is."""
        names = sorted(
            {name for dive in self.dives for name in dive.figures},
            key=lambda it: (len(it), it),
        )
        return [
            (measure, name, part_name(found[1]))
            for measure in MEASURES
            for name in names
            if (found := re.fullmatch(measure.pattern, name))
        ]

    @property
    def enough(self) -> bool:
        """Whether any figure that wear would change was measured on enough dives to show it."""
        counts = (
            sum(name in dive.figures for dive in self.dives) for each, name, _ in self.names if each.least
        )
        return max(counts, default=0) >= LEAST_DIVES

    @property
    def caveat(self) -> str:
        if any(measure is MEASURES[0] for measure, _, _ in self.names):
            return ""
        return (
            "Thrust was not measured: that needs commands in the logs, and a model from `auvdiag baseline`."
        )

    @property
    def headline(self) -> str:
        if count := len(self.changes):
            return f"{_spelt(count).capitalize()} lasting change{'s' * (count > 1)}"
        return (
            "No lasting change"
            if self.enough
            else f"No trend can be told from under {LEAST_DIVES} measured dives"
        )


def season_of(dives: Sequence[tuple[Summary, dict[str, float]]]) -> Season:
    season = Season([_dive(summary, figures) for summary, figures in dives], [])
    for measure, name, owner in season.names:
        places = [index for index, dive in enumerate(season.dives) if name in dive.figures]
        values = np.array([season.dives[index].figures[name] for index in places])
        if measure.least and (trend := find_trend(values, measure.least)):
            first = places[trend.first]
            text = _sentence(season, measure, owner, trend, places[trend.first - 1], first)
            season.changes.append(
                Change(name, trend.kind, first + 1, trend.before, round(trend.now, 4), text)
            )
    # Thrusters that are driven alike share the blame for a change in current, so only the greatest is told.
    currents = [each for each in season.changes if each.figure.endswith("_current_share")]
    for change in sorted(currents, key=lambda each: abs(each.now - each.before))[:-1]:
        season.changes.remove(change)
    return season


def season_text(season: Season) -> str:
    rows = [
        (
            number,
            dive.file,
            dive.began,
            f"{dive.seconds:.1f}",
            None if dive.judged is None else percent(dive.judged),
            dive.verdict,
        )
        for number, dive in enumerate(season.dives, 1)
    ]
    lines = [f"{season.headline}.", *(f"  {printable(change.text)}" for change in season.changes)]
    lines += filter(None, [season.caveat])
    return "\n".join([table(("DIVE", "FILE", "BEGAN", "SECONDS", "JUDGED", "VERDICT"), rows), "", *lines])


def season_panels(season: Season) -> dict[str, Any]:
    changed = {change.figure: change.dive for change in season.changes}
    panels: dict[Measure, list[dict[str, Any]]] = {}
    for measure, name, owner in season.names:
        values = [dive.figures.get(name) for dive in season.dives]
        panels.setdefault(measure, []).append({"name": owner, "values": values, "changed": changed.get(name)})
    return {
        "dives": [
            f"Dive {number}: {Path(dive.file).name} {(dive.began or '')[:10]}"
            for number, dive in enumerate(season.dives, 1)
        ],
        "panels": [
            {
                "title": measure.title,
                "unit": measure.unit,
                "lines": lines,
                "span": _span(measure, lines[0]["values"]),
            }
            for measure, lines in panels.items()
        ],
    }


def _span(measure: Measure, values: list[float | None]) -> list[float]:
    """The least that a panel's axis covers, so that mere scatter looks small."""
    first = next(value for value in values if value is not None)
    return [first - measure.least, first + measure.least] if measure.least else [0, 0]


def write_csv(path: Path, season: Season) -> None:
    names = [name for _, name, _ in season.names]
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, [*COLUMNS, *names]))
        for number, dive in enumerate(season.dives, 1):
            facts = [_as_text(dive.file), dive.began, dive.seconds, _as_text(dive.verdict), dive.judged]
            writer.writerow([number, *facts, *map(dive.figures.get, names)])


def is_season_csv(path: Path) -> bool:
    header = ",".join(COLUMNS).encode()
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(header)) == header
    except OSError:
        return False


def _as_text(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _dive(summary: Summary, figures: dict[str, float]) -> Dive:
    start, judged = summary.clock.start, summary.judged
    began = None if start is None else f"{start:%Y-%m-%dT%H:%M:%SZ}"
    name, finding = printable(summary.name, 4096), printable(summary.finding)
    return Dive(name, began, round(summary.seconds, 1), finding, judged and round(judged, 3), figures)


def _sentence(season: Season, measure: Measure, owner: str, trend: Trend, last: int, first: int) -> str:
    """`last` is the place of the last dive before the change, and `first` of the first that shows it."""

    def dive(index: int) -> str:
        began = season.dives[index].began
        return f"dive {index + 1}" + (f" ({began[:10]})" if began else "")

    def amount(value: float) -> str:
        if measure.unit == "%":
            return f"{value:z.0%}"
        return f"{value:z.1f}°" if measure.unit == "°" else f"{value:.3g} {measure.unit}"

    subject, span = measure.subject.format(owner), f"from {amount(trend.before)} to {amount(trend.now)}"
    dives = f"the last {_spelt(len(season.dives) - first)} dives"
    if trend.kind == "step":
        return f"{subject} stepped {span} between {dive(last)} and {dive(first)}, and has stayed there."
    if measure is MEASURES[0] and trend.now < trend.before:
        return f"{owner} has lost {amount(trend.before - trend.now)} of its thrust over {dives}."
    return f"{subject} has drifted {span} over {dives}."


def _spelt(count: int) -> str:
    return NUMBERS[count] if count < len(NUMBERS) else str(count)
