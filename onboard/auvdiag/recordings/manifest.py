"""manifest.csv: a row of facts for each recording, such as its scale and its group."""

import math
import os
from functools import lru_cache
from pathlib import Path

from auvdiag.decode.cells import Numbers
from auvdiag.decode.header import name_and_unit
from auvdiag.errors import FileError
from auvdiag.recordings.side_tables import MANIFEST, read_table, table_in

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
        if manifest := table_in(folder, MANIFEST):
            status = manifest.stat()
            rows = _load(manifest, (status.st_mtime_ns, status.st_size))
            if row := rows.get(path.relative_to(folder).as_posix()) or rows.get(path.name):
                return manifest, row
    return None


@lru_cache(maxsize=8)
def _load(manifest: Path, _version: tuple[int, int]) -> dict[str, dict[str, str]]:
    rows: dict[str, dict[str, str]] = {}
    table = read_table(manifest)
    names = [name_and_unit(title)[0] for title in table.titles]
    for line, cells in table.rows:
        row = dict(zip(names, cells, strict=True))
        name = Path(row["file"].replace("\\", "/")).as_posix()
        if row["file"] and rows.setdefault(name, row) != row:
            raise FileError(manifest, f"line {line}: it lists {name} a second time")
    return rows
