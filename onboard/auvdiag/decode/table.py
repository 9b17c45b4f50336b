"""Lines of a table into navigation samples: the same code for a file and for a serial line."""

import math
import re
from operator import itemgetter, mul

from auvdiag.channels import MAX_NAME_LENGTH
from auvdiag.decode.cells import MISSING, SEPARATORS, Lines, Numbers, is_blank, split
from auvdiag.decode.clocks import Clock
from auvdiag.decode.header import Layout, key, lay_out, match_header
from auvdiag.decode.profile import Profile, Time
from auvdiag.decode.quaternion import attitude
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import AutopilotReport, NavSample, Skipped

MAX_SEQ = 2**53
_WORD = re.compile(r"\w+")
_LEADING = re.compile(r"(?=[-.,;\d])(-?\d*)(\.?)")


class Rows:
    """Reads the rows under one header."""

    def __init__(self, layout: Layout, input_name: str, mark: str | None) -> None:
        self.layout = layout
        self._numbers = Numbers(layout.profile.decimal or mark, layout.profile.missing)
        self._input = input_name
        self.mode: str | None = None
        self._clock = Clock(layout.profile.time, self._numbers)
        self._width = max((index + 1 for index, it in enumerate(layout.titles) if it.strip()), default=1)
        self._names = [source.channel for source in layout.sources]
        self._gains = [source.gain for source in layout.sources]
        # Spare indices make the result a tuple even for one channel; `zip` stops before them.
        spare = [0, 0] if len(layout.sources) < 2 else []
        self._pick = itemgetter(*(source.index for source in layout.sources), *spare)
        self._plain = not layout.profile.missing and not any(source.offset for source in layout.sources)

    def fits(self, line: str) -> bool:
        return len(split(line, self.layout.separator)) == len(self.layout.titles)

    def read(self, line: str, at: float) -> NavSample | None:
        """None for a row with no reading, which is as lost as a row that is absent."""
        layout, profile = self.layout, self.layout.profile
        cells = split(line, layout.separator)
        if len(cells) != self._width and (
            len(cells) < self._width or "".join(cells[max(self._width, len(layout.titles)) :]).strip()
        ):
            raise MalformedError(f"it has {len(cells)} cells where {self._width} are expected")
        if self._numbers.mark is None:
            self._numbers.learn(cells)
        if layout.time_index is None and is_blank(line):
            raise MalformedError("it is blank")
        t, seq = self._clock.stamp("" if layout.time_index is None else cells[layout.time_index])
        if (
            layout.mode_index is not None
            and (mode := cells[layout.mode_index].strip()).casefold() not in MISSING
        ):
            self.mode = "_".join(_WORD.findall(mode[:MAX_NAME_LENGTH].upper())) or None
        values = self._values(cells)
        if profile.quaternion and layout.quaternion_indices:
            w, x, y, z = (self._numbers.read(cells[index]) for index in layout.quaternion_indices)
            values |= attitude(w, x, y, z, profile.quaternion.axes)
        if not values:
            return None
        return NavSample(
            values=values,
            t=t,
            seq=seq if layout.seq_index is None else self._seq(cells[layout.seq_index]),
            at=at,
            input=self._input,
            pwm_stopped=profile.pwm_stopped,
            absolute_pressure=profile.absolute_pressure,
        )

    def _values(self, cells: list[str]) -> dict[str, float | bool | None]:
        # `float` agrees with Numbers.read on every cell that it accepts, bar underscores and the n of nan.
        picked = self._pick(cells)
        joined = "\n".join(picked)
        if self._plain and not ("_" in joined or "n" in joined or "N" in joined):
            if self._numbers.mark == ",":
                picked = joined.replace(".", "?").replace(",", ".").split("\n")
            try:
                if "" in picked:
                    sources = zip(self._names, self._gains, picked, strict=False)
                    return {name: gain * float(cell) for name, gain, cell in sources if cell}
                return dict(zip(self._names, map(mul, self._gains, map(float, picked)), strict=False))
            except ValueError:
                pass
        values: dict[str, float | bool | None] = {}
        for source in self.layout.sources:
            try:
                number = self._numbers.read(cells[source.index])
            except MalformedError as error:
                if source.asked_for or cells[source.index].strip("0123456789+-., ") == "":
                    title = self.layout.titles[source.index].strip()
                    raise MalformedError(f"in column {title!r}, {error}") from None
            else:
                if not math.isnan(number):
                    values[source.channel] = number * source.gain + source.offset
        return values

    def _seq(self, cell: str) -> int | None:
        number = self._numbers.read(cell)
        if math.isnan(number):
            return None
        if not (0 <= number < MAX_SEQ and number.is_integer()):
            raise MalformedError(f"{cell[:40]!r} is not a sequence number")
        return int(number)


