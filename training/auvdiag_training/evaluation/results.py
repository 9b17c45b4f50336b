"""What an evaluation found, as terminal tables, as JSON and as picture files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from matplotlib.figure import Figure
from msgspec import Struct
from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from auvdiag.files import replacing
from auvdiag.text import printable
from auvdiag_training.evaluation.metrics import Cell

# Output to a file or a pipe is never wrapped.
PIPED_WIDTH = 260


class Table(Struct, frozen=True):
    title: str
    # Cells by row name, then by column name.
    rows: Mapping[str, Mapping[str, Cell]]
    note: str = ""


class Results(Struct):
    # What was evaluated, on what, and how.
    about: dict[str, Any]
    # Keys name the tables in the JSON, and the plots' files.
    tables: dict[str, Table] = {}
    plots: dict[str, Figure] = {}
    # Goes only to the JSON, such as curves.
    details: dict[str, Any] = {}


def to_json(results: Results) -> bytes:
    document = {"about": results.about, "tables": results.tables, "details": results.details}
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def save_results(results: Results, folder: Path) -> None:
    with replacing(folder / "results.json") as temporary:
        temporary.write_bytes(to_json(results))
    for name, figure in results.plots.items():
        with replacing(folder / f"{name}.png") as temporary:
            figure.savefig(temporary, dpi=120)


def print_results(results: Results) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    for name, value in results.about.items():
        console.print(_text(f"{name}: {value}"))
    for table in results.tables.values():
        columns = list(dict.fromkeys(column for row in table.rows.values() for column in row))
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False)
        for column in ("", *columns):
            grid.add_column(_text(column), justify="right" if column else "left", overflow="fold")
        for name, row in table.rows.items():
            grid.add_row(_text(name), *(_text(row.get(column)) for column in columns))
        console.print()
        console.print(_text(table.title), style="bold")
        console.print(grid)
        if table.note:
            console.print(_text(table.note), style="dim")
    console.print("\nShares are followed by their counts and 95% interval.", style="dim", highlight=False)


def _text(cell: Cell) -> Text:
    if cell is None:
        return Text("-")
    return Text(f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell)))
