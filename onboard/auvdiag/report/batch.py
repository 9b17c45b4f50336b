"""Replays many missions, here or elsewhere, and brings back what each adds to a report or a season."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from auvdiag.jobs import as_finished
from auvdiag.models.model import builtin_names
from auvdiag.recordings.missions import Mission
from auvdiag.replay.player import Choices, Player
from auvdiag.replay.run import replay
from auvdiag.replay.summary import Summary

# The readings that all the missions of one page share, which come to 20 MB or so.
OVERVIEW_POINTS = 4_000_000


class Wanted(NamedTuple):
    json_lines: bool = False
    html: bool = False
    wear: bool = False


class Outcome(NamedTuple):
    summary: Summary
    # The mission's part of a page. None where it was not wanted, or the recording was unreadable.
    html: str | None
    wear: dict[str, float]


def replay_all(
    missions: Sequence[Mission], choices: Choices, wanted: Wanted, jobs: int = 1, dask: str | None = None
) -> list[Outcome]:
    """In the missions' order. A cluster's workers must see the files under the same paths."""
    if wanted.html:
        # Without the extra, fail before the work and not after it.
        import auvdiag.report.page  # noqa: F401
    missions, choices = _portable(missions, choices, dask)
    points = OVERVIEW_POINTS // len(missions)
    work = [(mission, choices, wanted, points) for mission in missions]
    # JSON lines go to this process's output, one mission after another.
    done = dict(as_finished(_replay_one, work, *((1, None) if wanted.json_lines else (jobs, dask))))
    return [done[index] for index in range(len(work))]


def replay_season(
    missions: Sequence[Mission], choices: Choices, html: bool, jobs: int, dask: str | None
) -> list[Outcome]:
    """In order of date, if all have one."""
    dives = replay_all(missions, choices, Wanted(html=html, wear=True), jobs, dask)
    if all(each.summary.clock.start or each.summary.error for each in dives):
        dives.sort(key=lambda dive: dive.summary.clock.start_utc_s or math.inf)
    return dives


def _portable(
    missions: Sequence[Mission], choices: Choices, dask: str | None
) -> tuple[Sequence[Mission], Choices]:
    """A cluster's workers have folders of their own to work in."""
    if dask:
        missions = [
            mission._replace(paths=tuple(path.absolute() for path in mission.paths)) for mission in missions
        ]
        models = tuple(
            name if name in builtin_names() else str(Path(name).absolute()) for name in choices.models
        )
        choices = structs.replace(choices, models=models)
    return missions, choices


def _replay_one(mission: Mission, choices: Choices, wanted: Wanted, points: int) -> Outcome:
    player = Player(mission, choices)
    if not (wanted.html or wanted.wear):
        return Outcome(replay(player, wanted.json_lines), None, {})
    from auvdiag.report.history import History
    from auvdiag.report.watched import Watched
    from auvdiag.report.wear import WearMeter

    history, meter, html = History(), WearMeter(), None
    summary = replay(player, wanted.json_lines, [history.add] * wanted.html + [meter.add] * wanted.wear)
    if summary.error:
        return Outcome(summary, None, {})
    watched = Watched.of(player.setup)
    if wanted.html:
        from auvdiag.report.page import mission_html

        html = mission_html(summary, history, watched, points)
    return Outcome(summary, html, meter.figures(watched) if wanted.wear else {})
