"""What was wrong in a recording, and when: from `labels.csv`, and from folders named for a fault."""

import math
import os
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from auvdiag.decode.cells import Numbers
from auvdiag.errors import FileError
from auvdiag.recordings import manifest

NAME = "labels.csv"
NORMAL, IGNORE = "normal", "ignore"
# A folder of one of these names holds that fault, whatever lies beside it.
KNOWN_FAULTS = frozenset(
    "no_thrust weak_thrust fouled reversed no_power stuck added_weight lost_weight depth_sensor_bias "  # noqa: SIM905
    "high_resistance low_battery leak overheating capsized sinking disarmed_at_depth".split()
)


class Span(Struct, frozen=True):
    """Seconds from the recording's start, up to but not including `to_s`."""

    from_s: float
    to_s: float
    label: str
    part: str | None = None
    # The fault's size, where a column of that name gives it: for a thruster, the share of thrust left.
    size: float | None = None
    # Every cell of its row, by lower-case title.
    cells: dict[str, str] = {}

    @property
    def is_fault(self) -> bool:
        return self.label not in (NORMAL, IGNORE)


def spans(path: Path, root: Path | None = None) -> list[Span]:
    """All of a recording's time, by onset. Faults may overlap each other, and nothing else overlaps.

    `root` is the folder that the user named. Below it, any folder beside one called `normal` names a fault.
    """
    rows = _rows_for(Path(os.path.abspath(path)))
    ignored = [row for row in rows if row.label == IGNORE]
    faults = [piece for row in rows if row.is_fault for piece in _without(row, ignored)]
    label = folder_label(path, root)
    # Rows that give the folder's own fault say when it was there.
    rest = Span(0.0, math.inf, NORMAL if any(row.label == label for row in rows) else label)
    stated = [] if rest.label == NORMAL else [row for row in rows if row.label == NORMAL]
    healthy = [
        piece for at, row in enumerate(stated) for piece in _without(row, ignored + faults + stated[:at])
    ]
    found = ignored + faults + healthy + _without(rest, ignored + faults + healthy)
    return sorted(found, key=lambda span: span.from_s)


def folder_label(path: Path, root: Path | None = None) -> str:
    """The fault that the nearest such folder above a recording is named for, or `normal`."""
    path = Path(os.path.abspath(path))
    top = Path(os.path.abspath(root)) if root else path.parent
    for folder in path.parents:
        if folder.name.lower() == NORMAL:
            break
        below = folder != top and folder.is_relative_to(top)
        if folder.name in KNOWN_FAULTS or (below and _holds_normal(folder.parent)):
            return folder.name
        if not below:
            break
    return NORMAL


def has_table(folder: Path) -> bool:
    """Whether a labels.csv lies in, above or below a folder."""
    folder = Path(os.path.abspath(folder))
    return any((each / NAME).is_file() for each in folder.parents) or any(folder.rglob(NAME))


def _holds_normal(folder: Path) -> bool:
    return any(child.name.lower() == NORMAL and child.is_dir() for child in folder.iterdir())


def _without(span: Span, holes: list[Span]) -> list[Span]:
    pieces, start_s = [], span.from_s
    for hole in sorted(holes, key=lambda hole: hole.from_s):
        pieces.append((start_s, min(hole.from_s, span.to_s)))
        start_s = max(start_s, hole.to_s)
    pieces.append((start_s, span.to_s))
    return [replace(span, from_s=begin, to_s=end) for begin, end in pieces if begin < end]


def _rows_for(path: Path) -> list[Span]:
    """From the nearest table that lists the file, by its path from there or by its bare name."""
    for folder in path.parents:
        table = folder / NAME
        if table.is_file():
            status = table.stat()
            rows = _load(table, (status.st_mtime_ns, status.st_size))
            if found := rows.get(path.relative_to(folder).as_posix()):
                return found
    return []


@lru_cache(maxsize=8)
def _load(table: Path, _version: tuple[int, int]) -> dict[str, list[Span]]:
    rows: dict[str, list[Span]] = {}
    lines, numbers = list(manifest.read_rows(table)), Numbers()
    numbers.learn(row.get(column, "") for _, row in lines for column in ("from_s", "to_s", "size"))
    for line, row in lines:
        if any(row.values()):
            try:
                rows.setdefault(_locate(table.parent, row["file"]), []).append(_span(row, numbers))
            except ValueError as error:
                raise FileError(table, f"line {line}: {error}") from None
    return rows


def _locate(folder: Path, cell: str) -> str:
    """A misspelt name must not pass, since the recording that it meant would be learnt as healthy."""
    name = Path(cell.replace("\\", "/"))
    if (folder / name).is_file():
        return Path(os.path.relpath(folder / name, folder)).as_posix()
    found = [path for path in folder.rglob("*") if path.name == cell]
    if len(found) != 1:
        raise ValueError(f"{cell!r} is the name of {'several files' if found else 'no file'} in its folder")
    return found[0].relative_to(folder).as_posix()


def _span(row: dict[str, str], numbers: Numbers) -> Span:
    label = row.get("label", "")
    if not label:
        raise ValueError("it has no label")
    times = []
    for column, default in (("from_s", 0.0), ("to_s", math.inf)):
        seconds = _number(row[column], numbers) if row.get(column) else default
        if seconds is None or seconds < 0:
            raise ValueError(f"{column}, {row[column]!r}, is not a number of seconds")
        times.append(seconds)
    if times[0] >= times[1]:
        raise ValueError("to_s must be later than from_s")
    label = label.lower() if label.lower() in (NORMAL, IGNORE, *KNOWN_FAULTS) else label
    return Span(
        times[0], times[1], label, row.get("part") or None, _number(row.get("size", ""), numbers), row
    )


def _number(cell: str, numbers: Numbers) -> float | None:
    return value if numbers.is_number(cell) and math.isfinite(value := numbers.read(cell)) else None
