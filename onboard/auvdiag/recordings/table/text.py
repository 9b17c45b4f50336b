"""A text file as lines, and what its first lines reveal when no profile says."""

import re
import statistics
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from auvdiag.decode import units
from auvdiag.decode.cells import MAX_LINE, Lines, Numbers, is_blank, split
from auvdiag.decode.clocks import Clock
from auvdiag.decode.header import TIME_TITLE, name_and_unit
from auvdiag.decode.profile import Time
from auvdiag.errors import FileError, MalformedError
from auvdiag.recordings.chunks import chunks

# The header must lie within this many lines, and the rest of them show how numbers are written.
HEAD_LINES = 300
# Enough rows to show the usual step in time.
TIME_ROWS = 40
_NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,']*\d\.?([eE][-+]?\d+)?\s*")


class TextTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.head: list[str] = []
        # The number of the last line, once it has been reached and found to be cut off.
        self.cut_line: int | None = None
        self.head = list(islice(self.lines(), HEAD_LINES))
        filled = [line for line in self.head if not is_blank(line)]
        if not filled:
            raise FileError(path, "it is empty")
        if "\0" in filled[0] or filled[0].count("\ufffd") > len(filled[0]) / 4:
            raise FileError(path, "it is not UTF-8 text, nor a WAV, tlog, DataFlash, MCAP or ROS bag file")
        self.separator = _separator(filled)
        rows = [_cells(line, self.separator) for line in self.head]
        last = [rows[index] for index in _last_filled(self.head)]
        self.width = statistics.mode(map(len, last))
        # Rows begin at the first line that has the usual width, and half the usual count of numbers.
        usual = statistics.median_low(map(_count_numbers, last))
        fitting = [index for index, cells in enumerate(rows) if len(cells) == self.width]
        self.first_row = next(
            (it for it in fitting if 2 * _count_numbers(rows[it]) >= max(usual, 1)), len(rows)
        )
        self.rows = [rows[index] for index in fitting if index >= self.first_row]
        self.titles = _titles(self.head[: self.first_row], self.separator, self.width)
        self.numbers = Numbers()
        for cells in self.rows:
            self.numbers.learn(cells)

    def lines(self) -> Iterator[str]:
        """Every line. A last one that was cut off is left out, and noted in `cut_line`."""
        splitter, count = Lines(), 0
        for chunk in chunks(self.path):
            lines = splitter.feed(chunk)
            count += len(lines)
            yield from lines
            if not count and len(splitter.unfinished()) > MAX_LINE:
                raise FileError(self.path, f"line 1: it is longer than {MAX_LINE} characters")
        if last := splitter.unfinished():
            if self.head and self._is_cut(last):
                self.cut_line = count + 1
            else:
                yield last

    def _is_cut(self, line: str) -> bool:
        """Whether the last cell has fewer digits than in every row before, so that 1500 is not read as 15."""
        cells = _cells(line, self.separator)
        if len(cells) != self.width or len(self.rows) < 5 or not _NUMBER.fullmatch(cells[-1]):
            return False
        shapes = {_shape(row[-1]) for row in self.rows[:-1] if _NUMBER.fullmatch(row[-1])}
        return len(shapes) == 1 and _shape(cells[-1]) < shapes.pop()

    def column(self, index: int) -> list[float]:
        return [self.numbers.read(row[index]) for row in self.rows if self.numbers.is_number(row[index])]

    def numbers_in(self, *indices: int) -> Iterator[list[float]]:
        """These columns, from each row of the whole file that has a number in all of them."""
        for line in islice(self.lines(), self.first_row, None):
            cells = _cells(line, self.separator)
            if len(cells) == self.width and all(self.numbers.is_number(cells[index]) for index in indices):
                yield [self.numbers.read(cells[index]) for index in indices]

    def time_index(self) -> int | None:
        names = [name_and_unit(title)[0] for title in self.titles]
        return next((index for index, name in enumerate(names) if TIME_TITLE.fullmatch(name)), None)

    def step_s(self, index: int, time_format: str) -> float | None:
        """The usual time between rows, were the column in this format. None if most of it is not."""
        clock, times = Clock(Time("", time_format), self.numbers), []
        for row in self.rows[:TIME_ROWS]:
            try:
                times.append(clock.stamp(row[index])[0])
            except MalformedError:
                continue
        if len(times) < 2 or 2 * len(times) <= len(self.rows[:TIME_ROWS]):
            return None
        return statistics.median_low(later - earlier for earlier, later in pairwise(times))

    def evident_time(self) -> Time | None:
        """The time column, if its cells can be read in only one way."""
        index = self.time_index()
        if index is None or not self.rows:
            return None
        if ":" in self.rows[-1][index]:
            formats = [it for it in ("iso", "hhmmss") if self.step_s(index, it) is not None]
        else:
            formats = ["s"] if 0 < (self.step_s(index, "s") or 0) < 1 else []
        return Time(self.titles[index], formats[0]) if formats else None


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [] if is_blank(line) else split(line, separator)
    except MalformedError:
        return []


def _count_numbers(cells: list[str]) -> int:
    return sum(cell.lower() == "nan" or bool(_NUMBER.fullmatch(cell)) for cell in cells if len(cell) < 40)


def _last_filled(lines: list[str]) -> list[int]:
    filled = [index for index, line in enumerate(lines) if not is_blank(line)]
    return filled[len(filled) // 2 :][-7:]


def _separator(lines: list[str]) -> str:
    """The one that gives the most numbers. Commas lose a tie, since they may mark decimals."""
    last = [lines[index] for index in _last_filled(lines)]

    def score(separator: str) -> tuple[int, bool]:
        rows = [_cells(line, separator) for line in last]
        return sum(map(_count_numbers, rows)), separator != " " and all(len(cells) > 1 for cells in rows)

    best = max((";", "\t", "|", ",", " "), key=score)
    if best == "," and all(re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", line.strip()) for line in last):
        titles = [line for line in lines if not _NUMBER.fullmatch(line)]
        leading_zeros = any(re.search(r"^-0,|,0\d", line) for line in lines)
        if ("," not in titles[-1]) if titles else leading_zeros:
            return ";"
    return best


def _titles(above: list[str], separator: str, width: int) -> list[str]:
    """The fullest line of the rows' width above them. One that names a time wins over a line of units."""
    candidates = [_cells(line.lstrip("# "), separator) for line in above]
    fitting = [cells for cells in candidates if len(cells) == width]
    fitting = [cells for cells in fitting if not all(map(_is_unit, cells))] or fitting
    most = max((sum(bool(cell.strip()) for cell in cells) for cells in fitting), default=0)
    fullest = [cells for cells in fitting if sum(bool(cell.strip()) for cell in cells) == most]
    timed = [cells for cells in fullest if any(TIME_TITLE.fullmatch(name_and_unit(it)[0]) for it in cells)]
    return [cell.strip() for cell in (timed or fullest or [[""] * width])[-1]]


def _is_unit(cell: str) -> bool:
    bare = cell.strip(" ()[]-")
    return not bare or bare in units.SECONDS or any(bare in known for known in units.FACTORS.values())


def _shape(cell: str) -> tuple[int, int]:
    whole, *decimals = re.split(r"[.,]", cell.strip().lstrip("+-"))
    return (1, len(decimals[-1])) if decimals else (0, len(whole))
