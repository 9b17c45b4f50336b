"""manifest.csv: a row of facts for each recording, such as its scale and its group."""

import math
import os
from functools import lru_cache
from pathlib import Path

from auvdiag.decode.cells import SEPARATORS, Numbers, is_blank, split
from auvdiag.decode.header import name_and_unit
from auvdiag.errors import FileError, MalformedError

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
    numbers.learn([cell])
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
    titles: list[str] = []
    separator = ","
    with manifest.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if not titles:
                    separator, titles = _header(line)
                elif not is_blank(line):
                    cells = [cell.strip() for cell in split(line.rstrip("\n"), separator)]
                    if any(cells[len(titles) :]):
                        raise MalformedError(f"it has {len(cells)} cells under {len(titles)} titles")
                    row = dict(zip(titles, cells + [""] * len(titles), strict=False))
                    name = Path(row["file"].replace("\\", "/")).as_posix()
                    if row["file"] and rows.setdefault(name, row) != row:
                        raise MalformedError(f"it lists {name} a second time")
            except MalformedError as error:
                raise FileError(manifest, f"line {number}: {error}") from None
    if not titles:
        raise FileError(manifest, "no header with a column named 'file' was found")
    return rows


def _header(line: str) -> tuple[str, list[str]]:
    for separator in SEPARATORS[:-1]:
        titles = [name_and_unit(title)[0] for title in split(line.rstrip("\n"), separator)]
        if "file" in titles:
            return separator, titles
    return ",", []
