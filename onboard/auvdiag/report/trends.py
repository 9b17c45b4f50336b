"""Finds a lasting drift or step in a figure that was measured dive by dive."""

from typing import Literal, NamedTuple

import numpy as np

from auvdiag.report.series import Doubles

# A change lasts once this many dives in a row, up to the last, show it.
LASTING = 3
# With fewer, there is nothing to tell a change from the scatter between dives.
LEAST_DIVES = 2 * LASTING


class Trend(NamedTuple):
    kind: Literal["step", "drift"]
    # The place of the first value that shows it.
    first: int
    before: float
    now: float


def find_trend(values: Doubles, least: float) -> Trend | None:
    """Fits a level that steps, or begins to drift, at each dive in turn. `least` is the least change of note.

    The fits minimise absolute errors, so that one odd dive neither makes a trend nor hides one.
    """
    count = len(values)
    if count < LEAST_DIVES:
        return None
    fits = [
        _fit(values, index, kind)
        for index in range(1, count - LASTING + 1)
        for kind in ("step", "drift")
        if index >= LASTING or kind == "drift"
    ]
    error, shape, trend = min(fits, key=lambda fit: fit[0])
    size = trend.now - trend.before
    # From a mean absolute error to a standard deviation, with three parameters fitted.
    scatter = np.sqrt(np.pi / 2) * error / (count - 3)
    standard_errors = abs(size) * np.sqrt(count * shape.var()) / max(scatter, 1e-12)
    if abs(size) < least or standard_errors < _needed(count):
        return None
    shown = (values[-LASTING:] - trend.before) / (size * shape[-LASTING:])
    return trend if shown.min() > 0.5 else None


def _needed(count: int) -> float:
    """In standard errors: what scatter alone reaches in about one figure in 300, by simulation."""
    return 4 + 9 / (count - 3)


def _fit(values: Doubles, index: int, kind: Literal["step", "drift"]) -> tuple[float, Doubles, Trend]:
    since = (np.arange(len(values)) - index + 1.0).clip(0)
    shape = since / since[-1] if kind == "drift" else since.clip(max=1)
    before = float(np.median(values[:index]))
    sizes = (values[index:] - before) / shape[index:]
    size = float(np.quantile(sizes, 0.5, weights=shape[index:], method="inverted_cdf"))
    return (
        float(np.abs(values - before - size * shape).sum()),
        shape,
        Trend(kind, index, before, before + size),
    )
