"""Reads `labels.csv` as people write it. What cannot be understood is refused, never passed over."""

import logging
import math
import os
import re
from collections import defaultdict
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from auvdiag.channels import CHANNELS
from auvdiag.decode.cells import Numbers
from auvdiag.decode.header import key, name_and_unit
from auvdiag.errors import FileError
from auvdiag.recordings import bag
from auvdiag.recordings.flight.layout import FileName
from auvdiag.recordings.side_tables import SideTable, read_table
from auvdiag.text import printable
from auvdiag.vehicle.parts import LABELS

NORMAL, IGNORE = "normal", "ignore"
# A folder of one of these names holds that fault, whatever lies beside it.
KNOWN_FAULTS = frozenset(
    (*LABELS, "stuck", "low_battery", "leak", "overheating", "capsized", "sinking", "disarmed_at_depth")
)
# Our own names, by what is left of them without letter case, spaces and underscores.
OUR_LABELS = {key(label): label for label in (NORMAL, IGNORE, *KNOWN_FAULTS)}
_OUR_PARTS = {key(it): it for it in ("buoyancy", *CHANNELS, *(each.sensor for each in CHANNELS.values()))}
_THRUSTER = re.compile(r"(?:thruster)?0*([0-9]+)")

_SECONDS_IN = {"": 1.0, "ms": 1e-3, "h": 3600.0}
_SECONDS_IN |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
_SECONDS_IN |= dict.fromkeys(("min", "mins", "minutes"), 60.0)
_TIME = re.compile(
    rf"(?:t|time)?(?:(?P<from_s>from|start|begin|onset)|(?P<to_s>to|end|stop|until))(?:time)?"
    rf"(?P<unit>{'|'.join(_SECONDS_IN)})"
)
# A title with one of these words may be meant as a time.
_TIME_WORDS = {*_SECONDS_IN, "t", "t0", "t1", "at", "time", "when", "duration"} - {""}
_TIME_WORDS |= {"from", "start", "begin", "onset", "to", "end", "stop", "until"}


class Span(Struct, frozen=True):
    """Seconds from the recording's start, up to but not including `to_s`."""

    from_s: float
    to_s: float
    label: str
    part: str | None = None
    # The fault's size, where a column of that name gives it: for a thruster, the share of thrust left.
    size: float | None = None
    # Every cell of its row, by lower-case title. The times are under `from_s` and `to_s`.
    cells: dict[str, str] = {}

    @property
    def is_fault(self) -> bool:
        return self.label not in (NORMAL, IGNORE)

    def is_on(self, part: str) -> bool:
        """Whether its part is this one, however either is spelt."""
        return self.part is not None and key(self.part) == key(_part(part))


def rows_for(table: Path, recording: Path) -> list[Span]:
    """Both paths are absolute."""
    status = table.stat()
    return _load(table, (status.st_mtime_ns, status.st_size)).get(_whole(recording), [])


@lru_cache(maxsize=8)
def _load(path: Path, _version: tuple[int, int]) -> dict[Path, list[Span]]:
    table = read_table(path)
    names, seconds = _columns(path, table)
    rows = [(line, dict(zip(names, cells, strict=True))) for line, cells in table.rows]
    numbers, folder = Numbers(), _Folder(path.parent)
    numbers.learn(row.get(column, "") for _, row in rows for column in ("from_s", "to_s", "size"))
    # A user's own label keeps the spelling that it first has.
    labels = {key(row["label"]): row["label"] for _, row in reversed(rows)} | OUR_LABELS
    spans = defaultdict[Path, list[Span]](list)
    for line, row in rows:
        try:
            recording = folder.locate(row["file"])
            if not row["label"]:
                raise ValueError("it has no label")
            label, part = labels[key(row["label"])], _part(row.get("part", "")) or None
            size = _size(row.get("size", ""), numbers)
            spans[recording].append(Span(*_times(row, numbers, seconds), label, part, size, row))
        except ValueError as error:
            raise FileError(path, f"line {line}: {error}") from None
    return spans


