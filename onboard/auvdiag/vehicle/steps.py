"""The model's steps of time, and how a response lags its command.

Rows are [..., row, channel], of which the first `HISTORY` only lead up to the first step. Stored models
depend on every constant here, so a change to one needs a new `parameters.VERSION` and a migration.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.lib.stride_tricks import sliding_window_view

from auvdiag.estimation.store import Array
from auvdiag.vehicle.grid import ROW_S

# Over a longer step the autopilot has already answered a disturbance, so thrust seems to do nothing. In a
# shorter one, noise and errors of timing swamp the response.
STEP_ROWS = 3
STEP_S = STEP_ROWS * ROW_S
# Drag balances a thrust within these rows.
HISTORY = 39
# A step ends this many rows before the last, so that a command which is stamped late still counts.
LEAD = 2

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Timing(Struct, frozen=True):
    """How a response follows its command."""

    # Negative where the commands are stamped later than the sensor's readings.
    delay_s: Annotated[float, Meta(ge=-1, le=2)]
    lag_s: Positive
    # The time in which drag comes to balance a thrust, for axes whose speed is not measured.
    washout_s: Positive | None = None

    def kernel(self) -> Array:
        """The impulse response: the weight in a step of each row's output, oldest first."""
        age_s = ROW_S * np.arange(HISTORY + 1)
        weights = _lagged(np.maximum(1 - np.abs(age_s - LEAD * ROW_S - self.delay_s) / ROW_S, 0), self.lag_s)
        if self.washout_s:
            weights = weights - _lagged(weights, self.washout_s)
        return np.convolve(weights, np.full(STEP_ROWS, 1 / STEP_ROWS))[::-1]

    def drag_kernel(self) -> Array:
        """Likewise, of the drag that has come to balance it."""
        return Timing(self.delay_s, self.lag_s).kernel() - self.kernel()


def step_means(rows: Array) -> Array:
    means: Array = rows.reshape(*rows.shape[:-2], -1, STEP_ROWS, rows.shape[-1]).sum(axis=-2) / STEP_ROWS
    return means


def filtered(rows: Array, kernel: Array) -> Array:
    """[..., step, channel]: the rows through a kernel."""
    steps: Array = sliding_window_view(rows, len(kernel), axis=-2)[..., ::STEP_ROWS, :, :] @ kernel
    return steps


def filter_matrix(kernel: Array, steps: int) -> Array:
    """[step, row]: `filtered` as one product, which is quicker for a few steps."""
    return filtered(np.eye(HISTORY + steps * STEP_ROWS), kernel)


def _lagged(weights: Array, time_s: float) -> Array:
    lagged: Array = np.convolve(weights, np.exp(-ROW_S * np.arange(len(weights)) / time_s))[: len(weights)]
    return lagged / float(lagged.sum())
