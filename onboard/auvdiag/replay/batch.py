"""Replays missions to summaries, JSON lines and reports. One bad file does not stop the others."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event
from auvdiag.messages import Message, Stamp
from auvdiag.narration import as_json
from auvdiag.recordings.missions import Mission
from auvdiag.replay.player import Choices, Player
from auvdiag.replay.summary import Summary


def replay_all(
    missions: Sequence[Mission], choices: Choices, as_lines: bool, report: Path | None, jobs: int
) -> list[Summary]:
    if report:
        from auvdiag.report import Chart, write_overview, write_report
    if report and len(missions) == 1:
        chart = Chart()
        summary = replay(missions[0], choices, as_lines, chart.add)
        if not summary.error:
            write_report(report, summary, chart)
        return [summary]
    one = partial(replay, choices=choices, as_lines=as_lines)
    if jobs == 1 or as_lines or len(missions) == 1:
        summaries = list(map(one, missions))
    else:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        with ProcessPoolExecutor(min(jobs, len(missions)), get_context("spawn")) as pool:
            summaries = list(pool.map(one, missions))
    if report:
        write_overview(report, summaries)
    return summaries


def replay(
    mission: Mission,
    choices: Choices,
    as_lines: bool,
    observe: Callable[[Event, list[Message]], None] | None = None,
) -> Summary:
    player, summary, stamp = Player(mission, choices), Summary(mission.name), Stamp()
    write = sys.stdout.buffer.write
    try:
        for event, messages in player.play():
            summary.add(event, messages)
            if observe:
                observe(event, messages)
            if as_lines:
                name = str(player.path).encode(errors="replace").decode()
                for topic, body in messages:
                    write(as_json(topic, stamp(body), file=name))
        if not (summary.samples or mission.is_flight):
            raise FileError(player.path, "it holds no samples")
    except AuvdiagError as error:
        summary.error = str(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        summary.error = str(FileError(player.path, error.strerror or str(error)))
    summary.notes += player.notes
    return summary
