"""Text into lines, lines into cells, and cells into numbers, as people and spreadsheets write them."""

import csv
import math
import re
from collections.abc import Iterable

from auvdiag.errors import MalformedError

MAX_LINE = 32 * 1024
# In order of preference. A space stands for any run of white space.
SEPARATORS = (",", ";", "\t", "|", " ")
MISSING = frozenset({"", "-", "--", "--.--", "na", "n/a", "#n/a", "nan", "nil", "none", "null"})
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_FRACTION = re.compile(r"[-+]?[\d.,' ]*?([.,])\d+([eE][-+]?\d+)?")
# Numbers with thousands marks, by decimal mark.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+(,\d*)?"),
}


class Lines:
    """Splits arbitrary chunks at CR or LF. Of a line over MAX_LINE, only enough is kept to show that."""

    def __init__(self) -> None:
        self._rest = b""
        self._after_return = False

    def feed(self, data: bytes) -> list[str]:
        if not data:
            return []
        fresh = data.removeprefix(b"\n") if self._after_return else data
        self._after_return = data.endswith(b"\r")
        fresh = fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        whole, ended, rest = (self._rest + fresh).rpartition(b"\n")
        self._rest = rest[: 4 * MAX_LINE + 4]
        return _text(whole).split("\n") if ended else []

    def unfinished(self) -> str:
        return _text(self._rest)


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\ufeff", "")


def split(line: str, separator: str) -> list[str]:
    if len(line) > MAX_LINE:
        raise MalformedError(f"it is longer than {MAX_LINE} characters")
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    try:
        return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise MalformedError(str(error)) from None


def is_blank(line: str) -> bool:
    """Whether the line is empty, a comment, or a spreadsheet's row of empty cells."""
    bare = line.strip(' \t,;|"\x1a')
    return not bare or (bare[0] == "#" and not _SPREADSHEET_ERROR.match(bare))


class Numbers:
    """Reads the cells of one table, and holds it to one decimal mark."""

    def __init__(self, mark: str | None = None, missing: Iterable[str] = ()) -> None:
        self.mark = mark
        self._missing = MISSING | {cell.strip().casefold() for cell in missing}

    def learn(self, cells: Iterable[str]) -> None:
        """Settle the decimal mark on the first cell that can be read in only one way."""
        for cell in map(str.strip, cells if self.mark is None else ()):
            match = _FRACTION.fullmatch(cell) if len(cell) < 40 else None
            if match and cell.count(match[1]) == 1 and not _GROUPED[_other(match[1])].fullmatch(cell):
                self.mark = match[1]
                return

    def read(self, cell: str) -> float:
        """NaN for a cell that says there is no reading."""
        if not cell:
            return math.nan
        text = cell.strip().replace("\u2212", "-").casefold()
        if text in self._missing:
            return math.nan
        if text in TRUTH:
            return TRUTH[text]
        mark = self.mark or "."
        if grouped := _GROUPED[mark].fullmatch(text):
            if self.mark is None and "," in text:
                raise MalformedError(
                    f"the comma in {cell!r} may mark decimals or thousands; set `decimal` in a profile"
                )
            text = text.replace(grouped[1][0], "")
        try:
            if _other(mark) not in text and "_" not in text:
                return float(text.replace(",", "."))
        except ValueError:
            pass
        hint = f" with {mark!r} as its decimal mark" if _other(mark) in text else ""
        raise MalformedError(f"{cell[:40]!r} is not a number{hint}")

    def is_number(self, cell: str) -> bool:
        try:
            return not math.isnan(self.read(cell))
        except MalformedError:
            return False


def _other(mark: str) -> str:
    return "," if mark == "." else "."
