"""Drafts a profile from a table's titles and first rows. Every guess is marked for a person to check."""

from itertools import pairwise
from pathlib import Path
from statistics import median_low

from auvdiag import recordings
from auvdiag.channels import CHANNELS, MAX_CHANNELS
from auvdiag.decode import units
from auvdiag.decode.header import key
from auvdiag.decode.profile import FOLDER, VERSION, builtin_profiles
from auvdiag.errors import FileError
from auvdiag.inspection.guesses import SIGNS, guess_channel, quote, split_unit, toml_key
from auvdiag.recordings import Identity, NeedsProfileError, ReadOptions, bag
from auvdiag.recordings.formats import format_of
from auvdiag.recordings.table.text import TextTable

_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
TIME_PATTERNS = ("iso", *(f"{date} %H:%M:%S{fraction}" for date in _DATES for fraction in (".%f", "")))
PREAMBLE = f"""\
{SIGNS}
version = {VERSION}
# pwm_stopped = 1500
# absolute_pressure = true
# commands = ["rudder", "motor_rpm"]"""


def draft_profile(path: Path, options: ReadOptions) -> str:
    """A profile to edit: the built-in one that reads the file, or else a guess."""
    if format_of(path) is bag:
        from auvdiag.inspection.draft_bag import draft_bag

        return draft_bag(path)
    try:
        identity = recordings.identify(path, options)
    except NeedsProfileError:
        identity = Identity("navigation", "csv")
    if (identity.kind, identity.format) != ("navigation", "csv"):
        raise FileError(
            path, "only a bag or a table of navigation data takes a profile, so there is none to write"
        )
    if identity.profile in builtin_profiles():
        return (FOLDER / f"{identity.profile}.toml").read_text(encoding="utf-8")
    return _draft_table(TextTable(path), options.rate_hz)


def _draft_table(table: TextTable, rate_hz: float | None) -> str:
    if not table.rows:
        raise FileError(table.path, "it has no rows of numbers")
    keys = [key(title) for title in table.titles]
    titles = [
        title if key(title) and keys.count(key(title)) == 1 else f"column{number}"
        for number, title in enumerate(table.titles, 1)
    ]
    lines = [PREAMBLE]
    if not any(table.titles):
        lines.append(f"columns = [{', '.join(map(quote, titles))}]")
    if table.numbers.mark == ",":
        lines.append('decimal = ","')
    time_index = _time_index(table) if rate_hz is None else None
    lines += ["", "[time]", *_time(table, titles, time_index, rate_hz)]
    seq_index = next((index for index, title in enumerate(titles) if key(title) == "seq"), None)
    if seq_index is not None:
        lines.append(f"seq = {quote(titles[seq_index])}")
    lines += ["", "[channels]"]
    numeric = [it for it in range(table.width) if it not in (time_index, seq_index) and table.column(it)]
    numeric = [it for it in numeric if not _is_row_number(table, it)]
    guesses = {index: guess_channel(table.titles[index] or titles[index]) for index in numeric}
    taken: set[str] = set()
    # Ours first, so that the limit on channels falls on the others.
    for index in sorted(numeric, key=lambda it: guesses[it][0] not in CHANNELS):
        channel, unit = guesses[index]
        usable = channel not in taken and len(taken) < MAX_CHANNELS
        lines.append(("" if usable else "# ") + _entry(channel, titles[index], unit))
        taken.add(channel)
    if not taken:
        raise FileError(table.path, "it has no column of readings")
    return "\n".join(lines) + "\n"


def _time_index(table: TextTable) -> int | None:
    """The column titled as a time, or else the first that holds dates or only ever rises."""
    if (index := table.time_index()) is not None:
        return index
    for index in range(table.width):
        if _is_row_number(table, index):
            continue
        column = table.column(index)
        rises = len(column) > 2 and all(earlier < later for earlier, later in pairwise(column))
        if (rises and guess_channel(table.titles[index])[0] not in CHANNELS) or table.rows[0][index].count(
            ":"
        ) >= 2:
            return index
    return None


def _is_row_number(table: TextTable, index: int) -> bool:
    """Whether it is the index that pandas or R writes, which has no name in a header that names the rest."""
    title, column = table.titles[index], table.column(index)
    if not any(table.titles) or (title and not title.startswith("Unnamed: ")) or len(column) < 2:
        return False
    return median_low(later - earlier for earlier, later in pairwise(column)) == 1


def _time(table: TextTable, titles: list[str], index: int | None, rate_hz: float | None) -> list[str]:
    if index is None:
        return [f"rate_hz = {rate_hz or 10}" + ("" if rate_hz else "  # CHECK: no time column was found")]
    example = table.rows[0][index].strip()
    if ":" in example:
        formats = [it for it in (*TIME_PATTERNS, "hhmmss") if table.step_s(index, it) is not None]
    elif (unit := split_unit(titles[index], list(units.SECONDS))[1]) in units.SECONDS:
        formats = [unit]
    else:
        # Navigation is logged between 1 and 1000 times a second, or not much slower.
        formats = [it for it in units.SECONDS if 1e-3 <= (table.step_s(index, it) or 0) <= 5]
    others = f", or {' or '.join(formats[1:])}" if formats[1:] else ""
    lines = [
        f"column = {quote(titles[index])}",
        f"format = {quote((formats or ['s'])[0])}  # CHECK: guessed from {quote(example[:40])}{others}",
    ]
    if table.step_s(index, (formats or ["s"])[0]) == 0:
        cells = [row[index] for row in table.rows]
        lines.append(f"rate_hz = {max(map(cells.count, set(cells)))}  # CHECK: rows share whole seconds")
    return lines


def _entry(channel: str, title: str, unit: str | None) -> str:
    name = toml_key(channel)
    if channel not in CHANNELS or not CHANNELS[channel].unit:
        return f"{name} = {quote(title)}"
    if unit and units.worth(channel, unit) is None:
        unit = None
    entry = f"{name} = {{ column = {quote(title)}, unit = {quote(unit or CHANNELS[channel].unit)} }}"
    return entry if unit else f"{entry}  # CHECK: the unit is a guess"
