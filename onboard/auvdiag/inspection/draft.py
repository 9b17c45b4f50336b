"""Drafts a profile from a table's titles and first rows. Every guess is marked for a person to check."""

import json
import re
from itertools import pairwise
from pathlib import Path

from auvdiag import recordings
from auvdiag.channels import CHANNELS, MAX_CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.decode.header import channel_named, key, name_and_unit
from auvdiag.decode.profile import FOLDER, builtin_profiles
from auvdiag.errors import FileError
from auvdiag.recordings import Identity, NeedsProfileError, ReadOptions
from auvdiag.recordings.table.text import TextTable

# What people call our channels, as patterns for a title with its spaces and underscores removed.
ALIASES = {
    r"(water|vehicle)depth": "depth",
    r"(water)?press(ure)?(abs)?": "pressure",
    r"phi": "roll",
    r"theta": "pitch",
    r"heading|hdg|psi": "yaw",
    r"(?:g|gyro?|w|omega)x|rollspeed": "roll_rate",
    r"(?:g|gyro?|w|omega)y|pitchspeed": "pitch_rate",
    r"(?:g|gyro?|w|omega)z|yawspeed": "yaw_rate",
    r"(?:a|acc|acceleration)([xyz])": r"accel_\1",
    r"([xyz])acc(?:el)?": r"accel_\1",
    r"(?:motor|thruster|servo|esc)(\d+)(?:raw|pwm)?": r"pwm\1",
    r"volts?|vbatt?|batt(ery)?v(olts?|oltage)?": "voltage",
    r"amps|curr|ibatt?|batt(ery)?(a|current)": "current",
}
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
TIME_PATTERNS = ("iso", *(f"{date} %H:%M:%S{fraction}" for date in _DATES for fraction in (".%f", "")))
PREAMBLE = """\
# A draft. Check each unit and sign: depth is positive down and the body axes are forward-right-down,
# so a level vehicle's accel_z is -9.8. Add `negate = true` to a column that runs the other way.
version = 2
# pwm_stopped = 1500
# absolute_pressure = true
# commands = ["rudder", "motor_rpm"]"""


def draft_profile(path: Path, options: ReadOptions) -> str:
    """A profile to edit: the built-in one that reads the file, or else a guess."""
    try:
        identity = recordings.identify(path, options)
    except NeedsProfileError as error:
        identity = Identity("navigation", error.format)
    if (identity.kind, identity.format) != ("navigation", "csv"):
        raise FileError(path, "only a table of navigation data takes a profile, so there is none to write")
    if identity.profile in builtin_profiles():
        return (FOLDER / f"{identity.profile}.toml").read_text(encoding="utf-8")
    return _draft_table(TextTable(path), options.rate_hz)


def _draft_table(table: TextTable, rate_hz: float | None) -> str:
    if not table.rows:
        raise FileError(table.path, "it has no rows of numbers")
    titles = [title or f"column{number}" for number, title in enumerate(table.titles, 1)]
    lines = [PREAMBLE]
    if not any(table.titles):
        lines.append(f"columns = [{', '.join(map(_quote, titles))}]")
    if table.numbers.mark == ",":
        lines.append('decimal = ","')
    time_index = _time_index(table) if rate_hz is None else None
    lines += ["", "[time]", *_time(table, titles, time_index, rate_hz)]
    seq_index = next((index for index, title in enumerate(titles) if key(title) == "seq"), None)
    if seq_index is not None:
        lines.append(f"seq = {_quote(titles[seq_index])}")
    lines += ["", "[channels]"]
    numeric = [it for it in range(table.width) if it not in (time_index, seq_index) and table.column(it)]
    guesses = {index: _channel(titles[index]) for index in numeric}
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
        column = table.column(index)
        rises = len(column) > 2 and all(earlier < later for earlier, later in pairwise(column))
        if (rises and not channel_named(table.titles[index])) or table.rows[0][index].count(":") >= 2:
            return index
    return None


def _time(table: TextTable, titles: list[str], index: int | None, rate_hz: float | None) -> list[str]:
    if index is None:
        return [f"rate_hz = {rate_hz or 10}" + ("" if rate_hz else "  # CHECK: no time column was found")]
    example = table.rows[0][index].strip()
    if ":" in example:
        formats = [it for it in (*TIME_PATTERNS, "hhmmss") if table.step_s(index, it) is not None]
    elif (unit := _split_unit(titles[index], list(units.SECONDS))[1]) in units.SECONDS:
        formats = [unit]
    else:
        # Navigation is logged between 1 and 1000 times a second, or not much slower.
        formats = [it for it in units.SECONDS if 1e-3 <= (table.step_s(index, it) or 0) <= 5]
    others = f", or {' or '.join(formats[1:])}" if formats[1:] else ""
    lines = [
        f"column = {_quote(titles[index])}",
        f"format = {_quote((formats or ['s'])[0])}  # CHECK: guessed from {_quote(example[:40])}{others}",
    ]
    if table.step_s(index, (formats or ["s"])[0]) == 0:
        cells = [row[index] for row in table.rows]
        lines.append(f"rate_hz = {max(map(cells.count, set(cells)))}  # CHECK: rows share whole seconds")
    return lines


def _split_unit(title: str, known: list[str]) -> tuple[str, str | None]:
    """`Depth (ft)` and `depth_ft` are both depth, in ft."""
    name, unit = name_and_unit(title)
    for spelling in sorted(known, key=len, reverse=True) if unit is None else ():
        ending = re.escape(spelling.casefold()).replace("/", "(/|_|p|_per_)?")
        if match := re.fullmatch(f"(.+?)_{ending}", name):
            return match[1], spelling
    return name, unit


def _channel(title: str) -> tuple[str, str | None]:
    spellings = [spelling for factors in units.FACTORS.values() for spelling in factors]
    for name, unit in (name_and_unit(title), _split_unit(title, spellings)):
        if channel := channel_named(name):
            return channel, unit
        for pattern, template in ALIASES.items():
            if (match := re.fullmatch(pattern, key(name))) and match.expand(template) in CHANNELS:
                return match.expand(template), unit
    return name_and_unit(title)[0][:MAX_NAME_LENGTH] or "unnamed", None


def _entry(channel: str, title: str, unit: str | None) -> str:
    name = channel if re.fullmatch(r"[a-z0-9_]+", channel) else _quote(channel)
    if channel not in CHANNELS or not CHANNELS[channel].unit:
        return f"{name} = {_quote(title)}"
    if unit and units.worth(channel, unit) is None:
        unit = None
    entry = f"{name} = {{ column = {_quote(title)}, unit = {_quote(unit or CHANNELS[channel].unit)} }}"
    return entry if unit else f"{entry}  # CHECK: the unit is a guess"


def _quote(text: str) -> str:
    """A TOML string that is also safe to print."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in escaped)
