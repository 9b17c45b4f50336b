"""Vibration in the columns of a table."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from auvdiag.decode import units
from auvdiag.decode.cells import is_blank, split
from auvdiag.decode.header import TIME_TITLE, name_and_unit
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import Event, Floats, Skipped
from auvdiag.recordings import waveform
from auvdiag.recordings.chunks import INPUT
from auvdiag.recordings.options import ReadOptions
from auvdiag.recordings.sheet import Sheet

COUNTERS = frozenset({"index", "sample", "seq", "n"})
# A time column may disagree with --rate by this share, through rounding or a cheap oscillator.
RATE_TOLERANCE = 0.05


def read(sheet: Sheet, options: ReadOptions, rate_hz: float) -> Iterator[Event]:
    if not sheet.rows:
        raise FileError(sheet.path, "it has no rows of numbers")
    candidates = [index for index in range(sheet.width) if _is_signal(sheet, index)]
    letters = {index: name_and_unit(sheet.titles[index])[0][-1:] for index in candidates}
    if set(letters.values()) <= set("xyz"):
        candidates.sort(key=letters.__getitem__)
    axes = waveform.choose_axes(sheet.path, options, sheet.titles, candidates)
    _check_rate(sheet, rate_hz)
    _check_head(sheet, axes)
    scale = waveform.stated_scale(sheet.path, options)
    gains = np.array([1.0 if scale else _g_per_unit(sheet, index) for index in axes], np.float32)
    packets = waveform.Packets(options.thruster, rate_hz, scale or 1.0)
    lines = (line for line in islice(sheet.lines(), sheet.first_row, None) if not is_blank(line))
    while block := list(islice(lines, waveform.PACKET_SAMPLES)):
        yield from packets.of(_parse(sheet, block, axes) * gains)
    if sheet.cut_line is not None:
        yield Skipped(packets.now, INPUT, "malformed", f"line {sheet.cut_line}: it is cut off")


def _is_signal(sheet: Sheet, index: int) -> bool:
    """Not text, and not a time or a counter, whether by its title or by only ever rising."""
    name = name_and_unit(sheet.titles[index])[0]
    if TIME_TITLE.fullmatch(name) or name in COUNTERS:
        return False
    cells = [row[index].strip() for row in sheet.rows]
    if not any(cell and not cell.strip("0123456789+-.,eE") for cell in cells):
        return False
    column = sheet.column(index)
    return sheet.width == 1 or len(column) < 200 or not (np.diff(column) > 0).all()


def _check_rate(sheet: Sheet, rate_hz: float) -> None:
    index = sheet.time_index()
    times = [] if index is None else sheet.column(index)
    if len(times) < 2 or not (np.diff(times) > 0).all():
        return
    step = (times[-1] - times[0]) / (len(times) - 1)
    # A step of exactly one is a count of samples.
    if step != 1 and all(abs(step * rate_hz / it - 1) > RATE_TOLERANCE for it in units.SECONDS.values()):
        raise FileError(sheet.path, f"its time column steps by {step:g}, which does not fit {rate_hz:g} Hz")


def _check_head(sheet: Sheet, axes: list[int]) -> None:
    lines = sheet.head[sheet.first_row :]
    problems = []
    for number, line in enumerate(lines, sheet.first_row + 1):
        try:
            if not is_blank(line):
                _row(sheet, line, axes)
        except MalformedError as error:
            problems.append(f"line {number}: {error}")
    if 4 * len(problems) > len(lines):
        raise FileError(sheet.path, problems[0])


def _g_per_unit(sheet: Sheet, index: int) -> float:
    unit = name_and_unit(sheet.titles[index])[1]
    try:
        return units.factor("accel_x", unit or "g") / units.GRAVITY
    except ValueError:
        raise FileError(
            sheet.path, f"column {sheet.titles[index]!r} needs --scale, in g per {unit}"
        ) from None


def _row(sheet: Sheet, line: str, axes: list[int]) -> list[float]:
    cells = split(line, sheet.separator)
    if len(cells) != sheet.width:
        raise MalformedError(f"it has {len(cells)} cells where {sheet.width} are expected")
    sheet.numbers.learn(cells)
    return [sheet.numbers.read(cells[index]) for index in axes]


def _parse(sheet: Sheet, lines: list[str], axes: list[int]) -> Floats:
    """[time, axis], with NaN for a row that cannot be read."""
    rows = None
    if sheet.numbers.mark != ",":
        try:
            delimiter = None if sheet.separator == " " else sheet.separator
            table = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
            rows = table[:, axes] if table.shape == (len(lines), sheet.width) else None
        except ValueError:
            pass
    if rows is None:
        rows = np.full((len(lines), len(axes)), math.nan)
        for row, line in zip(rows, lines, strict=True):
            with suppress(MalformedError):
                row[:] = _row(sheet, line, axes)
    with np.errstate(over="ignore"):
        return rows.astype(np.float32)
