"""Vibration in the columns of a table."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from auvdiag.decode import units
from auvdiag.decode.cells import is_blank, split
from auvdiag.decode.header import TIME_TITLE, channel_named, name_and_unit
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import Event, Floats, Skipped
from auvdiag.recordings import manifest, waveform
from auvdiag.recordings.chunks import INPUT
from auvdiag.recordings.options import ReadOptions
from auvdiag.recordings.table.text import TextTable

COUNTERS = frozenset({"index", "sample", "seq", "n"})
# A time column may disagree with --rate by this share, through rounding or a cheap oscillator.
RATE_TOLERANCE = 0.05
# No navigation sensor is logged faster than this, and no useful vibration slower.
MAX_NAVIGATION_HZ = 1500


def rate_of(table: TextTable, options: ReadOptions) -> float | None:
    """The sample rate, if the table holds vibration."""
    channels = {channel_named(title) or "accel" for title in table.titles}
    navigates = any(not channel.startswith("accel") for channel in channels)
    if options.profile is not None or (navigates and not options.columns):
        return None
    rate_hz = options.rate_hz or manifest.number_for(table.path, "sample_rate")
    index = table.time_index()
    step_s = None if index is None else table.step_s(index, "s")
    if rate_hz is None and (options.columns or 0 < (step_s or 0) < 1 / MAX_NAVIGATION_HZ):
        raise FileError(table.path, "to read it as vibration, give its samples a second with --rate")
    return rate_hz


def read(table: TextTable, options: ReadOptions, rate_hz: float) -> Iterator[Event]:
    if not table.rows:
        raise FileError(table.path, "it has no rows of numbers")
    candidates = [index for index in range(table.width) if _is_signal(table, index)]
    letters = {index: name_and_unit(table.titles[index])[0][-1:] for index in candidates}
    if set(letters.values()) <= set("xyz"):
        candidates.sort(key=letters.__getitem__)
    axes = waveform.choose_axes(table.path, options, table.titles, candidates)
    _check_rate(table, rate_hz)
    _check_head(table, axes)
    scale = waveform.stated_scale(table.path, options)
    gains = np.array([1.0 if scale else _g_per_unit(table, index) for index in axes], np.float32)
    packets = waveform.Packets(table.path, options, rate_hz, scale or 1.0)
    lines = (line for line in islice(table.lines(), table.first_row, None) if not is_blank(line))
    while block := list(islice(lines, waveform.PACKET_SAMPLES)):
        yield from packets.of(_parse(table, block, axes) * gains)
    if table.cut_line is not None:
        yield Skipped(packets.now, INPUT, "malformed", f"line {table.cut_line}: it is cut off")


def _is_signal(table: TextTable, index: int) -> bool:
    """Not text, and not a time or a counter, whether by its title or by only ever rising."""
    name = name_and_unit(table.titles[index])[0]
    if TIME_TITLE.fullmatch(name) or name in COUNTERS:
        return False
    cells = [row[index].strip() for row in table.rows]
    if not any(cell and not cell.strip("0123456789+-.,eE") for cell in cells):
        return False
    column = table.column(index)
    return table.width == 1 or len(column) < 200 or not (np.diff(column) > 0).all()


def _check_rate(table: TextTable, rate_hz: float) -> None:
    index = table.time_index()
    times = [] if index is None else table.column(index)
    if len(times) < 2 or not (np.diff(times) > 0).all():
        return
    step = (times[-1] - times[0]) / (len(times) - 1)
    # A step of exactly one is a count of samples.
    if step != 1 and all(abs(step * rate_hz / it - 1) > RATE_TOLERANCE for it in units.SECONDS.values()):
        raise FileError(table.path, f"its time column steps by {step:g}, which does not fit {rate_hz:g} Hz")


def _check_head(table: TextTable, axes: list[int]) -> None:
    lines = table.head[table.first_row :]
    problems = []
    for number, line in enumerate(lines, table.first_row + 1):
        try:
            if not is_blank(line):
                _row(table, line, axes)
        except MalformedError as error:
            problems.append(f"line {number}: {error}")
    if 4 * len(problems) > len(lines):
        raise FileError(table.path, problems[0])


def _g_per_unit(table: TextTable, index: int) -> float:
    unit = name_and_unit(table.titles[index])[1]
    try:
        return units.factor("accel_x", unit or "g") / units.GRAVITY
    except ValueError:
        raise FileError(
            table.path, f"column {table.titles[index]!r} needs --scale, in g per {unit}"
        ) from None


def _row(table: TextTable, line: str, axes: list[int]) -> list[float]:
    cells = split(line, table.separator)
    if len(cells) != table.width:
        raise MalformedError(f"it has {len(cells)} cells where {table.width} are expected")
    table.numbers.learn(cells)
    return [table.numbers.read(cells[index]) for index in axes]


def _parse(table: TextTable, lines: list[str], axes: list[int]) -> Floats:
    """[time, axis], with NaN for a row that cannot be read."""
    rows = None
    if table.numbers.mark != ",":
        try:
            delimiter = None if table.separator == " " else table.separator
            cells = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
            rows = cells[:, axes] if cells.shape == (len(lines), table.width) else None
        except ValueError:
            pass
    if rows is None:
        rows = np.full((len(lines), len(axes)), math.nan)
        for row, line in zip(rows, lines, strict=True):
            with suppress(MalformedError):
                row[:] = _row(table, line, axes)
    with np.errstate(over="ignore"):
        return rows.astype(np.float32)
