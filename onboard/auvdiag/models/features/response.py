"""How the vehicle is moving, as the figures that a navigation baseline judges.

The figures cover the last few seconds. While a launch from the surface is still in the window they
cover the time since then instead, if the baseline knows launches. Each phase (cruising, or so many
steps after launch) has its own block of the graph's input, and the other blocks are zero.

The card's `scaling` holds `span`, the steps covered while cruising; `quiet`, each channel's change
that is too small to matter; `read`, the share of cells that hold a reading when none is lost; and
`launch_ages`, the step after launch at which each phase begins. From format 2, `judged` gives the figure
behind each column of the graph's evidence. From format 3, `independent` is how many independent
windows it learnt from.
"""

from bisect import bisect_right
from collections.abc import Collection
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from auvdiag.channels import ACCELERATIONS, ATTITUDE, FULL_THROTTLE_US, PWM_DEADBAND, PWMS, RATES, SURFACE_M
from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View

# The figures that hold a gyro or an accelerometer against the attitude.
CROSS_CHECKS = ("gyro", "gravity")
GRAVITY = 9.81

# What is measured, and of which channel.
Figure = tuple[str, str]


def build(card: Card) -> Extractor:
    response = Response(card)
    shape = (response.phases, len(response.figures))
    no_summary = np.zeros(0, np.float32)

    def extract(view: View) -> tuple[Floats, Floats]:
        phase, figures = response.measure(view)
        blocks = np.zeros(shape, np.float32)
        blocks[phase] = figures
        return blocks.ravel(), no_summary

    return extract