class Table:
    """Follows one sender's lines. Each header starts it afresh; before any, the profile's order applies."""

    def __init__(
        self, input_name: str, profile: Profile | None, time: Time | None = None, mark: str | None = None
    ) -> None:
        """`time` and the decimal `mark` are what a look ahead in a file has shown."""
        if profile is not None and profile.is_for_ros:
            raise FileError(profile.name, "this profile is for ROS topics, not for a table")
        self._input = input_name
        self._profile = profile
        self._time = time
        self._mark = mark
        self._rows: Rows | None = None
        # Until a row fits a new header, that header may be a damaged line, and these rows may go on.
        self._before: Rows | None = None
        self._refusal: str | None = None

    @property
    def mode(self) -> str | None:
        """The flight mode in the latest row that named one."""
        return self._rows.mode if self._rows else None

    def read(self, line: str, at: float) -> NavSample | None:
        """None for a header, or a line with no reading. Raises MalformedError for one that is no row."""
        try:
            sample = self._first_row(line, at) if self._rows is None else self._rows.read(line, at)
        except MalformedError:
            if self._take_header(line) or is_blank(line):
                return None
            if self._before is None or not self._before.fits(line):
                raise
            sample = self._before.read(line, at)
            self._rows = self._before
        self._before = None
        return sample

    def _take_header(self, line: str) -> bool:
        try:
            layout = match_header(line, self._profile, self._time)
        except MalformedError as error:
            # The tail of a header, from joining mid-line, says nothing against the profile's order.
            if self._profile is None or not key(",".join(self._profile.order())).endswith(key(line)):
                self._refusal = f"its header was refused, since {error}"
            raise
        if layout is not None:
            self._before = self._before or self._rows
            self._rows = Rows(layout, self._input, self._mark)
            if self._before is not None and len(self._before.layout.titles) == len(layout.titles):
                self._before = None
        return layout is not None

    def _first_row(self, line: str, at: float) -> NavSample | None:
        if self._refusal is not None:
            raise MalformedError(self._refusal)
        if self._profile is None or not (self._profile.channels or self._profile.quaternion):
            raise MalformedError("no header has come yet, and no profile gives the order of the columns")
        order = self._profile.order()
        # Commas come last: in a row that other separators fit, they mark decimals.
        for separator in sorted(SEPARATORS, key=lambda it: it in ", "):
            if len(order) in (len(split(text, separator)) for text in (line, line.removesuffix(separator))):
                rows = Rows(lay_out(order, separator, self._profile), self._input, self._mark)
                sample = rows.read(line, at)
                self._rows = rows
                return sample
        raise MalformedError(f"it is neither the profile's header nor a row of its {len(order)} columns")


class LineDecoder:
    """Text lines from a live input, in chunks of any size. Never raises.

    Keep one across a reconnection: the sender will not repeat its header.
    """

    def __init__(self, input_name: str, profile: Profile | None = None) -> None:
        self._input = input_name
        self._lines = Lines()
        self._table = Table(input_name, profile)
        self._mode: str | None = None
        # We may have joined within the first number, and only the second line can tell. None once it has.
        self._opening: list[str] | None = []

    def feed(self, data: bytes, at: float) -> list[NavSample | AutopilotReport | Skipped]:
        events: list[NavSample | AutopilotReport | Skipped] = []
        lines = self._lines.feed(data)
        if self._opening is not None:
            lines = self._opening + lines
            if len(lines) < 2:
                self._opening = lines
                return events
            self._opening = None
            if _starts_short(lines[0], lines[1]):
                events.append(Skipped(at, self._input, "malformed", "the first line lacks its start"))
                del lines[0]
        for line in lines:
            try:
                if (sample := self._table.read(line, at)) is not None:
                    if self._table.mode != self._mode:
                        self._mode = self._table.mode
                        events.append(AutopilotReport(at=at, input=self._input, mode=self._mode))
                    events.append(sample)
            except MalformedError as error:
                events.append(Skipped(at, self._input, "malformed", f"a line was skipped: {error}"))
        return events


def _starts_short(first: str, second: str) -> bool:
    """Whether the first row's leading number lacks a sign, digits or a point that the second's has."""
    cut, whole = _LEADING.match(first), _LEADING.match(second)
    if cut is None or whole is None:
        return False
    return len(cut[1]) < len(whole[1]) or (bool(whole[2]) and not cut[2] and cut[1] != whole[1])
