"""A labelled folder in memory: a folder per label, or any layout with a labels.csv."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import NavSample, VibPacket
from auvdiag.learn.labels import IGNORE, NORMAL, Span, check_onsets, has_table, spans
from auvdiag.recordings import ReadOptions, manifest
from auvdiag_training import haizhe
from auvdiag_training.costs import Costs, cost_matrix, read_costs
from auvdiag_training.progress import progress

# Recordings are held packed: this is 3.6 hours of three 16-bit axes at 12.8 kHz.
MAX_BYTES = 1_000_000_000


class Recording(Struct, frozen=True, kw_only=True):
    # Its path inside the data folder.
    name: str
    # In receive time. They do not overlap, and time in none of them is neither learnt nor scored.
    spans: tuple[Span, ...]
    # Its cells in manifest.csv and labels.csv, by lower-case title.
    cells: dict[str, str] = {}
    # True in the test half of an official split, which is never trained on.
    test: bool = False
    # Its samples as msgpack, which is small, and quick to hash and to send to a worker.
    packed: bytes = b""

    @property
    def labels(self) -> list[str]:
        return sorted({span.label for span in self.spans})

    def samples(self) -> list[NavSample]:
        return msgspec.msgpack.decode(self.packed, type=list[NavSample])

    def packets(self) -> list[VibPacket]:
        return msgspec.msgpack.decode(self.packed, type=list[VibPacket])

    def keeping(self, labels: tuple[str, ...]) -> "Recording":
        return structs.replace(self, spans=tuple(span for span in self.spans if span.label in labels))


class Dataset(Struct, frozen=True, kw_only=True):
    name: str
    # "navigation" or "vibration".
    kind: str
    # The healthy label comes first.
    labels: tuple[str, ...]
    recordings: tuple[Recording, ...]
    # Those that were stated, by true label and then by diagnosed one.
    stated_costs: dict[str, dict[str, float]] = {}
    credit: str = ""
    in_g: bool = True
    # Channels that the profile calls commands.
    commands: tuple[str, ...] = ()

    @property
    def costs(self) -> Costs:
        return cost_matrix(self.labels, self.stated_costs)

    def origin(self) -> dict[str, Any]:
        """What a model's card says of its data. It names no path of the machine that trained it."""
        counts = Counter(label for recording in self.recordings for label in recording.labels)
        return {"data": self.name, "recordings": dict(counts), "credit": self.credit}

    def without(self, held: tuple[Recording, ...] = ()) -> "Dataset":
        """What may be trained on, with those recordings held out."""
        names = {recording.name for recording in held}
        rest = (each for each in self.recordings if not each.test and each.name not in names)
        return structs.replace(self, recordings=tuple(rest))


def load_dataset(
    folder: Path,
    options: ReadOptions,
    *,
    only: tuple[str, ...] = (),
    costs: Path | None = None,
    credit: str = "",
    training: bool = True,
) -> Dataset:
    """`only` picks labels. Unless `training`, any one label is enough."""
    listed = dict(_list(folder))
    named = {label for recording in listed.values() for label in recording.labels}
    if not named:
        raise FileError(
            folder, "needs a labels.csv, or a folder of recordings for each label, such as normal/"
        )
    is_haizhe = haizhe.owns(named)
    names = haizhe.LABELS if is_haizhe else {}

    def label_of(name: str) -> str:
        return NORMAL if name.lower() == NORMAL else names.get(name, name)

    every = tuple(sorted(set(map(label_of, named)), key=lambda label: (label != NORMAL, label)))
    if missing := set(map(label_of, only)) - set(every):
        raise FileError(folder, f"has no label {min(missing)!r}; its labels are {', '.join(every)}")
    labels = tuple(label for label in every if not only or label in map(label_of, only))
    chosen = {}
    for path, recording in listed.items():
        renamed = tuple(structs.replace(span, label=label_of(span.label)) for span in recording.spans)
        if (kept := structs.replace(recording, spans=renamed).keeping(labels)).spans:
            chosen[path] = kept
    if training:
        _check_trainable(folder, labels, list(chosen.values()))
    # The paper's costs hold for the simulator's faults too, which bear the same names.
    stated = {label: {NORMAL: cost} for label, cost in haizhe.MISS_COSTS.items()}
    for label, row in read_costs(costs, every).items() if costs else ():
        stated[label] = stated.get(label, {}) | row
    kind, profile = _kind(list(chosen), options), options.loaded_profile()
    return Dataset(
        name=folder.resolve().name,
        kind=kind,
        labels=labels,
        recordings=tuple(_read(chosen, kind, options)),
        stated_costs=stated,
        credit=credit or (haizhe.CREDIT if is_haizhe else ""),
        in_g=kind != "vibration" or recordings.in_g(chosen, options),
        commands=tuple(profile.commands) if profile else (),
    )