class Response:
    """Channels that belong together (attitude, rates, accelerations, thrust) must be adjacent."""

    def __init__(self, card: Card) -> None:
        self._names = names = card.channels
        self._span = int(card.scaling["span"][0])
        self._ages = card.scaling["launch_ages"]
        self._quiet = np.array(card.scaling["quiet"] * 2, np.float32)
        self._stopped = card.pwm_stopped or 0.0
        self._depth = names.index("depth") if self._ages else 0
        self._thrust = _rows(names, tuple(name for name in names if name in PWMS))
        self._attitude = _rows(names, ATTITUDE)
        self._tilt = _rows(names, ATTITUDE[:2])
        self._rates = _rows(names, RATES) if self._attitude else None
        self._accelerations = _rows(names, ACCELERATIONS) if self._tilt else None
        self._read = card.scaling["read"][0]
        self._rate_hz = card.rate_hz
        self._modes = card.modes
        self.phases = 1 + len(self._ages)
        self.figures: list[Figure] = [("one", ""), ("missing", ""), ("effort", "")]
        for kind in ("rest", "level", "trend", "spread", "roughness"):
            self.figures += [(kind, name) for name in names]
        if self._rates:
            self.figures += [*(("jitter", name) for name in RATES), ("agitation", ""), ("turn", "")]
            self.figures += [("gyro", name) for name in RATES]
        if self._accelerations:
            self.figures += [("gravity", name) for name in ACCELERATIONS]
        if card.modes:
            self.figures += [("mode", name) for name in (*card.modes, "")]

    def measure(self, view: View) -> tuple[int, Floats]:
        """The phase, 0 for cruising, and a value for each of `figures`."""
        age = self._launch_age(view.values) if self._ages else 0
        phase = bisect_right(self._ages, age)
        steps = age if phase else self._span
        values = view.values[:, -steps:]
        if values.shape[1] < 2:
            values = values.repeat(2, axis=1)
        mean, taper = _weights(values.shape[1], self._rate_hz)

        level = values @ mean
        changes = values[:, 1:] - values[:, :-1]
        if self._attitude:
            turned = changes[self._attitude]
            turned -= 360 * np.rint(turned / 360)
        centred = values - level[:, None]
        roughness = np.abs(changes) @ mean[1:]
        present = values.shape[1] / steps
        if view.real is not None:
            real = view.real[:, -steps:]
            # A filled step hardly changes, so only the steps that were read count.
            share = real @ mean[: real.shape[1]]
            roughness /= np.maximum(share, mean[0])
            shares = zip(self._names, share.tolist(), strict=True)
            used = [each for name, each in shares if name not in view.lacking]
            present *= min(1.0, sum(used) / (self._read * len(used)))
        activity = np.log(np.concatenate((np.abs(centred) @ mean, roughness)) + self._quiet)
        effort = 0.0
        if self._thrust and self._stopped:
            # Power, and with it current and vibration, grows far faster than the command does.
            throttle = values[self._thrust] - self._stopped
            effort = float(np.vdot(throttle, throttle)) / throttle.size / FULL_THROTTLE_US**2
        parts: list[ArrayLike] = [
            (1.0, 1.0 - present, effort),
            values[:, 0] * (phase > 0),
            level,
            changes @ taper,
            activity,
        ]
        if self._rates or self._accelerations:
            parts.append(self._disagreement(values, changes, level, roughness))
        if self._modes:
            parts.append([*(view.mode == mode for mode in self._modes), view.mode not in self._modes])
        return phase, np.concatenate(parts, dtype=np.float32)

    def unknown(self, lacking: Collection[str]) -> Mask:
        """For each of `figures`, whether it needs one of these channels."""
        needs = {"effort": PWMS, "turn": ("yaw",), "gyro": ATTITUDE, "gravity": ATTITUDE[:2]}
        return np.array(
            [
                kind != "mode" and any(each in lacking for each in (name, *needs.get(kind, ())))
                for kind, name in self.figures
            ]
        )

    def _launch_age(self, values: Floats) -> int:
        """Steps since the vehicle last floated at the surface with its thrusters stopped, or 0."""
        running = np.abs(values[self._thrust] - self._stopped).max(axis=0) > PWM_DEADBAND
        rest = running.tobytes().rfind(0)
        return len(running) - rest if rest >= 0 and abs(values[self._depth, rest]) < SURFACE_M else 0

    def _disagreement(self, values: Floats, changes: Floats, level: Floats, roughness: Floats) -> list[float]:
        """What the gyros and accelerometers read beyond what the attitude implies."""
        mean, taper = _weights(values.shape[1], self._rate_hz)
        angles = np.radians(values[self._tilt])
        sines, cosines = np.sin(angles), np.cos(angles)
        # The last three rows are the direction of down in body axes, with x negated.
        terms = np.array((cosines[0], sines[0], sines[1], sines[0] * cosines[1], cosines[0] * cosines[1]))
        figures: list[float] = []
        if self._rates:
            turning = changes[self._attitude]
            _, pitching, yawing = ((turning * taper) @ terms[:, 1:].T).tolist()
            rolled, _, turn = (turning @ taper).tolist()
            # Each rate is read at the end of a change, so the rates before and after it share its weight.
            rates = values[self._rates]
            p, q, r = ((rates[:, 1:] + rates[:, :-1]) @ taper / (2 * self._rate_hz)).tolist()
            figures += roughness[self._rates].tolist()
            figures.append(sum(roughness[self._attitude].tolist()) * self._rate_hz)
            figures += turn, p - rolled + yawing[2], q - pitching[0] - yawing[3], r + pitching[1] - yawing[4]
        if self._accelerations:
            x, y, z = level[self._accelerations].tolist()
            *_, back, right, down = (terms @ mean).tolist()
            figures += x - GRAVITY * back, y + GRAVITY * right, z + GRAVITY * down
        return figures


def _rows(channels: tuple[str, ...], group: tuple[str, ...]) -> slice | None:
    """Where a whole group of channels lies, or None if any is absent."""
    if not group or not set(group) <= set(channels):
        return None
    rows = slice(channels.index(group[0]), channels.index(group[0]) + len(group))
    if channels[rows] != group:
        raise ValueError(f"{', '.join(group)} must be adjacent and in that order")
    return rows


@lru_cache(maxsize=1024)
def _weights(steps: int, rate_hz: float) -> tuple[Floats, Floats]:
    """Weights that give the mean of values, and the least-squares slope per second from their changes."""
    parabola = np.arange(1, steps) * np.arange(steps - 1, 0, -1)
    return np.full(steps, 1 / steps, np.float32), (rate_hz * parabola / parabola.sum()).astype(np.float32)
