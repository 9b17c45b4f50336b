"""Tables that lie beside recordings and speak of them: where they are, and their rows."""

import csv
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from auvdiag.decode.cells import SEPARATORS, split
from auvdiag.decode.header import name_and_unit
from auvdiag.errors import FileError, MalformedError

LABELS, MANIFEST = "labels.csv", "manifest.csv"


class SideTable(NamedTuple):
    # As they are written.
    titles: list[str]
    # Each line's number and its cells, one for each title. Empty lines are left out.
    rows: list[tuple[int, list[str]]]


def entries(folder: Path, prefix: str) -> tuple[Path, ...]:
    """What a folder holds whose name begins so, in any letter case."""
    try:
        return _entries(folder, prefix, folder.stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        # A folder above the user's own may be entered and yet not listed.
        return (folder / prefix,) if os.path.exists(folder / prefix) else ()


@lru_cache(maxsize=256)
def _entries(folder: Path, prefix: str, _version: int) -> tuple[Path, ...]:
    return tuple(folder / name for name in sorted(os.listdir(folder)) if name.lower().startswith(prefix))


def table_in(folder: Path, name: str) -> Path | None:
    found = [path for path in entries(folder, name) if path.name.lower() == name and path.is_file()]
    if len(found) > 1:
        raise FileError(found[0], f"{found[1].name} lies beside it; join the two")
    return found[0] if found else None


def read_table(path: Path) -> SideTable:
    """Its header is the first line that has a column `file`."""
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        above, separator, titles = _header(path, lines)
        reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells[len(titles) :]):
                    raise csv.Error(f"it has {len(cells)} cells under {len(titles)} titles")
                if any(cells):
                    rows.append((above + reader.line_num, (cells + [""] * len(titles))[: len(titles)]))
        except csv.Error as error:
            raise FileError(path, f"line {above + reader.line_num}: {error}") from None
    return SideTable(titles, rows)


def _header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise FileError(path, "it is not UTF-8 text; save it as CSV UTF-8")
        for separator in SEPARATORS[:-1]:
            try:
                titles = [title.strip() for title in split(line.rstrip("\n"), separator)]
            except MalformedError:
                continue
            if any(name_and_unit(title)[0] == "file" for title in titles):
                return number, separator, titles
    raise FileError(path, "no header with a column named 'file' was found")
