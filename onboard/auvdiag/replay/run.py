"""Replays a mission to a summary and to JSON lines. A bad file spoils only its own summary."""

import sys
from collections.abc import Callable

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event
from auvdiag.messages import Message, Stamp
from auvdiag.narration import as_json
from auvdiag.recordings.missions import Mission
from auvdiag.replay.player import Choices, Player
from auvdiag.replay.summary import Summary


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
