"""From rows of readings to what the vehicle did in each step, and what its commands called for.

Learning and the live estimator both call these. Rows are [..., row, channel], with the channels of `SENSED`
and then the commands. The first `HISTORY` rows only lead up to the first step.
"""

import functools
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from auvdiag.models.parts import parameters
from auvdiag.models.parts.grid import EARLIER, LATER, ROW_S, VALUE, Array
from auvdiag.models.parts.parameters import Axis, Curve, Timing

GRAVITY = 9.81
# The last is no sensor's: it is 1 while the vehicle is armed and submerged, as far as is known.
SENSED = (*parameters.SENSED, "under_way")
DEPTH, CURRENT, VOLTAGE, ROLL, PITCH, UNDER_WAY = range(6, 12)
# In the order of the first channels above, from which they are measured.
AXES: tuple[Axis, ...] = get_args(Axis)
# Over a longer step the autopilot has already answered a disturbance, so thrust seems to do nothing. In a
# shorter one, noise and errors of timing swamp the response.
STEP_ROWS = 3
STEP_S = STEP_ROWS * ROW_S
# Drag balances a thrust within these rows.
HISTORY = 39
# A step ends this many rows before the last, so that a command which is stamped late still counts.
LEAD = 2
# A change of thrust upsets the prediction for this many steps more, while the speed settles.
ECHO = 3
# Below this drag, in m/s², speed grows with it in proportion and not as its root.
LINEAR_DRAG = 0.05
# No battery of the same vehicle is further than this share from the learnt voltage.
WRONG_VOLTAGE = 0.5
# A change in a curve's exponent turns it about this command.
USUAL_COMMAND = 0.3

# p, q and r are the turn rates and w the rate of sinking; a doubled letter is its signed square. `down` is
# the direction of gravity in the vehicle's frame. u and v stand for the speeds ahead and sideways, which no
# sensor gives, by the root of the drag that the thrust has come to meet.
TERMS = (
    *("one", "p", "q", "r", "w", "pp", "qq", "rr", "ww", "qr", "rp", "pq", "down_x", "down_y"),
    *("uu", "vv", "uv", "uw", "vw", "ru", "rv", "qu", "slope"),
)
SINKING, SLOPE = TERMS.index("w"), TERMS.index("slope")
TERMS_OF: dict[Axis, tuple[str, ...]] = {
    "roll": ("one", "p", "pp", "qr", "ww", "down_y", "vv", "vw"),
    "pitch": ("one", "q", "qq", "rp", "ww", "down_x", "uu", "uw"),
    "yaw": ("one", "r", "rr", "pq", "uv", "vv"),
    "surge": ("one", "q", "down_x", "rv"),
    "sway": ("one", "p", "down_y", "ru"),
    "heave": ("one", "uu", "qu"),
    "sink": ("one", "qu"),
    "current": ("one",),
}


def motion(rows: Array) -> tuple[Array, Array]:
    """Each step's mean of the `AXES`, and of the `TERMS` but for those that `add_flow` fills in.

    Without depth or attitude, their terms are zero.
    """
    first, end = HISTORY - LEAD, rows.shape[-2] - LEAD
    now, before = rows[..., first:end, :], rows[..., first - 1 : end - 1, :]
    change = (now - before) / ROW_S
    tilt = np.radians(now[..., ROLL : PITCH + 1])
    sine, cosine = np.sin(tilt), np.cos(tilt)
    both = np.zeros((*now.shape[:-1], len(AXES) + len(TERMS)))
    measured, terms = both[..., : len(AXES)], both[..., len(AXES) :]
    speeds = terms[..., 1:5]
    terms[..., 0] = 1.0
    speeds[..., :3], speeds[..., 3] = np.radians(now[..., :3] + before[..., :3]) / 2, change[..., DEPTH]
    # A rate from within a step holds the very acceleration that is to be explained, which hides strong
    # damping. Roll and pitch need that bias: their rates at the start of a step are too like the autopilot's
    # answer to them.
    speeds[..., 2] = np.radians(before[..., ::STEP_ROWS, 2]).repeat(STEP_ROWS, axis=-1)
    terms[..., 5:9] = speeds * np.abs(speeds)
    terms[..., 9:12] = speeds[..., [1, 2, 0]] * speeds[..., [2, 0, 1]]
    terms[..., 12], terms[..., 13] = -sine[..., 1], sine[..., 0] * cosine[..., 1]
    measured[..., :3] = np.radians(change[..., :3])
    measured[..., 3:5] = now[..., 3:5] + GRAVITY * terms[..., 12:14]
    measured[..., 5] = now[..., 5] + GRAVITY * cosine[..., 0] * cosine[..., 1]
    around = rows[..., first + LEAD : end + LEAD, DEPTH] + rows[..., first - LEAD : end - LEAD, DEPTH]
    measured[..., 6] = (around - 2 * now[..., DEPTH]) / (LEAD * ROW_S) ** 2
    measured[..., 7] = now[..., CURRENT]
    terms[np.isnan(terms)] = 0.0
    means = step_means(both)
    return means[..., : len(AXES)], means[..., len(AXES) :]


def add_flow(terms: Array, drag: Array) -> None:
    """Fills in the terms that need the speed through the water. `drag` is [..., step, ahead or sideways]."""
    speed = drag / np.sqrt(np.abs(drag) + LINEAR_DRAG)
    terms[..., 14:16] = drag
    terms[..., 16] = speed[..., 0] * speed[..., 1]
    terms[..., 17:19], terms[..., 19:21] = speed * terms[..., 4:5], speed * terms[..., 3:4]
    terms[..., 21] = speed[..., 0] * terms[..., 2]
    terms[..., 22] = (speed * terms[..., 12:14]).sum(axis=-1)


