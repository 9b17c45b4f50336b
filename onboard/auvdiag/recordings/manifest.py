"""manifest.csv: a row of facts for each recording, such as its scale and its group."""

import csv
import math
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from auvdiag.decode.cells import SEPARATORS, Numbers
from auvdiag.decode.header import name_and_unit
from auvdiag.errors import FileError

NAME = "manifest.csv"
# Far enough up for DATA/train/LABEL/file.
LEVELS = 3


def row_for(path: Path | str) -> dict[str, str] | None:
    """The file's row in the nearest manifest that lists it, keyed by lower-case column name."""
    found = _find(Path(path))
    return None if found is None else dict(found[1])


def number_for(path: Path, column: str) -> float | None:
    """A positive number from the file's row, or None where the manifest gives none."""
    found = _find(path)
    if found is None or not found[1].get(column):
        return None
    manifest, cell = found[0], found[1][column]
    numbers = Numbers()
    # The scale has a fraction, which shows the decimal mark where a cell such as 1.800 cannot.
    numbers.learn([found[1].get("scale", ""), cell])
    if not (numbers.is_number(cell) and 0 < numbers.read(cell) < math.inf):
        raise FileError(manifest, f"the {column} of {path.name}, {cell!r}, is not a plain positive number")
    return numbers.read(cell)


def _find(path: Path) -> tuple[Path, dict[str, str]] | None:
    path = Path(os.path.abspath(path))
    for folder in path.parents[:LEVELS]:
        manifest = folder / NAME
        if manifest.is_file():
            status = manifest.stat()
            rows = _load(manifest, (status.st_mtime_ns, status.st_size))
            if row := rows.get(path.relative_to(folder).as_posix()) or rows.get(path.name):
                return manifest, row
    return None


@lru_cache(maxsize=8)
def _load(manifest: Path, _version: tuple[int, int]) -> dict[str, dict[str, str]]:
    rows: dict[str, dict[str, str]] = {}
    for line, row in read_rows(manifest):
        name = Path(row["file"].replace("\\", "/")).as_posix()
        if row["file"] and rows.setdefault(name, row) != row:
            raise FileError(manifest, f"line {line}: it lists {name} a second time")
    return rows


def read_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each line's number and its cells by lower-case title, from a table that has a column `file`."""
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        above, separator, titles = _header(path, lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells[len(titles) :]):
                    raise csv.Error(f"it has {len(cells)} cells under {len(titles)} titles")
                yield above + reader.line_num, dict(zip(titles, cells + [""] * len(titles), strict=False))
        except csv.Error as error:
            raise FileError(path, f"line {above + reader.line_num}: {error}") from None


def _header(manifest: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS[:-1]:
            titles = [name_and_unit(title.strip().strip('"'))[0] for title in line.split(separator)]
            if "file" in titles:
                return number, separator, titles
    raise FileError(manifest, "no header with a column named 'file' was found")
