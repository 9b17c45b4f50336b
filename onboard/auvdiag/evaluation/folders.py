"""From a folder of recordings to the trials that score it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.evaluation.conditions import Condition
from auvdiag.evaluation.folds import Learner, dives_of, leave_out
from auvdiag.evaluation.trials import Trial
from auvdiag.events import Event, VibPacket
from auvdiag.learn.baseline import learn_baseline
from auvdiag.learn.labels import spans
from auvdiag.learn.logs import Log
from auvdiag.learn.sources import learn_files
from auvdiag.models.model import Model, load_model
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.missions import gather

# The subfolder that holds the logs to learn from, which are never scored.
LEARN = "learn"


class Recording(Struct, frozen=True):
    """A file's events, read anew each time, so that only its name travels to another process."""

    path: Path
    options: ReadOptions

    def __iter__(self) -> Iterator[Event]:
        return (event for event in recordings.read(self.path, self.options) if type(event) is not VibPacket)


def open_log(path: Path, root: Path, options: ReadOptions) -> Log:
    events, from_s = Recording(path, options), options.from_s or 0.0
    start_at = next((event.at for event in recordings.read(path, options)), 0.0) - from_s
    name = path.relative_to(root).as_posix()
    return Log(name, events, spans(path, root), (), start_at, from_s, options.to_s or math.inf)


def open_logs(folder: Path, options: ReadOptions) -> list[Log]:
    """Those to be scored."""
    found = [path for path in recordings.find(folder) if not path.is_relative_to(folder / LEARN)]
    paths = [path for mission in gather(found, together=False) for path in mission.paths]
    paths = [path for path in paths if recordings.identify(path, options).kind != "vibration"]
    if not paths:
        raise FileError(folder, f"it holds no navigation recordings to score, outside {LEARN}/")
    return [open_log(path, folder, options) for path in paths]


def learner_for(options: ReadOptions) -> Learner:
    """What `auvdiag baseline` learns by default."""
    profile = options.loaded_profile()
    return partial(learn_baseline, declared_commands=profile.commands if profile else (), report=False)


def trials_for(
    folder: Path,
    logs: Sequence[Log],
    options: ReadOptions,
    model: str | None = None,
    slip: float | None = None,
) -> list[Trial]:
    """Of the model named, or else of one learnt from `learn/`, or else of one for each dive left out."""
    if model:
        return [Trial(partial(_given, load_model(model).graph), dives_of(logs), slip)]
    if (folder / LEARN).is_dir():
        return [Trial(partial(_learnt, folder / LEARN, options), dives_of(logs), slip)]
    return [Trial.of(fold, learner_for(options), slip) for fold in leave_out(logs)]


def _given(graph: bytes, _: Condition) -> Model:
    return Model(graph)


def _learnt(folder: Path, options: ReadOptions, condition: Condition) -> Model:
    return learn_files([folder], options, "baseline", condition=condition, report=False)
