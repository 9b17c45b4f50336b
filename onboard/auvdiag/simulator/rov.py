"""A hovering vehicle with any frame, mass, drag and thrusters, whose autopilot fights each fault.

A seeded pilot runs, turns and changes depth, in a current and a swell, on a tether that tugs. State is in SI
units and radians, forward-right-down. Six-vectors are surge, sway, heave, roll, pitch and yaw.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from auvdiag.errors import AuvdiagError
from auvdiag.events import NavSample

Vector = NDArray[np.float64]
Label = Literal[
    "no_thrust",
    "weak_thrust",
    "fouled",
    "reversed",
    "added_weight",
    "lost_weight",
    "depth_sensor_bias",
    "high_resistance",
    "no_power",
]

RATE_HZ = 10.0
PWM_STOPPED, PWM_SPAN = 1500.0, 400.0
SUBSTEPS = 3
STEP_S = 1 / RATE_HZ / SUBSTEPS
GRAVITY, HPA_PER_M = 9.81, 98.1
NOMINAL_V = 15.0
# A fouled motor draws this many times its current.
FOULED_DRAW = 1.9

# Each thruster's place in metres, and the direction of its thrust.
_VECTORED = [(0.16 * x, 0.11 * y, 0.01, -x, y, 0) for x in (1, -1) for y in (1, -1)]
FRAMES = {
    "eight": [*_VECTORED, *((0.12 * x, 0.22 * y, -0.06, 0, 0, 1) for x in (1, -1) for y in (1, -1))],
    "six": [*_VECTORED, *((0, 0.11 * y, -0.06, 0, 0, 1) for y in (1, -1))],
    # Two ahead, three vertical, and none sideways.
    "five": [
        *((-0.15, 0.14 * y, 0, 1, 0, 0) for y in (1, -1)),
        *((0.12, 0.14 * y, 0, 0, 0, -1) for y in (1, -1)),
        (-0.22, 0, 0, 0, 0, 1),
    ],
}


@dataclass(frozen=True)
class Design:
    frame: str = "eight"
    mass_kg: float = 13.0
    # Multiples of a small open-frame vehicle's drag, and of moderate weather.
    drag: float = 1.0
    weather: float = 1.0
    # One thruster at full ahead; its curve; and the lag of its speed.
    thrust_n: float = 40.0
    amps: float = 17.0
    dead_band: float = 0.06
    exponent: float = 1.6
    reverse: float = 0.8
    lag_s: float = 0.12
    battery_ohms: float = 0.03
    # The sea bed, on which the vehicle lands if the pilot goes that deep.
    bottom_m: float = math.inf


@dataclass(frozen=True)
class Fault:
    label: Label
    at_s: float = 0.0
    # Counted from 1, like the outputs.
    thruster: int = 1
    # The share of thrust left (weak or fouled), newtons of weight, metres of depth, or added ohms.
    size: float = 0.5
    until_s: float = math.inf


DEFAULT = Design()


def dive(
    seconds: float | None, *, seed: int, design: Design = DEFAULT, faults: Sequence[Fault] = ()
) -> Iterator[NavSample]:
    """Samples at 10 Hz, without end if `seconds` is None. Until the first fault, a seed gives one dive."""
    if design.frame not in FRAMES:
        raise AuvdiagError(f"the simulator has no frame {design.frame!r}; it has {', '.join(FRAMES)}")
    water, hands = np.random.default_rng(seed).spawn(2)
    vehicle = Vehicle(design, water)
    pilot = Pilot(vehicle, hands)
    for seq in itertools.count():
        t = seq / RATE_HZ
        if seconds is not None and t >= seconds:
            return
        vehicle.suffer([fault for fault in faults if fault.at_s <= t < fault.until_s])
        vehicle.stir(t)
        for _ in range(SUBSTEPS):
            vehicle.advance(pilot.steer(t))
        yield NavSample(
            values=vehicle.read(), t=t, seq=seq, at=t, pwm_stopped=PWM_STOPPED, absolute_pressure=True
        )


class Vehicle:
    def __init__(self, design: Design, random: np.random.Generator) -> None:
        self.design, self._random = design, random
        size = (design.mass_kg / 13) ** (1 / 3)
        places, directions = np.hsplit(np.array(FRAMES[design.frame], float), 2)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        # [six, thruster], for a newton of thrust.
        self.layout = np.hstack([directions, np.cross(size * places, directions)]).T
        # With the water that the hull drags along.
        self.inertia = design.mass_kg * np.array([1.45, 1.7, 2.0, *(size**2 * np.array([0.03, 0.035, 0.04]))])
        area = design.drag * size**2 * np.array([1, 1, 1, *[size**3] * 3])
        self._linear, self._quadratic = area * [6, 8, 10, 0.4, 0.5, 0.4], area * [60, 90, 120, 1.2, 1.5, 1.4]
        self._righting_nm = 0.015 * size * design.mass_kg * GRAVITY
        self._gusts = (
            design.weather * size**2 * np.array([1.2, 1.2, 0.6, *(size * np.array([0.05, 0.08, 0.12]))])
        )
        # A vehicle's thrusters differ a little, and in the same way in every dive.
        self._uneven = np.random.default_rng(len(places)).uniform(0.95, 1.05, len(places))
        self._trim = size**3 * random.uniform(-1, 1, 6) * [0, 0, 1.5, 0.05, 0.05, 0] - [0, 0, 2, 0, 0, 0]
        self._flow = design.weather * random.uniform(-0.1, 0.1, 2)
        self._swell = design.weather * random.uniform(0, 0.15), math.tau / random.uniform(5, 10)
        self._rest_v, self._air_hpa = random.uniform(14.6, 16.4), random.uniform(990, 1035)
        self.depth_m, self.roll, self.pitch, self.yaw = 2.0, 0.0, 0.0, random.uniform(-math.pi, math.pi)
        self.speed, self._acceleration, self._tether, self._tug, self._outside, self._water = np.zeros((6, 6))
        self._command, self._spin = np.zeros((2, len(places)))
        self._volts, self._lights_a, self._tug_until_s = self._rest_v, 0.0, 0.0
        self.suffer([])

    def suffer(self, faults: Sequence[Fault]) -> None:
        self._thrusts, self._draws = self._uneven.copy(), self._uneven.copy()
        self._weight_n, self.depth_bias_m, self._ohms = 0.0, 0.0, self.design.battery_ohms
        for fault in faults:
            if fault.label == "no_power":
                self._thrusts[:] = self._draws[:] = 0.0
            elif fault.label in ("added_weight", "lost_weight"):
                self._weight_n += fault.size if fault.label == "added_weight" else -fault.size
            elif fault.label == "depth_sensor_bias":
                self.depth_bias_m += fault.size
            elif fault.label == "high_resistance":
                self._ohms += fault.size
            else:
                thrust, draw = {
                    "no_thrust": (0.0, 0.0),
                    "weak_thrust": (fault.size, fault.size),
                    "fouled": (fault.size, FOULED_DRAW),
                    "reversed": (-1.0, 1.0),
                }[fault.label]
                self._thrusts[fault.thruster - 1] *= thrust
                self._draws[fault.thruster - 1] *= draw

    def stir(self, t: float) -> None:
        """Moves the water, the tether and the lights on by one sample."""
        random = self._random
        self._tether = 0.98 * self._tether + 0.2 * self._gusts * random.standard_normal(6)
        tug, lights, length = random.random(3)
        if tug < 1 / (90 * RATE_HZ):
            self._tug, self._tug_until_s = 5 * self._gusts * random.standard_normal(6), t + 0.3 + 3 * length
        if lights < 1 / (120 * RATE_HZ):
            self._lights_a = 0.0 if self._lights_a else 1 + 2 * length
        self._outside = self._trim + self._tether + self._tug * (t < self._tug_until_s)
        # The weight hangs a little off centre.
        self._outside[2:5] += self._weight_n * np.array([1, 0.03, -0.02])
        swell = self._swell[0] * math.exp(-self.depth_m / 8)
        north, east = self._flow[0] + swell * math.cos(self._swell[1] * t), self._flow[1]
        cosine, sine = math.cos(self.yaw), math.sin(self.yaw)
        self._water[:3] = (
            north * cosine + east * sine,
            east * cosine - north * sine,
            swell * math.sin(self._swell[1] * t),
        )

    def advance(self, command: Vector) -> None:
        design, speed = self.design, self.speed
        self._command = command
        wanted = np.sign(command) * np.maximum(np.abs(command) - design.dead_band, 0) / (1 - design.dead_band)
        self._spin += (wanted * (self._volts / NOMINAL_V) ** 0.7 - self._spin) * -math.expm1(
            -STEP_S / design.lag_s
        )
        thrust = np.abs(self._spin) ** design.exponent * np.where(self._spin < 0, -design.reverse, 1.0)
        flow = speed - self._water
        force = self.layout @ (design.thrust_n * self._thrusts * thrust) + self._outside
        force -= flow * (self._linear + self._quadratic * np.abs(flow))
        u, v, w, p, q, r = flow.tolist()
        surge_kg, sway_kg, heave_kg = self.inertia[:3].tolist()
        # Righting, and the Munk moments that turn a hull broadside to the flow.
        force[3] -= self._righting_nm * math.sin(self.roll)
        force[4] += 0.3 * (heave_kg - surge_kg) * u * w - self._righting_nm * math.sin(self.pitch)
        force[5] -= 0.3 * (sway_kg - surge_kg) * u * v
        if self.depth_m > design.bottom_m:
            force[2] -= heave_kg * (100 * (self.depth_m - design.bottom_m) + 15 * speed[2])
            force[3:5] -= self.inertia[3:5] * (60 * np.array([self.roll, self.pitch]) + 12 * speed[3:5])
        self._acceleration = force / self.inertia
        speed += STEP_S * self._acceleration
        u, v, w = speed[:3].tolist()
        speed[:3] -= STEP_S * np.array([q * w - r * v, r * u - p * w, p * v - q * u])
        u, v, w, p, q, r = speed.tolist()
        x, y, z = self._down()
        self.depth_m = max(self.depth_m + STEP_S * (u * x + v * y + w * z), 0.0)
        turning = q * math.sin(self.roll) + r * math.cos(self.roll)
        self.yaw += STEP_S * turning / max(math.cos(self.pitch), 0.1)
        self.pitch += STEP_S * (q * math.cos(self.roll) - r * math.sin(self.roll))
        self.roll += STEP_S * (p - turning * x / max(math.cos(self.pitch), 0.1))

    def read(self) -> dict[str, float | bool | None]:
        noise = self._random.standard_normal(13)
        spin = np.abs(self._spin)
        amps = 0.8 + self._lights_a + self.design.amps * float(self._draws @ (0.1 * spin + 0.9 * spin**2.6))
        self._rest_v -= 1e-5 * amps
        self._volts = max(self._rest_v - self._ohms * amps, 1.0)
        depth_m = self.depth_m + self.depth_bias_m
        angles = [math.remainder(angle, math.tau) for angle in (self.roll, self.pitch, self.yaw)]
        turns = np.degrees([*angles, *self.speed[3:]]) + noise[:6] * [0.05, 0.05, 0.1, 0.15, 0.15, 0.15]
        felt = self._acceleration[:3] - GRAVITY * np.array(self._down()) + 0.02 * noise[6:9]
        names = (
            "roll",
            "pitch",
            "yaw",
            "roll_rate",
            "pitch_rate",
            "yaw_rate",
            "accel_x",
            "accel_y",
            "accel_z",
        )
        readings: dict[str, float | bool | None] = {
            "depth": round(depth_m + 0.002 * float(noise[9]), 3),
            "pressure": round(self._air_hpa + HPA_PER_M * depth_m + 0.3 * float(noise[10]), 2),
            **dict(zip(names, np.concatenate([turns, felt]).round(3).tolist(), strict=True)),
            "voltage": round(self._volts + 0.01 * float(noise[11]), 2),
            "current": round(amps + (0.05 + 0.02 * amps) * float(noise[12]), 2),
            "armed": True,
        }
        for number, command in enumerate(self._command.tolist(), 1):
            readings[f"pwm{number}"] = PWM_STOPPED + round(PWM_SPAN * command)
        return readings

    def _down(self) -> tuple[float, float, float]:
        level = math.cos(self.pitch)
        return -math.sin(self.pitch), math.sin(self.roll) * level, math.cos(self.roll) * level


class Pilot:
    """Picks a manoeuvre every few seconds. An autopilot holds depth, attitude and heading."""

    def __init__(self, vehicle: Vehicle, random: np.random.Generator) -> None:
        self._vehicle, self._random = vehicle, random
        # An axis that the frame barely moves is left alone.
        layout = vehicle.layout * (np.abs(vehicle.layout).max(axis=1, keepdims=True) > 0.07)
        self._mixer = np.linalg.pinv(layout) / vehicle.design.thrust_n
        self._stick, self._wanted, self._held = np.zeros((3, 6))
        self._depth_m, self._heading, self._next_s = vehicle.depth_m, vehicle.yaw, 0.0

    def steer(self, t: float) -> Vector:
        vehicle = self._vehicle
        if t >= self._next_s:
            self._choose(t)
        self._stick += 0.15 * (self._wanted - self._stick)
        ahead, aside, sink, _, _, turn = self._stick.tolist()
        depth_m = vehicle.depth_m + vehicle.depth_bias_m
        self._depth_m = min(max(self._depth_m + STEP_S * sink, depth_m - 0.5, 1.0), depth_m + 0.5)
        self._heading = min(max(self._heading + STEP_S * turn, vehicle.yaw - 0.5), vehicle.yaw + 0.5)
        rates = [0, 0, sink + self._depth_m - depth_m, -3 * vehicle.roll, -3 * vehicle.pitch]
        error = np.array([*rates, turn + 2 * (self._heading - vehicle.yaw)]) - vehicle.speed
        self._held = (self._held + STEP_S * error).clip(-0.6, 0.6)
        force = vehicle.inertia * (error + 0.5 * self._held) * [0, 0, 2.5, 4, 4, 4]
        force[:2] = ahead * vehicle.design.thrust_n, aside * vehicle.design.thrust_n
        command: Vector = (self._mixer @ force).clip(-0.9, 0.9)
        # As autopilots do, it starts each motor just short of its dead band.
        return command + 0.8 * vehicle.design.dead_band * np.tanh(command / 0.01)

    def _choose(self, t: float) -> None:
        random = self._random
        used = random.random(6) < [0.65, 0.3, 0.45, 0, 0, 0.45]
        sizes = random.uniform(0.4, 1, 6) * random.choice([-1, 1], 6) * [1.2, 0.9, 0.4, 0, 0, 0.6]
        self._wanted = used * sizes
        if not 2 < self._depth_m < 12:
            self._wanted[2] = math.copysign(self._wanted[2], 5 - self._depth_m)
        self._next_s = t + random.uniform(3, 10)
