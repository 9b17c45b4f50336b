"""Writes reports as single HTML files that need nothing else, and may fetch nothing else."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from auvdiag.replay.summary import Summary
from auvdiag.report.chart import Chart
from auvdiag.report.panels import arrange
from auvdiag.text import printable


def write_report(path: Path, summary: Summary, chart: Chart) -> None:
    figure = arrange(chart, summary.seconds)
    merged_s = max((series.resolution_s for series in chart.series.values()), default=0.0)
    spells = (spell for lane in chart.alarms.values() for spell in lane.spells)
    worst = min((spell for spell in spells if (spell.label, spell.kind) == summary.worst), default=None)
    scripts = [get_plotlyjs(), _script("timeline.js")]
    _write(path, "mission.html", scripts, summary=summary, figure=figure, merged_s=merged_s, worst=worst)


def write_overview(path: Path, summaries: Sequence[Summary]) -> None:
    verdicts = Counter((_tone(summary), summary.verdict) for summary in summaries)
    _write(path, "overview.html", [_script("sorting.js")], summaries=summaries, verdicts=verdicts)


def _tone(summary: Summary) -> str:
    """The verdict's colour. Green needs a model that has diagnosed the vehicle."""
    if summary.error:
        return "unreadable"
    if summary.worst:
        return summary.worst[1]
    return "ok" if summary.verdict == "no alarm" else "unknown"


def _script(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _write(path: Path, template: str, scripts: list[str], **context: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        # Markup, the subclass of str that marks our own scripts as safe, passes untouched.
        finalize=lambda value: printable(value, 2000) if type(value) is str else value,
    )
    environment.filters["tone"] = _tone
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    page = environment.get_template(template).render(scripts=scripts, hashes=hashes, **context)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