def vertical_terms(terms: Array, acceleration: Array, speed_scale: float) -> Array:
    """What vertical thrust goes into: net weight, inertia, and drag in proportion, downward and upward.

    A tilted vehicle that runs ahead changes its depth with no flow along its own vertical.
    """
    flow = terms[..., SINKING] - speed_scale * terms[..., SLOPE]
    down, up = np.maximum(flow, 0), np.minimum(flow, 0)
    return np.stack([terms[..., 0], acceleration, flow, down * down, -up * up], axis=-1)


def under_way(rows: Array) -> NDArray[np.bool_]:
    """For each step."""
    return np.asarray(step_means(rows[..., HISTORY:, UNDER_WAY, None])[..., 0] == 1)


def gaps_squared(gaps: Array) -> Array:
    """[..., step, axis]: of the seconds between the readings of its sensor, and between the commands."""
    means = step_means(gaps) ** 2
    return np.asarray(means[..., : len(AXES)] + means[..., len(SENSED) :].max(axis=-1, keepdims=True))


def step_means(rows: Array) -> Array:
    means: Array = rows.reshape(*rows.shape[:-2], -1, STEP_ROWS, rows.shape[-1]).sum(axis=-2) / STEP_ROWS
    return means


class Commands(NamedTuple):
    """As shares of full ahead, [..., row, thruster]."""

    value: Array
    # The readings before and after each row, on a first axis, and the weight of the second.
    ends: Array
    weight: Array


def commands(planes: Array, stopped: float, span: float) -> Commands:
    """An output that reads zero is switched off, and so is taken one that is not known."""
    value, earlier, later = (planes[plane, ..., len(SENSED) :] for plane in (VALUE, EARLIER, LATER))
    weight = (value - earlier) / np.where(later == earlier, 1.0, later - earlier)
    ends = np.array([earlier, later])
    ends, weight = np.where(ends > 0, (ends - stopped) / span, 0.0), np.where(weight > 0, weight, 0.0)
    return Commands(ends[0] + weight * (ends[1] - ends[0]), ends, weight)


def supply(rows: Array, volts: float | None) -> Array:
    """The voltage as a share of that at which the curves hold, or 1 if either is unknown or wrong."""
    share = rows[..., VOLTAGE : VOLTAGE + 1] / (volts or np.nan)
    return np.where(np.abs(share - 1) < WRONG_VOLTAGE, share, 1.0)


def output(curve: Curve, command: Commands, supplied: Array, is_signed: bool = True) -> Array:
    """Between two readings the outputs blend, as the sensors' readings do, and not the commands."""
    size = np.maximum(np.abs(command.ends) - curve.dead_band, 0) / (1 - curve.dead_band)
    size = curve.linear * size + (1 - curve.linear) * size**curve.exponent
    earlier, later = size * np.where(command.ends < 0, -curve.reverse if is_signed else curve.reverse, 1.0)
    blended: Array = (earlier + command.weight * (later - earlier)) * supplied**curve.voltage_exponent
    return blended


def reshapings(curve: Curve, command: Array) -> Array:
    """[row, way, thruster]: by what share an output moves with the exponent, reverse and dead band."""
    size = np.maximum(np.abs(command) - curve.dead_band, 0) + USUAL_COMMAND / 15
    return np.array([np.log(size / USUAL_COMMAND), (command < 0) - 0.5, curve.exponent / size]).swapaxes(0, 1)


def kernel(timing: Timing) -> Array:
    """The weight in a step's response of each row's output, oldest first."""
    age_s = ROW_S * np.arange(HISTORY + 1)
    weights = np.maximum(1 - np.abs(age_s - LEAD * ROW_S - timing.delay_s) / ROW_S, 0)
    weights = _lagged(weights, timing.lag_s)
    if timing.washout_s:
        weights = weights - _lagged(weights, timing.washout_s)
    return np.convolve(weights, np.full(STEP_ROWS, 1 / STEP_ROWS))[::-1]


def drag_kernel(timing: Timing) -> Array:
    """Likewise, of the drag that has come to balance it."""
    return kernel(Timing(timing.delay_s, timing.lag_s)) - kernel(timing)


def response_matrix(weights: Array, steps: int) -> Array:
    """[step, row]: a kernel at each step's place, which turns outputs into efforts by one product."""
    matrix = np.zeros((steps, HISTORY + steps * STEP_ROWS))
    matrix[_windows(steps)] = weights
    return matrix


def activity(effects: Array) -> Array:
    """What the model's errors grow with, as squares: [..., step, cause] from [..., step, thruster].

    The causes are each thruster's own change, the change of their sum, its echo in the steps before, and the
    sum itself. The first `ECHO` + 1 steps only lead up to the rest.
    """
    change = effects[..., 1:, :] - effects[..., :-1, :]
    net = change.sum(axis=-1) ** 2
    causes = np.empty((*net.shape[:-1], net.shape[-1] - ECHO, 4))
    causes[..., 0], causes[..., 1] = (change[..., ECHO:, :] ** 2).sum(axis=-1), net[..., ECHO:]
    causes[..., 2] = sum(net[..., lag : lag - ECHO] for lag in range(ECHO)) / ECHO
    causes[..., 3] = effects[..., ECHO + 1 :, :].sum(axis=-1) ** 2
    return causes


@functools.cache
def _windows(steps: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    step = np.arange(steps)[:, None]
    return step, STEP_ROWS * step + np.arange(HISTORY + STEP_ROWS)


def _lagged(weights: Array, time_s: float) -> Array:
    lagged: Array = np.convolve(weights, np.exp(-ROW_S * np.arange(len(weights)) / time_s))[: len(weights)]
    return lagged / float(lagged.sum())