def _list(folder: Path) -> Iterator[tuple[Path, Recording]]:
    is_split = (folder / "train").is_dir() and (folder / "test").is_dir()
    for root in (folder / "train", folder / "test") if is_split else (folder,):
        is_tabled = has_table(root)
        for path in recordings.find(root):
            if is_tabled:
                found = spans(path, root)
            elif path.parent != root:
                found = [Span(0.0, math.inf, path.relative_to(root).parts[0])]
            else:
                continue
            cells = manifest.row_for(path) or {}
            for span in found:
                cells = {title: cell for title, cell in span.cells.items() if cell} | cells
            name, is_test = path.relative_to(folder).as_posix(), root != folder and root.name == "test"
            yield path, Recording(name=name, spans=_unmixed(found), cells=cells, test=is_test)


def _unmixed(found: list[Span]) -> tuple[Span, ...]:
    """A classifier gives one label, so time with two different faults is left out."""
    changes = defaultdict[float, Counter[str]](Counter)
    for span in found:
        changes[span.from_s][span.label] += 1
        changes[span.to_s][span.label] -= 1
    pieces: list[Span] = []
    standing = Counter[str]()
    for from_s, to_s in pairwise(sorted(changes)):
        standing += changes[from_s]
        label, *others = standing or [IGNORE]
        if pieces and not others and (pieces[-1].label, pieces[-1].to_s) == (label, from_s):
            from_s = pieces.pop().from_s
        if not others and label != IGNORE:
            pieces.append(Span(from_s, to_s, label))
    return tuple(pieces)


def _check_trainable(folder: Path, labels: tuple[str, ...], chosen: list[Recording]) -> None:
    if NORMAL not in labels:
        raise FileError(folder, f"the labels ({', '.join(labels)}) need a healthy one, named 'normal'")
    if len(labels) < 2:
        raise FileError(folder, "holds only healthy recordings; `auvdiag baseline` learns from those alone")
    if untrained := set(labels) - {label for each in chosen if not each.test for label in each.labels}:
        raise FileError(folder, f"label {min(untrained)!r} is in test/ but not in train/")


def _kind(paths: list[Path], options: ReadOptions) -> str:
    kinds = {recordings.identify(path, options).kind: path for path in paths}
    if {"navigation", "vibration"} <= kinds.keys():
        problem = f"holds vibration, but {kinds['navigation']} holds navigation; a model reads one"
        raise FileError(kinds["vibration"], problem)
    return "vibration" if "vibration" in kinds else "navigation"


def _read(listed: dict[Path, Recording], kind: str, options: ReadOptions) -> Iterator[Recording]:
    room = MAX_BYTES
    with progress("Reading", len(listed)) as advance:
        for path, recording in listed.items():
            samples = []
            for each in recordings.samples(path, options):
                if type(each) is NavSample if kind == "navigation" else _is_of(each, options.thruster):
                    samples.append(msgspec.Raw(msgspec.msgpack.encode(each)))
                    room -= len(samples[-1])
                if room < 0:
                    raise FileError(path, f"the data passes {MAX_BYTES:,} bytes here; shorten it with --to")
            if not samples:
                raise FileError(path, f"holds no {kind} data")
            # Labels count from the start of the file, whatever part of it was selected.
            start = next(recordings.read(path, structs.replace(options, from_s=None, to_s=None))).at
            if options.to_s is None:
                check_onsets(path, each.at - start)
            timed = tuple(Span(start + it.from_s, start + it.to_s, it.label) for it in recording.spans)
            yield structs.replace(recording, spans=timed, packed=msgspec.msgpack.encode(samples))
            advance()


def _is_of(sample: NavSample | VibPacket, thruster: str) -> bool:
    return isinstance(sample, VibPacket) and sample.thruster == thruster
