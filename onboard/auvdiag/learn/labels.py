"""What was wrong in a recording, and when: from `labels.csv`, and from folders named for a fault."""

import math
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from auvdiag.decode.header import key
from auvdiag.errors import FileError
from auvdiag.learn.label_table import IGNORE, KNOWN_FAULTS, NORMAL, OUR_LABELS, Span, rows_for
from auvdiag.recordings.side_tables import LABELS as NAME
from auvdiag.recordings.side_tables import entries, read_table, table_in

__all__ = [
    "IGNORE",
    "KNOWN_FAULTS",
    "NAME",
    "NORMAL",
    "Span",
    "check_onsets",
    "folder_label",
    "has_table",
    "refuse_late",
    "spans",
]

_SPREADSHEET = re.compile(r"labels?\.(xlsx?|ods|numbers)", re.IGNORECASE)


def spans(path: Path, root: Path | None = None) -> list[Span]:
    """All of a recording's time, by onset. Faults may overlap each other, and nothing else overlaps.

    `root` is the folder that the user named. Below it, any folder beside one called `normal` names a fault.
    """
    path = Path(os.path.abspath(path))
    _refuse_misnamed(path, Path(os.path.abspath(root)) if root else path.parent)
    rows = _listing(path)[1]
    ignored = [row for row in rows if row.label == IGNORE]
    taken = _Time(ignored)
    faults = [piece for row in rows if row.is_fault for piece in taken.outside(row)]
    label = folder_label(path, root)
    # Rows that give the folder's own fault say when it was there.
    rest = Span(0.0, math.inf, NORMAL if any(row.label == label for row in rows) else label)
    stated = [] if rest.label == NORMAL else [row for row in rows if row.label == NORMAL]
    found, taken = ignored + faults, _Time(ignored + faults)
    for row in (*stated, rest):
        found += taken.outside(row)
        taken.add(row)
    return sorted(found, key=lambda span: span.from_s)


def check_onsets(path: Path, length_s: float) -> None:
    """Of the rows that the recording's table has for it."""
    refuse_late(*_listing(Path(os.path.abspath(path))), path.name, length_s)


def refuse_late(table: object, rows: Iterable[Span], name: str, length_s: float) -> None:
    """Raises FileError for a fault that begins after the recording's end, and so would be lost."""
    for row in rows:
        if row.is_fault and row.from_s > length_s:
            raise FileError(
                table,
                f"{row.label} begins at {row.from_s:g} s, but {name} ends after {length_s:.1f} s; "
                "times count in seconds from the recording's start",
            )


def folder_label(path: Path, root: Path | None = None) -> str:
    """The fault that the nearest such folder above a recording is named for, or `normal`."""
    path = Path(os.path.abspath(path))
    top = Path(os.path.abspath(root)) if root else path.parent
    for folder in path.parents:
        if (ours := OUR_LABELS.get(key(folder.name), IGNORE)) != IGNORE:
            return ours
        if folder == top or not folder.is_relative_to(top):
            break
        if any(it.name.lower() == NORMAL and it.is_dir() for it in entries(folder.parent, NORMAL)):
            return folder.name
    return NORMAL


def has_table(folder: Path) -> bool:
    """Whether a labels.csv lies in, above or below a folder."""
    folder = Path(os.path.abspath(folder))
    if any(table_in(each, NAME) for each in (folder, *folder.parents)):
        return True
    _refuse_misnamed(folder / NAME, folder)
    return any(path.name.lower() == NAME for path in folder.rglob("*"))


class _Time:
    """The union of spans, as the edges of its stretches in order."""

    def __init__(self, covered: Iterable[Span]) -> None:
        self._edges: list[float] = []
        for span in covered:
            self.add(span)

    def add(self, span: Span) -> None:
        first, last = bisect_left(self._edges, span.from_s), bisect_right(self._edges, span.to_s)
        # An odd count of edges before a time puts that time within a stretch.
        self._edges[first:last] = [span.from_s][first % 2 :] + [span.to_s][last % 2 :]

    def outside(self, span: Span) -> list[Span]:
        first, last = bisect_right(self._edges, span.from_s), bisect_left(self._edges, span.to_s)
        edges = [span.from_s, *self._edges[first:last], span.to_s][first % 2 :]
        return [replace(span, from_s=a, to_s=b) for a, b in zip(edges[::2], edges[1::2], strict=False)]


def _listing(path: Path) -> tuple[Path | None, list[Span]]:
    """The nearest table that lists the file, by its path from there or by its bare name, and its rows."""
    for folder in path.parents:
        if (table := table_in(folder, NAME)) and (rows := rows_for(table, path)):
            return table, rows
    return None, []


def _refuse_misnamed(path: Path, top: Path) -> None:
    """Looks from the recording's folder up to the one above `top`, for labels that would not be read."""
    if any(table_in(folder, NAME) for folder in path.parents):
        return
    for folder in path.parents:
        if folder.is_relative_to(top.parent):
            for misnamed in filter(_holds_labels, entries(folder, "label")):
                raise FileError(misnamed, f"labels are read only from {NAME}; save it as that")


def _holds_labels(path: Path) -> bool:
    if re.fullmatch(r"labels?(\W.*)?\.(csv|tsv|txt)", path.name, re.IGNORECASE):
        with suppress(FileError, OSError):
            return "label" in map(key, read_table(path).titles)
    return bool(_SPREADSHEET.fullmatch(path.name))
