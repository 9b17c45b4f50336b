"""From the files and folders that a user names to a baseline."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from auvdiag import recordings
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event, VibPacket
from auvdiag.learn.anomaly.vibration import learn_vibration
from auvdiag.learn.baseline import learn_baseline
from auvdiag.learn.labels import NORMAL, Span, check_onsets, spans
from auvdiag.learn.logs import Log
from auvdiag.learn.spool import Spool
from auvdiag.models.model import Model
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.missions import gather
from auvdiag.text import printable


def learn_files(
    named: Sequence[Path],
    options: ReadOptions,
    name: str,
    kind: str | None = None,
    ignore: Collection[str] = (),
    condition: Callable[[Iterable[Event]], Iterable[Event]] = iter,
    check_kind: Callable[[str], None] = lambda _: None,
    report: bool = True,
) -> Model:
    """Learns from the time that no label calls faulty. Without `kind`, the recordings must all be of one.

    `check_kind` is told the kind before the long work, and may refuse it by raising.
    """
    healthy = _healthy_spans(named)
    identities = {path: recordings.identify(path, options) for path in healthy}
    pure = {found.kind: path for path, found in identities.items() if found.kind != "mission"}
    if kind is None and len(pure) > 1:
        problem = f"it holds vibration, and {pure['navigation']} navigation; choose one with --kind"
        raise FileError(pure["vibration"], problem)
    kind = kind or next(iter(pure), "navigation")
    chosen = [path for path, found in identities.items() if found.kind in (kind, "mission")]
    if not chosen:
        raise FileError(named[0], f"it holds no {kind} data")
    if ignore and kind == "vibration":
        raise AuvdiagError("--ignore is for navigation channels, and these recordings hold vibration")
    check_kind(kind)
    for note in dict.fromkeys(note for path in chosen for note in identities[path].notes):
        logging.getLogger(__name__).warning(printable(note, 2000))
    # On a vehicle, a temporary file would take its room from the recorder. Vibration is too large for memory.
    spool = Spool(in_memory=kind == "navigation")
    namesakes = Counter(path.name for path in chosen)
    logs = [
        Log(path.name if namesakes[path.name] == 1 else str(path), spool.keep(condition(events)), start_at=at)
        for path in chosen
        for at, events in _select(path, healthy[path], options, kind)
    ]
    if kind == "vibration":
        return learn_vibration([log.events for log in logs], name, recordings.in_g(chosen, options))
    profile = options.loaded_profile()
    return learn_baseline(logs, name, ignore, profile.commands if profile else (), report)


def _healthy_spans(named: Sequence[Path]) -> dict[Path, list[Span]]:
    found: dict[Path, tuple[Path, Path | None]] = {}
    for each in named:
        paths = recordings.find(each) if each.is_dir() else [each]
        if not paths:
            raise FileError(each, "the folder holds no recordings")
        # Data that came twice would be held out against itself.
        found |= {path.resolve(): (path, each if each.is_dir() else None) for path in paths}
    roots = dict(found.values())
    # Each of the daemon's files brings its twin.
    paths = [path for mission in gather(list(roots), together=False) for path in mission.paths]
    healthy = {path: [span for span in spans(path, roots[path]) if span.label == NORMAL] for path in paths}
    if not any(healthy.values()):
        raise FileError(named[0], "labels.csv or a folder's name calls all of it faulty; name healthy logs")
    return {path: own for path, own in healthy.items() if own}


def _select(
    path: Path, healthy: list[Span], options: ReadOptions, kind: str
) -> Iterator[tuple[float, Iterator[Event]]]:
    """For each span, the `at` of the recording's start and the events, from one reading of the file."""
    start_at, now_s, starts_s = None, 0.0, [span.from_s for span in healthy]

    def span_of(event: Event) -> Span | None:
        nonlocal start_at, now_s
        start_at = event.at - (options.from_s or 0.0) if start_at is None else start_at
        now_s = event.at - start_at
        span = healthy[bisect_right(starts_s, now_s) - 1]
        return span if span.from_s <= now_s < span.to_s else None

    def is_wanted(event: Event) -> bool:
        if type(event) is VibPacket:
            return kind == "vibration" and event.thruster == options.thruster
        return kind == "navigation"

    for span, events in groupby(recordings.read_warning(path, options), span_of):
        if span:
            yield start_at or 0.0, filter(is_wanted, events)
    if options.to_s is None:
        check_onsets(path, now_s)
