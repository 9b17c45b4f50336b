"""A table's time column, turned into the sender's seconds."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime

from auvdiag.decode.cells import Numbers
from auvdiag.decode.profile import Time
from auvdiag.decode.units import SECONDS
from auvdiag.errors import MalformedError

HOUR_S = 3600
DAY_S = 86_400
# Some 30,000 years: a time beyond it is noise, or in another unit than was said.
MAX_TIME_S = 1e12
# A second may hold this many rows too many, and the next as many too few, before any counts as lost.
JITTER_ROWS = 2

_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


class Clock:
    """Stamps one run of a sender's rows. A restart needs a new clock."""

    def __init__(self, time: Time, numbers: Numbers) -> None:
        self._time = time
        self._numbers = numbers
        self._parse: Callable[[str], float] = (
            self._number
            if time.format in SECONDS
            else self._of_day
            if time.format == "hhmmss"
            else self._date
        )
        self._period_s = _period_s(time.format)
        self._cell: str | None = None
        self._seconds: float | None = None
        self._row = -1
        # The row at which the present second began. Unknown for the first, which we joined part-way.
        self._began: float | None = None

    def stamp(self, cell: str) -> tuple[float, int | None]:
        """The row's time, and its place in the sequence if rows are counted."""
        rate_hz = self._time.rate_hz
        if rate_hz is None:
            self._seconds = self._read(cell)
            return self._seconds, None
        if cell != self._cell and self._time.column is not None:
            self._count_missing(math.floor(self._read(cell)), rate_hz)
            self._cell = cell
        self._row += 1
        return self._row / rate_hz, self._row

    def _count_missing(self, seconds: float, rate_hz: float) -> None:
        passed = 0 if self._seconds is None else seconds - self._seconds
        if passed == -1:  # A late row, rather than a restart.
            return
        self._seconds = seconds
        if passed < 0:
            self._row, self._began = -1, None
        elif passed > 0:
            following = self._row + 1
            began = following - rate_hz if self._began is None else self._began
            self._began = max(began + passed * rate_hz, following - JITTER_ROWS)
            self._row = max(following, math.floor(self._began)) - 1

    def _read(self, cell: str) -> float:
        try:
            seconds = self._parse(cell)
        except (ValueError, OverflowError, re.error, MalformedError):
            seconds = math.nan
        if not abs(seconds) < MAX_TIME_S:
            raise MalformedError(
                f"{cell[:40]!r} is not a time in the format {self._time.format!r}; a profile can name another"
            )
        if self._period_s and self._seconds is not None:
            seconds += self._period_s * round((self._seconds - seconds) / self._period_s)
        return seconds

    def _number(self, cell: str) -> float:
        plain = self._numbers.mark != "," and cell.replace(".", "", 1).isdecimal()
        return (float(cell) if plain else self._numbers.read(cell)) / SECONDS[self._time.format]

    def _of_day(self, cell: str) -> float:
        if match := _TIME_OF_DAY.fullmatch(cell.strip()):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups())
        else:
            hours, rest = divmod(self._numbers.read(cell), 10_000)
            minutes, seconds = divmod(rest, 100)
        valid = 0 <= hours < 24 and minutes < 60 and seconds < 60
        return hours * 3600 + minutes * 60 + seconds if valid else math.nan

    def _date(self, cell: str) -> float:
        text, pattern = cell.strip(), self._time.format
        moment = datetime.fromisoformat(text) if pattern == "iso" else datetime.strptime(text, pattern)
        # Local time is read as UTC, so that the result does not depend on where it is read.
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _period_s(time_format: str) -> int | None:
    """After how long a time in this format starts again, if it does."""
    if time_format == "hhmmss":
        return DAY_S
    if "%" not in time_format or re.search("%[djcx]", time_format):
        return None
    return DAY_S if re.search("%[HIX]", time_format) else HOUR_S
