"""Lines of a table into navigation samples: the same code for a file and for a serial line."""

import math
from operator import itemgetter, mul

from auvdiag.decode.cells import SEPARATORS, Lines, Numbers, is_blank, split
from auvdiag.decode.clocks import Clock
from auvdiag.decode.header import Layout, lay_out, match_header
from auvdiag.decode.profile import Profile
from auvdiag.errors import MalformedError
from auvdiag.events import NavSample, Skipped

MAX_SEQ = 2**53


class Rows:
    """Reads the rows under one header."""

    def __init__(self, layout: Layout, input_name: str) -> None:
        self.layout = layout
        self.numbers = Numbers(layout.profile.decimal, layout.profile.missing)
        self._input = input_name
        self._clock = Clock(layout.profile.time, self.numbers)
        self._width = max(index for index, title in enumerate(layout.titles) if title.strip()) + 1
        self._names = [source.channel for source in layout.sources]
        self._gains = [source.gain for source in layout.sources]
        # The spare index makes the result a tuple even for one channel; `map` stops before it.
        self._pick = itemgetter(*(source.index for source in layout.sources), 0, 0)
        self._plain = not layout.profile.missing and not any(source.offset for source in layout.sources)

    def read(self, line: str, at: float) -> NavSample:
        layout, profile = self.layout, self.layout.profile
        cells = split(line, layout.separator)
        if len(cells) != self._width and (
            len(cells) < self._width or "".join(cells[max(self._width, len(layout.titles)) :]).strip()
        ):
            raise MalformedError(f"it has {len(cells)} cells where {self._width} are expected")
        if self.numbers.mark is None:
            self.numbers.learn(cells)
        t, seq = self._clock.stamp("" if layout.time_index is None else cells[layout.time_index])
        return NavSample(
            values=self._values(cells, line),
            t=t,
            seq=seq if layout.seq_index is None else self._seq(cells[layout.seq_index]),
            at=at,
            input=self._input,
            pwm_stopped=profile.pwm_stopped,
            absolute_pressure=profile.absolute_pressure,
        )

    def _values(self, cells: list[str], line: str) -> dict[str, float | bool | None]:
        if self._plain and self.numbers.mark != "," and "_" not in line:
            try:
                numbers = map(mul, self._gains, map(float, self._pick(cells)))
                return dict(zip(self._names, numbers, strict=False))
            except ValueError:
                pass
        values: dict[str, float | bool | None] = {}
        for source in self.layout.sources:
            try:
                number = self.numbers.read(cells[source.index])
            except MalformedError as error:
                if source.asked_for or cells[source.index].strip("0123456789+-., ") == "":
                    title = self.layout.titles[source.index].strip()
                    raise MalformedError(f"in column {title!r}, {error}") from None
            else:
                if not math.isnan(number):
                    values[source.channel] = number * source.gain + source.offset
        return values

    def _seq(self, cell: str) -> int | None:
        number = self.numbers.read(cell)
        if math.isnan(number):
            return None
        if not (0 <= number < MAX_SEQ and number.is_integer()):
            raise MalformedError(f"{cell[:40]!r} is not a sequence number")
        return int(number)


class Table:
    """Follows one sender's lines. Each header starts it afresh; before any, the profile's order applies."""

    def __init__(self, input_name: str, profile: Profile | None, rate_hz: float | None = None) -> None:
        self.rows: Rows | None = None
        self._input = input_name
        self._profile = profile
        self._rate_hz = rate_hz

    def read(self, line: str, at: float) -> NavSample | None:
        """None for a header or a blank line. Raises MalformedError for a line that is neither, nor a row."""
        try:
            return self._first_row(line, at) if self.rows is None else self.rows.read(line, at)
        except MalformedError:
            if layout := match_header(line, self._profile, self._rate_hz):
                self.rows = Rows(layout, self._input)
            elif not is_blank(line):
                raise
            return None

    def _first_row(self, line: str, at: float) -> NavSample:
        if self._profile is None or not self._profile.channels:
            raise MalformedError("no header has come yet, and no profile gives the order of the columns")
        order = self._profile.order()
        # Commas come last: in a row that other separators fit, they mark decimals.
        for separator in sorted(SEPARATORS, key=lambda it: it in ", "):
            if len(split(line.removesuffix(separator), separator)) == len(order):
                rows = Rows(lay_out(order, separator, self._profile), self._input)
                sample = rows.read(line, at)
                self.rows = rows
                return sample
        raise MalformedError(f"it is neither the profile's header nor a row of its {len(order)} columns")


class LineDecoder:
    """Text lines from a live input, in chunks of any size. Never raises."""

    def __init__(self, input_name: str, profile: Profile | None = None) -> None:
        self._input = input_name
        self._lines = Lines()
        self._table = Table(input_name, profile)

    def feed(self, data: bytes, at: float) -> list[NavSample | Skipped]:
        events: list[NavSample | Skipped] = []
        for line in self._lines.feed(data):
            try:
                if sample := self._table.read(line, at):
                    events.append(sample)
            except MalformedError as error:
                events.append(Skipped(at, self._input, "malformed", f"a line was skipped: {error}"))
        return events
