"""Lists a labelled folder: DATA/LABEL/recording, or DATA/train/LABEL/ and DATA/test/LABEL/."""

from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.recordings import ReadOptions
from auvdiag_training import haizhe
from auvdiag_training.costs import Costs, cost_matrix, read_costs

NORMAL = "normal"


class Entry(Struct, frozen=True):
    path: Path
    # Its place in `Dataset.labels`.
    label: int
    # True in the test half of an official split, which is never trained on.
    test: bool = False


class Dataset(Struct, frozen=True, kw_only=True):
    folder: Path
    # "navigation" or "vibration".
    kind: str
    # The healthy label comes first.
    labels: tuple[str, ...]
    entries: tuple[Entry, ...]
    costs: Costs
    credit: str
    options: ReadOptions

    @property
    def has_split(self) -> bool:
        return any(entry.test for entry in self.entries)

    def origin(self) -> dict[str, Any]:
        """What a model's card says of its data. It names no path of the machine that trained it."""
        counts = Counter(self.labels[entry.label] for entry in self.entries if not entry.test)
        return {"data": self.folder.resolve().name, "recordings": dict(counts), "credit": self.credit}


def list_dataset(
    folder: Path,
    options: ReadOptions,
    *,
    only: tuple[str, ...] = (),
    costs: Path | None = None,
    credit: str = "",
    training: bool = True,
) -> Dataset:
    """`only` picks labels. Unless `training`, any one label is enough."""
    halves = {name: folder / name for name in ("train", "test")}
    if not all(half.is_dir() for half in halves.values()):
        halves = {"train": folder}
    found = [
        (child, half == "test", recordings.find(child))
        for half, root in halves.items()
        for child in sorted(root.iterdir())
        if child.is_dir() and not child.name.startswith(".")
    ]
    found = [item for item in found if item[2]]
    if not found:
        raise FileError(folder, "needs a folder of recordings for each label, such as normal/ and leak/")
    is_haizhe = haizhe.owns({child.name for child, _, _ in found})
    names = haizhe.LABELS if is_haizhe else {}
    named = [(_label(names.get(child.name, child.name)), test, paths) for child, test, paths in found]
    every = _ordered({label for label, _, _ in named})
    labels = _chosen(folder, every, {_label(names.get(name, name)) for name in only})
    if training:
        _check_trainable(folder, labels, {label for label, test, _ in named if not test})
    entries = tuple(
        Entry(path, labels.index(label), test)
        for label, test, paths in named
        if label in labels
        for path in paths
    )
    # The paper's costs hold for the simulator's faults too, which bear the same names.
    stated = {(label, NORMAL): cost for label, cost in haizhe.MISS_COSTS.items()}
    if costs:
        stated |= read_costs(costs, every)
    return Dataset(
        folder=folder,
        kind=_kind(entries, options),
        labels=labels,
        entries=entries,
        costs=cost_matrix(labels, stated),
        credit=credit or (haizhe.CREDIT if is_haizhe else ""),
        options=options,
    )


def _label(name: str) -> str:
    return NORMAL if name.lower() == NORMAL else name


def _ordered(labels: set[str]) -> tuple[str, ...]:
    return tuple(sorted(labels, key=lambda label: (label != NORMAL, label)))


def _chosen(folder: Path, labels: tuple[str, ...], only: set[str]) -> tuple[str, ...]:
    if missing := only - set(labels):
        raise FileError(folder, f"has no label {min(missing)!r}; its labels are {', '.join(labels)}")
    return _ordered(only) or labels


def _check_trainable(folder: Path, labels: tuple[str, ...], trainable: set[str]) -> None:
    if NORMAL not in labels:
        raise FileError(folder, f"the labels ({', '.join(labels)}) need a healthy one, named 'normal'")
    if len(labels) < 2:
        raise FileError(folder, "holds only healthy recordings; `auvdiag baseline` learns from those alone")
    if untrained := set(labels) - trainable:
        raise FileError(folder, f"label {min(untrained)!r} is in test/ but not in train/")


def _kind(entries: tuple[Entry, ...], options: ReadOptions) -> str:
    paths = {recordings.identify(entry.path, options).kind: entry.path for entry in entries}
    if {"navigation", "vibration"} <= paths.keys():
        raise FileError(
            paths["vibration"],
            f"holds vibration, but {paths['navigation']} holds navigation; a model reads one",
        )
    return "vibration" if "vibration" in paths else "navigation"
