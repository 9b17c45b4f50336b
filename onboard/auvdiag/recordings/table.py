"""CSV and its relatives. Navigation is read here, and vibration handed on."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.decode import units
from auvdiag.decode.header import Layout, channel_named, match_header
from auvdiag.decode.profile import Profile, Time
from auvdiag.decode.table import Table
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import Event, Skipped
from auvdiag.recordings import manifest
from auvdiag.recordings.chunks import INPUT, Timeline
from auvdiag.recordings.options import Identity, ReadOptions
from auvdiag.recordings.sheet import Sheet

# No navigation sensor is logged faster than this, and no useful vibration slower.
MAX_NAVIGATION_HZ = 1500
# This many more good rows than bad ones show that the table is understood.
PROOF_ROWS = 10
DRAFT_HINT = "`auvdiag inspect` drafts a profile for --profile"


class UnknownTableError(FileError):
    """A table that cannot be read until a profile says what its columns mean."""


def identify(path: Path, options: ReadOptions) -> Identity:
    sheet = Sheet(path)
    if _vibration_rate(sheet, options):
        return Identity("vibration", "csv")
    profile = _Navigation(sheet, options).profile
    return Identity("navigation", "csv", profile.model, profile.name or None)


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    sheet = Sheet(path)
    if rate_hz := _vibration_rate(sheet, options):
        from auvdiag.recordings import columns

        yield from columns.read(sheet, options, rate_hz)
    else:
        yield from _Navigation(sheet, options).events()


def _vibration_rate(sheet: Sheet, options: ReadOptions) -> float | None:
    """The sample rate, if the table holds vibration."""
    channels = {channel_named(title) or "accel" for title in sheet.titles}
    navigates = any(not channel.startswith("accel") for channel in channels)
    if options.profile is not None or (navigates and not options.columns):
        return None
    rate_hz = options.rate_hz or manifest.number_for(sheet.path, "sample_rate")
    index = sheet.time_index()
    step_s = None if index is None else sheet.step_s(index, "s")
    if rate_hz is None and (options.columns or 0 < (step_s or 0) < 1 / MAX_NAVIGATION_HZ):
        raise FileError(sheet.path, "to read it as vibration, give its samples a second with --rate")
    return rate_hz


class _Navigation:
    """Finds the header, and refuses at once a table whose first rows mostly cannot be read."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet = sheet
        self._given = options.loaded_profile()
        self._time = sheet.evident_time()
        if options.rate_hz is not None and sheet.time_index() is None:
            self._time = Time(rate_hz=options.rate_hz)
        self._start, layout = self._find_header()
        profile = self._given if layout is None else layout.profile
        if profile is None:
            raise UnknownTableError(sheet.path, self._why_no_header())
        self.profile: Profile = profile
        self._units_row = None if layout is None else self._find_units_row(layout)
        self._try_head()

    def events(self) -> Iterator[Event]:
        table, timeline, start = self._table(), Timeline(), self._start
        for index, line in enumerate(self._sheet.lines()):
            try:
                if index < start or index == self._units_row:
                    continue
                if (sample := table.read(line, 0.0)) is not None:
                    sample.at = timeline.place(sample.t)
                    yield sample
            except MalformedError as error:
                yield Skipped(timeline.now, INPUT, "malformed", f"line {index + 1}: {error}")
        if self._sheet.cut_line is not None:
            yield Skipped(timeline.now, INPUT, "malformed", f"line {self._sheet.cut_line}: it is cut off")

    def _table(self) -> Table:
        return Table(INPUT, self._given, self._time, self._sheet.numbers.mark)

    def _find_header(self) -> tuple[int, Layout | None]:
        """The last header above the rows, or failing that the first among them."""
        found: tuple[int, Layout | None] = (self._sheet.first_row, None)
        refusal = None
        for index, line in enumerate(self._sheet.head):
            if index >= self._sheet.first_row and (found[1] or refusal):
                break
            try:
                if layout := match_header(line, self._given, self._time):
                    found = index, layout
            except MalformedError as error:
                refusal = f"line {index + 1}: {error}"
        if found[1] is None and refusal:
            raise FileError(self._sheet.path, refusal)
        if found[1] is None and self._given is not None and self._has_other_header(self._given):
            wanted = ", ".join(self._given.order()[:6])
            raise FileError(self._sheet.path, f"its header lacks the profile's columns ({wanted}, ...)")
        return found

    def _find_units_row(self, layout: Layout) -> int | None:
        """A line of units under the header is passed over, unless it contradicts how we read a column."""
        index = self._start + 1
        if index >= min(self._sheet.first_row, len(self._sheet.head)):
            return None
        cells = [cell.strip(' ()[]"') for cell in self._sheet.head[index].split(layout.separator)]
        if len(cells) != len(layout.titles) or any(map(self._sheet.numbers.is_number, cells)):
            return None
        stated = [
            (source.index, units.worth(source.channel, cells[source.index]), source.gain)
            for source in layout.sources
        ]
        if layout.time_index is not None and layout.profile.time.format in units.SECONDS:
            per_second = units.SECONDS.get(cells[layout.time_index])
            stated.append((layout.time_index, per_second, units.SECONDS[layout.profile.time.format]))
        for column, worth, used in stated if layout.profile.pass_through else ():
            if worth is not None and worth != abs(used):
                title, unit = layout.titles[column].strip(), cells[column]
                fix = f"title the column '{title} ({unit})', or give the unit in a profile"
                raise FileError(self._sheet.path, f"line {index + 1}: a row of units is not applied; {fix}")
        return index

    def _has_other_header(self, profile: Profile) -> bool:
        titles = [title for title in self._sheet.titles if title]
        return not profile.channels or 2 * len(titles) > self._sheet.width

    def _why_no_header(self) -> str:
        sheet, index = self._sheet, self._sheet.time_index()
        if index is not None and any(map(channel_named, sheet.titles)) and sheet.rows:
            title, example = sheet.titles[index], sheet.rows[0][index][:40]
            return f"the unit or format of its time column {title!r} ({example!r}) is unclear; {DRAFT_HINT}"
        return (
            "no line is a known header, or one with a column `t` and our channel names; "
            f"{DRAFT_HINT}, and a table of vibration needs --rate"
        )

    def _try_head(self) -> None:
        table, good, problems = self._table(), 0, []
        for number, line in enumerate(self._sheet.head[self._start :], self._start + 1):
            try:
                sample = None if number - 1 == self._units_row else table.read(line, 0.0)
                good += sample is not None and bool(sample.values)
            except MalformedError as error:
                problems.append(f"line {number}: {error}")
            if good > len(problems) + PROOF_ROWS:
                break
        if len(problems) > good:
            raise FileError(self._sheet.path, problems[0])
        if not good:
            raise FileError(self._sheet.path, "it has no rows of readings under its header")
