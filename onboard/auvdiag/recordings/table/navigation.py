"""Navigation in the rows of a table."""

from collections.abc import Iterator

from auvdiag.decode import units
from auvdiag.decode.header import Layout, channel_named, match_header
from auvdiag.decode.profile import Profile, Time, builtin_profiles
from auvdiag.decode.table import Table
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import AutopilotReport, Event, Skipped
from auvdiag.recordings.chunks import INPUT, placed
from auvdiag.recordings.options import Identity, NeedsProfileError, ReadOptions
from auvdiag.recordings.table import coarse_time, qgc
from auvdiag.recordings.table.text import TextTable

# This many more good rows than bad ones show that the table is understood.
PROOF_ROWS = 10
DRAFT_HINT = "`auvdiag inspect` drafts a profile for --profile"


class NavigationTable:
    """Finds the header, and refuses at once a table whose first rows mostly cannot be read."""

    def __init__(self, text: TextTable, options: ReadOptions) -> None:
        self._text = text
        self._given = options.loaded_profile()
        if self._given is not None and self._given.is_for_ros:
            raise FileError(text.path, f"it is a table, and the profile {self._given.name} is for ROS topics")
        self._time = text.evident_time()
        if options.rate_hz is not None and text.time_index() is None:
            self._time = Time(rate_hz=options.rate_hz)
        self._start, layout = self._find_header()
        profile = self._given if layout is None else layout.profile
        if profile is None:
            raise NeedsProfileError(text.path, self._why_no_header())
        self.profile: Profile = profile
        self._units_row = None if layout is None else self._find_units_row(layout)
        self._notes: list[str] = []
        if layout is not None and profile in (builtin_profiles()["qgc"], builtin_profiles()["qgc-feet"]):
            self.profile, note = qgc.adapt(text, layout, self._given is not None)
            self._given, self._notes = self.profile, [note]
        self._try_head()
        # Rows that are counted have times of their own already.
        self._pace = None if self.profile.time.rate_hz else self._find_pace(options.rate_hz)

    def identity(self) -> Identity:
        profile = self.profile
        return Identity("navigation", "csv", profile.model, profile.name or None, notes=tuple(self._notes))

    def events(self) -> Iterator[Event]:
        return placed(coarse_time.spread(self._rows(), self._pace) if self._pace else self._rows())

    def _rows(self) -> Iterator[Event]:
        """With their stamps as written, and no `at` yet."""
        table, start, mode = self._table(), self._start, None
        for index, line in enumerate(self._text.lines()):
            try:
                if index < start or index == self._units_row:
                    continue
                if (sample := table.read(line, 0.0)) is not None:
                    if table.mode != mode:
                        mode = table.mode
                        yield AutopilotReport(at=0.0, input=INPUT, mode=mode)
                    yield sample
            except MalformedError as error:
                yield Skipped(0.0, INPUT, "malformed", f"line {index + 1}: {error}")
        if self._text.cut_line is not None:
            yield Skipped(0.0, INPUT, "malformed", f"line {self._text.cut_line}: it is cut off")

    def _find_pace(self, rate_hz: float | None) -> coarse_time.Pace:
        pace = coarse_time.survey(self._rows(), rate_hz)
        if pace.most_rows >= coarse_time.STUCK_ROWS:
            shared = f"up to {pace.most_rows} rows share one time"
            if pace.step_s is None:
                raise FileError(self._text.path, f"{shared}; give its rows a second with --rate")
            self._notes.append(
                f"{shared}, so they are spread evenly, at about {1 / pace.step_s:.3g} a second"
            )
        return pace

    def _table(self) -> Table:
        return Table(INPUT, self._given, self._time, self._text.numbers.mark)

    def _find_header(self) -> tuple[int, Layout | None]:
        """The last header above the rows, or failing that the first among them."""
        found: tuple[int, Layout | None] = (self._text.first_row, None)
        refusal = None
        for index, line in enumerate(self._text.head):
            if index >= self._text.first_row and (found[1] or refusal):
                break
            try:
                if layout := match_header(line, self._given, self._time):
                    found = index, layout
            except MalformedError as error:
                refusal = f"line {index + 1}: {error}"
        if found[1] is None and refusal:
            raise FileError(self._text.path, refusal)
        if found[1] is None and self._given is not None and self._has_other_header(self._given):
            wanted = ", ".join(self._given.order()[:6])
            raise FileError(self._text.path, f"its header lacks the profile's columns ({wanted}, ...)")
        return found

    def _find_units_row(self, layout: Layout) -> int | None:
        """A line of units under the header is passed over, unless it contradicts how we read a column."""
        index = self._start + 1
        if index >= min(self._text.first_row, len(self._text.head)):
            return None
        cells = [cell.strip(' ()[]"') for cell in self._text.head[index].split(layout.separator)]
        if len(cells) != len(layout.titles) or any(map(self._text.numbers.is_number, cells)):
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
                raise FileError(self._text.path, f"line {index + 1}: a row of units is not applied; {fix}")
        return index

    def _has_other_header(self, profile: Profile) -> bool:
        titles = [title for title in self._text.titles if title]
        return not profile.channels or 2 * len(titles) > self._text.width

    def _why_no_header(self) -> str:
        text, index = self._text, self._text.time_index()
        if index is not None and any(map(channel_named, text.titles)) and text.rows:
            title, example = text.titles[index], text.rows[0][index][:40]
            return f"the unit or format of its time column {title!r} ({example!r}) is unclear; {DRAFT_HINT}"
        return (
            "no line is a known header, or one with a column `t` and our channel names; "
            f"{DRAFT_HINT}, and a table of vibration needs --rate"
        )

    def _try_head(self) -> None:
        table, good, problems = self._table(), 0, []
        for number, line in enumerate(self._text.head[self._start :], self._start + 1):
            try:
                sample = None if number - 1 == self._units_row else table.read(line, 0.0)
                good += sample is not None
            except MalformedError as error:
                problems.append(f"line {number}: {error}")
            if good > len(problems) + PROOF_ROWS:
                break
        if len(problems) > good:
            raise FileError(self._text.path, problems[0])
        if not good:
            raise FileError(self._text.path, "it has no rows of readings under its header")
