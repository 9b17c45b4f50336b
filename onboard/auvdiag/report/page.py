"""Writes reports as single HTML files that need nothing else, and may fetch nothing else."""

import base64
import functools
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from itertools import takewhile
from pathlib import Path, PurePath

import jinja2

from auvdiag.files import replacing
from auvdiag.replay.printing import extent
from auvdiag.replay.summary import TONES, Summary, percent, plain
from auvdiag.report import words
from auvdiag.report.history import PAGE_POINTS, History
from auvdiag.report.panels import packed_figure
from auvdiag.report.season import Season, season_panels
from auvdiag.report.spectrum import spectra
from auvdiag.report.vehicle import parts_of
from auvdiag.report.watched import Watched
from auvdiag.text import printable

SCRIPTS = ("plot.js", "timeline.js", "mission.js", "overview.js")


def mission_html(summary: Summary, history: History, watched: Watched, points: int) -> str:
    """A mission's part of a page, with at most about `points` readings."""
    history.flush()
    history.thin(min(points, PAGE_POINTS))
    return _render(
        "mission.html",
        summary=summary,
        watched=watched,
        parts=parts_of(history, summary, watched),
        spectra=spectra(history, summary, watched),
        figure=packed_figure(history, summary, watched),
        thinned_s=max((series.resolution_s for series in history.series.values()), default=0.0),
    )


def write_mission(path: Path, summary: Summary, mission: str) -> None:
    _write(path, "page.html", title=f"{summary.verdict} · {summary.name}", mission=mission)


def write_overview(
    path: Path, summaries: Sequence[Summary], missions: Sequence[str | None], season: Season | None = None
) -> None:
    """One file holds every mission's page, and the scripts once. A mission that was unreadable has None."""
    findings = Counter((TONES.index(summary.tone), summary.finding) for summary in summaries)
    folders = [PurePath(summary.name).parent.parts for summary in summaries]
    # Of the folders that all lie in, only the innermost is shown.
    shared = max(0, len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False)))) - 1)
    _write(
        path,
        "season.html" if season else "overview.html",
        title=f"A season of {len(summaries)} dives" if season else f"{len(summaries)} recordings",
        summaries=summaries,
        folders=[str(PurePath(*parts[shared:])) for parts in folders],
        missions=missions,
        alarmed=sum(bool(summary.episodes) for summary in summaries),
        unreadable=sum(bool(summary.error) for summary in summaries),
        findings=sorted(findings.items(), key=lambda item: (item[0][0], -item[1])),
        season=season,
        panels=season and season_panels(season),
    )


def _write(path: Path, template: str, **context: object) -> None:
    library = f"/*\n{_text('vendor', 'uPlot.LICENSE')}*/\n{_text('vendor', 'uPlot.iife.min.js')}"
    scripts = [library, *(_text("templates", name) for name in SCRIPTS)]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    style = _text("vendor", "uPlot.min.css") + _text("templates", "style.css")
    page = _render(template, scripts=scripts, hashes=hashes, style=style, **context)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _text(folder: str, name: str) -> str:
    return (files("auvdiag.report") / folder / name).read_text(encoding="utf-8")


def _render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(**context)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("auvdiag.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        # Markup, the subclass of str that marks our own scripts and HTML as safe, passes untouched.
        finalize=lambda value: printable(value, 2000) if type(value) is str else value,
    )
    environment.filters |= {"percent": percent, "plain": plain, "extent": extent, "path": PurePath}
    environment.globals |= {"words": words, "TONES": TONES}
    return environment