def _columns(path: Path, table: SideTable) -> tuple[list[str], dict[str, float]]:
    """The name of each column, and the seconds in a unit of each column of time."""
    names, seconds = list[str](), dict[str, float]()
    for title in table.titles:
        name, unit = name_and_unit(title)
        if match := _TIME.fullmatch(key(name)):
            name, unit = "from_s" if match["from_s"] else "to_s", key(unit or match["unit"])
            if unit not in _SECONDS_IN:
                raise FileError(path, f"its column {title!r} must be in seconds from the recording's start")
            seconds[name] = _SECONDS_IN[unit]
        if name in names and name in ("file", "from_s", "to_s", "label", "part", "size"):
            raise FileError(path, f"both {table.titles[names.index(name)]!r} and {title!r} give {name}")
        names.append(name)
    if "label" not in names:
        raise FileError(path, "it has no column named 'label'")
    advice = "title the times from_s and to_s, and leave them empty for a whole recording"
    for index, (name, title) in enumerate(zip(names, table.titles, strict=True)):
        cells = [row[index] for _, row in table.rows if row[index]]
        is_numeric = cells and all(re.fullmatch(r"[\d.,:]+", cell) for cell in cells)
        if (
            len(seconds) == 2
            or not is_numeric
            or name in ("file", "label", "part", "size", "group", *seconds)
        ):
            continue
        if _TIME_WORDS.intersection(re.findall(r"[a-z0-9]+", title.lower())):
            raise FileError(path, f"its column {title!r} is not understood; {advice}")
        # It may be a time in another language, or as well a day to group recordings by.
        if not seconds:
            logging.getLogger(__name__).warning(
                printable(f"{path}: {title!r} is not read as a time; {advice}")
            )
    return names, seconds


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def locate(self, cell: str) -> Path:
        """A misspelt name must not pass, since the recording that it meant would be learnt as healthy."""
        path = Path(os.path.abspath(self._path / cell.replace("\\", "/")))
        if not cell or not path.exists():
            found = self._by_name.get(cell, [])
            if len(found) != 1:
                raise ValueError(
                    f"{cell!r} is the name of {'several files' if found else 'no file'} in its folder"
                )
            path = found[0]
        if path.is_dir() and not bag.is_folder(path):
            raise ValueError(f"{cell!r} is a folder; give each recording a row")
        return _whole(path)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict[str, list[Path]](list)
        for path in self._path.rglob("*"):
            found[path.name].append(path)
        return found


def _whole(path: Path) -> Path:
    """One path for all the files of a recording: a bag's folder, or the daemon's file of navigation."""
    if name := FileName.parse(path):
        return path.with_name(str(name._replace(part="nav")))
    return path.parent if bag.is_folder(path.parent) else path


def _times(row: dict[str, str], numbers: Numbers, seconds: dict[str, float]) -> tuple[float, float]:
    times = {"from_s": 0.0, "to_s": math.inf}
    for column in filter(row.get, seconds):
        value = _number(row[column], numbers)
        if value is None or value < 0:
            raise ValueError(f"{column}, {row[column]!r}, is not a number of seconds")
        times[column] = value * seconds[column]
    if times["from_s"] >= times["to_s"]:
        raise ValueError("to_s must be later than from_s")
    return times["from_s"], times["to_s"]


def _part(cell: str) -> str:
    """Our own parts get our spelling. Any other name stays as it is, but that no part's name has spaces."""
    if match := _THRUSTER.fullmatch(key(cell)):
        return f"thruster{match[1]}"
    words = cell.split()
    return _OUR_PARTS.get(key(cell)) or ("_".join(words).lower() if len(words) > 1 else cell)


def _size(cell: str, numbers: Numbers) -> float | None:
    value = _number(cell.removesuffix("%"), numbers)
    return value / 100 if value is not None and cell.endswith("%") else value


def _number(cell: str, numbers: Numbers) -> float | None:
    return value if numbers.is_number(cell) and math.isfinite(value := numbers.read(cell)) else None
