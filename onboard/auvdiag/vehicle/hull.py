"""What the hull was measured to do in each step, and the terms of damping, righting and drag that act on it.

Units are SI, with angles in radians, in forward-right-down axes (Fossen, Handbook of Marine Craft
Hydrodynamics and Motion Control). Stored models depend on the meaning of each axis and term.
"""

from typing import Literal, get_args

import numpy as np

from auvdiag.channels import ACCELERATIONS, RATES
from auvdiag.estimation.store import Array, Mask
from auvdiag.vehicle.grid import ROW_S
from auvdiag.vehicle.steps import HISTORY, LEAD, STEP_ROWS, step_means

GRAVITY = 9.81
# Below this drag, in m/s², speed grows with it in proportion and not as its root.
LINEAR_DRAG = 0.05

# Angular accelerations, linear ones, and the battery's current. `sink` is the second derivative of depth,
# which stands in for `heave` while there is no accelerometer.
Axis = Literal["roll", "pitch", "yaw", "surge", "sway", "heave", "sink", "current"]
AXES: tuple[Axis, ...] = get_args(Axis)
TURNS: tuple[Axis, ...] = ("roll", "pitch", "yaw")
SENSOR_OF = dict(zip(AXES, (*RATES, *ACCELERATIONS, "depth", "current"), strict=True))
SENSED = (*SENSOR_OF.values(), "voltage", "roll", "pitch")
# A row holds these and then the commands. `under_way` is no sensor's: it is 1 while the vehicle is
# armed and submerged, and `AFLOAT` while it is armed at the surface.
COLUMN = {name: index for index, name in enumerate((*SENSED, "under_way"))}
COMMANDS = slice(len(COLUMN), None)
AFLOAT = 0.5

# p, q and r are the turn rates and w the rate of sinking; a doubled letter is its signed square. `down` is
# the direction of gravity. u and v stand for the speeds ahead and sideways, which no sensor gives, by the
# root of the drag that the thrust has come to meet.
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

# By name, each [..., step].
Terms = dict[str, Array]


def motion(rows: Array) -> tuple[dict[Axis, Array], Terms]:
    """Each step's mean of the axes, and of the terms that need no flow. A term with no sensor is zero."""

    def read(channel: str, shift: int = 0) -> Array:
        return rows[..., HISTORY - LEAD + shift : rows.shape[-2] - LEAD + shift, COLUMN[channel]]

    now, before = ([np.radians(read(name, shift)) for name in RATES] for shift in (0, -1))
    roll, pitch, depth = np.radians(read("roll")), np.radians(read("pitch")), read("depth")
    down_x, down_y, down_z = -np.sin(pitch), np.sin(roll) * np.cos(pitch), np.cos(roll) * np.cos(pitch)
    # A rate from within a step holds the very acceleration that is to be explained, which hides strong
    # damping. Roll and pitch need that bias: their rates at the start of a step are too like the autopilot's
    # answer to them.
    p, q = (now[0] + before[0]) / 2, (now[1] + before[1]) / 2
    r, w = before[2][..., ::STEP_ROWS].repeat(STEP_ROWS, axis=-1), (depth - read("depth", -1)) / ROW_S
    measured: dict[Axis, Array] = {
        "roll": (now[0] - before[0]) / ROW_S,
        "pitch": (now[1] - before[1]) / ROW_S,
        "yaw": (now[2] - before[2]) / ROW_S,
        "surge": read("accel_x") + GRAVITY * down_x,
        "sway": read("accel_y") + GRAVITY * down_y,
        "heave": read("accel_z") + GRAVITY * down_z,
        "sink": (read("depth", LEAD) - 2 * depth + read("depth", -LEAD)) / (LEAD * ROW_S) ** 2,
        "current": read("current"),
    }
    terms = {"one": np.ones_like(p), "p": p, "q": q, "r": r, "w": w, "down_x": down_x, "down_y": down_y}
    terms |= {"pp": p * abs(p), "qq": q * abs(q), "rr": r * abs(r), "ww": w * abs(w)}
    terms |= {"qr": q * r, "rp": r * p, "pq": p * q}
    known = np.array([*terms.values()])
    means = step_means(np.array([*measured.values(), *np.where(known == known, known, 0.0)])[..., None])[
        ..., 0
    ]
    return dict(zip(measured, means, strict=False)), dict(zip(terms, means[len(measured) :], strict=True))


def flow(terms: Terms, ahead: Array, sideways: Array) -> Terms:
    """The terms that need the speed through the water, given the drag that it meets on each axis."""
    u, v = (drag / np.sqrt(np.abs(drag) + LINEAR_DRAG) for drag in (ahead, sideways))
    q, r, w = terms["q"], terms["r"], terms["w"]
    products = {"uv": u * v, "uw": u * w, "vw": v * w, "ru": r * u, "rv": r * v, "qu": q * u}
    # A tilted vehicle that runs ahead changes its depth at this rate, with no flow along its own vertical.
    return products | {"uu": ahead, "vv": sideways, "slope": u * terms["down_x"] + v * terms["down_y"]}


def under_way(rows: Array) -> Mask:
    """For each step."""
    return np.asarray(step_means(rows[..., HISTORY:, COLUMN["under_way"], None])[..., 0] == 1)


def gaps_squared(gaps: Array) -> Array:
    """[..., step, axis]: of the seconds between the readings of its sensor, and between the commands."""
    means = step_means(gaps[..., HISTORY:, :]) ** 2
    sensors = means[..., [COLUMN[name] for name in SENSOR_OF.values()]]
    return np.asarray(sensors + means[..., COMMANDS].max(axis=-1, keepdims=True))
