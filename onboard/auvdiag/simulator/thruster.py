"""A four-bladed thruster near 3000 r/min, as a three-axis accelerometer on its housing feels it.

Axes x and y are radial and z lies along the shaft. The signal is a sum of shaft orders, which grow
with the square of the speed, and of flow noise and knocks, which ring the housing. The mechanisms
are the textbook ones, but their sizes are invented: no real thruster was measured.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import VibPacket

RATE_HZ = 12_800
RATED_RPM = 3_000
BLADES = 4
FAULTS = ("unbalance", "entangled", "loose_mount", "two_blade_unbalance")
# A sensor of ±16 g on 16 bits.
G_PER_COUNT = 0.0005

Signal = NDArray[np.float64]
Orders = dict[float, tuple[float, float]]

_BLOCK = 3_200
_RING = 256
_SENSOR_NOISE_G = 0.004
_GRAVITY_G = np.array([[0.0], [-1.0], [0.0]])
# Radial and axial amplitude in g at rated speed, by shaft order. 14 is the motor's pole count.
_HEALTHY: Orders = {
    1: (0.04, 0.01),
    2: (0.015, 0.01),
    BLADES: (0.1, 0.15),
    2 * BLADES: (0.04, 0.05),
    14: (0.06, 0.02),
}
# What each fault adds at full severity. Two weighted blades face each other, so most of their
# unbalance cancels and they disturb the flow twice a turn. A loose mount rocks at half orders too.
_ADDED: dict[str, Orders] = {
    "unbalance": {1: (0.45, 0.05), 3: (0.02, 0.02), 5: (0.02, 0.02)},
    "entangled": {1: (0.08, 0.1), 3: (0.06, 0.1), 5: (0.06, 0.1)},
    "loose_mount": {0.5: (0.06, 0.02), 1: (0.12, 0.03), 1.5: (0.06, 0.02), 2: (0.12, 0.04), 3: (0.1, 0.03)},
    "two_blade_unbalance": {1: (0.08, 0.02), 2: (0.3, 0.14), 6: (0.06, 0.06)},
}


def spin(
    seconds: float,
    *,
    seed: int,
    thruster: str = "port",
    fault: str | None = None,
    fault_at_s: float = 0.0,
    rpm: float | None = None,
    severity: float | None = None,
    axes: int = 3,
    packet_samples: int = 640,
) -> Iterator[VibPacket]:
    """Packets for `seconds`, which may be infinite. Until `fault_at_s` they are the healthy run's.

    The speed wanders by up to 8% about `rpm`. Unless given, the seed draws that within 15% of the
    rated speed, and `severity` between 0.4 and 1.
    """
    if fault not in (None, "normal", *FAULTS):
        raise ValueError(f"no thruster fault named {fault!r}; there are {', '.join(FAULTS)}")
    unit = _Thruster(seed, None if fault == "normal" else fault, fault_at_s, rpm, severity)
    total = round(seconds * RATE_HZ) if math.isfinite(seconds) else math.inf
    waiting = np.empty((0, axes), "<i2")
    for seq in itertools.count():
        start = seq * packet_samples
        size = int(min(packet_samples, total - start))
        if size <= 0:
            return
        while len(waiting) < size:
            counts = np.rint(unit.block()[:axes].T / G_PER_COUNT).clip(-32_768, 32_767)
            waiting = np.concatenate([waiting, counts.astype("<i2")])
        t = start / RATE_HZ
        yield VibPacket(
            thruster=thruster,
            seq=seq,
            t=t,
            at=t,
            rate_hz=RATE_HZ,
            data=waiting[:size].tobytes(),
            axes=axes,
            scale=G_PER_COUNT,
        )
        waiting = waiting[size:]


class _Thruster:
    """One unit on one mounting: the seed gives it its own speed, tolerances and resonances."""

    def __init__(
        self, seed: int, fault: str | None, fault_at_s: float, rpm: float | None, severity: float | None
    ) -> None:
        # The fault draws from its own generator, so that it leaves the healthy part as it was.
        self._rng, self._fault_rng = rng, fault_rng = np.random.default_rng(seed).spawn(2)
        drawn_rpm, drawn_severity = RATED_RPM * rng.uniform(0.85, 1.15), rng.uniform(0.4, 1.0)
        self._rpm = drawn_rpm if rpm is None else rpm
        self._severity = drawn_severity if severity is None else severity
        self._fault, self._fault_at_s = fault, fault_at_s
        self._wander_hz = rng.uniform(0.02, 0.3, (2, 1))
        self._wander_phase = rng.uniform(0, 2 * np.pi, (2, 1))
        self._healthy = _phasors(_HEALTHY, rng)
        self._added = _phasors(_ADDED[fault], fault_rng) if fault else {}
        self._flow_g = 0.06 * rng.uniform(0.7, 1.4)
        self._housing = np.fft.rfft(_impulse_response(rng), _BLOCK + _RING)
        self._ringing = np.zeros((3, _RING))
        self._samples = 0
        self._turns = 0.0

    def block(self) -> Signal:
        """The next quarter of a second in g, shaped [axis, time]."""
        t = (self._samples + np.arange(_BLOCK)) / RATE_HZ
        strength = self._severity * (t >= self._fault_at_s) * (self._fault is not None)
        wander = 0.04 * np.sin(2 * np.pi * self._wander_hz * t + self._wander_phase).sum(axis=0)
        speed = self._rpm / RATED_RPM * (1 + wander)
        if self._fault == "entangled":
            # The rope drags on the shaft, and grips and slips several times a second.
            speed *= 1 - strength * (0.04 + 0.015 * np.sin(2 * np.pi * 7 * t))
        turns = self._turns + np.cumsum(speed) * RATED_RPM / 60 / RATE_HZ
        shaft = np.exp(1j * np.pi * turns)

        tones = _orders(self._healthy, shaft)
        force = self._flow_g * (1 + 0.3 * (shaft ** (2 * BLADES)).real) * self._rng.normal(size=(3, _BLOCK))
        if strength.any():
            tones += strength * _orders(self._added, shaft)
            force += strength * self._rubs_and_knocks(turns)
        self._samples += _BLOCK
        self._turns = turns[-1] % 2
        noise = self._rng.normal(0, _SENSOR_NOISE_G, (3, _BLOCK))
        signal: Signal = speed**2 * (tones + self._ring(force)) + noise + _GRAVITY_G
        return signal

    def _rubs_and_knocks(self, turns: Signal) -> Signal:
        force = np.zeros((3, _BLOCK))
        if self._fault == "entangled":
            rubbing = 0.5 + 0.5 * np.cos(2 * np.pi * turns)
            force += 0.3 * rubbing * self._fault_rng.normal(size=force.shape)
        elif self._fault == "loose_mount":
            # The housing strikes its seat at both ends of its play, each turn.
            knocks = np.flatnonzero(np.diff(np.floor(2 * turns), prepend=np.floor(2 * self._turns)))
            force[:, knocks] = np.outer([2.0, 3.0, 0.8], self._fault_rng.uniform(0.4, 1.4, len(knocks)))
        return force

    def _ring(self, force: Signal) -> Signal:
        response = np.fft.irfft(np.fft.rfft(force, _BLOCK + _RING) * self._housing)
        response[:, :_RING] += self._ringing
        self._ringing = response[:, _BLOCK:]
        return response[:, :_BLOCK]


def _phasors(amplitudes: Orders, rng: np.random.Generator) -> dict[float, NDArray[np.complex128]]:
    """Each order's size and phase on the three axes. A radial force turns, so y lags x."""
    return {
        order: np.array([radial, -0.8j * radial, axial])
        * rng.uniform(0.8, 1.25, 3)
        * np.exp(1j * (rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.2, 3)))
        for order, (radial, axial) in amplitudes.items()
    }


def _orders(phasors: dict[float, NDArray[np.complex128]], shaft: NDArray[np.complex128]) -> Signal:
    """`shaft` goes round once in two turns, so that half orders are whole powers of it."""
    waves = np.array([shaft ** round(2 * order) for order in phasors])
    tones: Signal = (np.array(list(phasors.values())).T @ waves).real
    return tones


def _impulse_response(rng: np.random.Generator) -> Signal:
    """Three damped modes of the housing on each axis, with unit energy."""
    t = np.arange(_RING) / RATE_HZ
    modes_hz = np.array([900, 2_100, 3_800])[:, None, None] * rng.uniform(0.9, 1.1, (3, 1, 1))
    modes = np.exp(-2 * np.pi * 0.05 * modes_hz * t) * np.sin(2 * np.pi * modes_hz * t)
    response: Signal = (rng.uniform(0.5, 1.5, (3, 3, 1)) * modes).sum(axis=0)
    response /= np.linalg.norm(response, axis=1, keepdims=True)
    return response
