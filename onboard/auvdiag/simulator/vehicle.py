"""A small, slightly buoyant quadrotor AUV that holds itself down with four vertical thrusters.

It starts at the surface and then flies seeded manoeuvres for as long as it is asked to. Tilts are
small, so each axis is integrated on its own. State is in SI units and radians, forward-right-down.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from auvdiag.errors import AuvdiagError
from auvdiag.events import NavSample

FAULTS = ("added_weight", "depth_sensor_bias", "propeller_severe", "propeller_slight")
RATE_HZ = 20.0
PWM_STOPPED = 1100.0

STEP_S = 1 / RATE_HZ
GRAVITY = 9.81
HPA_PER_M = 98.1
# Mass and inertia include the water that the hull drags along.
MASS_KG = 14.0
INERTIA_KG_M2 = 0.35
RIGHTING_NM = 1.5
ARM_M = 0.16
# The thrusters are canted, so that each also turns the hull.
YAW_ARM_M = 0.08
IDLE_THRUST_N, FULL_THRUST_N = 0.6, 8.0
FULL_SPEED_HZ = 57.0
# The sign of each thruster's roll, pitch and yaw torque.
LAYOUT = ((1, -1, 1), (-1, -1, -1), (-1, 1, 1), (1, 1, -1))
# The share of its thrust that a damaged propeller keeps, and its unbalance as a multiple of a sound one's.
DAMAGE = {"propeller_slight": ((0.84, 0.92), (5.0, 7.0)), "propeller_severe": ((0.55, 0.7), (14.0, 19.0))}

Readings = dict[str, float | bool | None]


def dive(
    seconds: float | None, *, seed: int, fault: str | None = None, fault_at_s: float = 0.0
) -> Iterator[NavSample]:
    """Samples at 20 Hz, without end if `seconds` is None. Until the fault, a seed gives one dive."""
    if fault is not None and fault not in FAULTS:
        raise AuvdiagError(f"the simulated vehicle has no fault {fault!r}; it has {', '.join(FAULTS)}")
    vehicle, pilot = Vehicle(Random(f"vehicle {seed}")), Pilot(Random(f"pilot {seed}"))
    for seq in itertools.count():
        t = seq / RATE_HZ
        if seconds is not None and t >= seconds:
            return
        if fault is not None and t >= fault_at_s:
            vehicle.suffer(fault)
            fault = None
        vehicle.advance(pilot.steer(vehicle, t))
        yield NavSample(
            values=vehicle.read(t), t=t, seq=seq, at=t, pwm_stopped=PWM_STOPPED, absolute_pressure=True
        )


@dataclass(slots=True)
class Axis:
    """One degree of freedom, with linear and quadratic drag."""

    inertia: float
    linear_drag: float
    quadratic_drag: float
    position: float = 0.0
    speed: float = 0.0
    acceleration: float = 0.0

    def push(self, force: float) -> None:
        drag = self.speed * (self.linear_drag + self.quadratic_drag * abs(self.speed))
        self.acceleration = (force - drag) / self.inertia
        self.speed += self.acceleration * STEP_S
        self.position += self.speed * STEP_S


@dataclass(slots=True)
class Propeller:
    unbalance: float
    efficiency: float = 1.0
    # The thrust that a sound propeller would give at this motor's speed.
    effort_n: float = IDLE_THRUST_N
    command_n: float = 0.0
    angle: float = 0.0


class Vehicle:
    def __init__(self, random: Random) -> None:
        self._random = random
        uniform = random.uniform
        self.surge = Axis(MASS_KG, 3.0, 12.0)
        self.heave = Axis(MASS_KG, 5.0, 25.0)
        self.roll = Axis(INERTIA_KG_M2, 0.4, 0.3)
        self.pitch = Axis(INERTIA_KG_M2, 0.4, 0.3)
        self.yaw = Axis(INERTIA_KG_M2, 0.25, 0.3, uniform(-math.pi, math.pi))
        self.depth_bias_m = 0.0
        self._depth_noise_m = 0.003
        self._propellers = [Propeller(uniform(0.8, 1.2)) for _ in LAYOUT]
        self._buoyancy_n = uniform(7.5, 8.5)
        self._trim_nm = [uniform(-0.04, 0.04), uniform(-0.04, 0.04)]
        self._air_hpa = uniform(990.0, 1035.0)
        self._charge_v = uniform(1.6, 2.4)
        self._eddies = [0.0] * 4

    def suffer(self, fault: str) -> None:
        uniform = self._random.uniform
        if fault == "added_weight":
            # Caught on one side of the frame, so the hull lists as well as sinks.
            weight_n = uniform(2.0, 2.8)
            self._buoyancy_n -= weight_n
            self._trim_nm[0] += weight_n * uniform(0.2, 0.25)
        elif fault == "depth_sensor_bias":
            # A perfectly steady offset cannot be seen once submerged. This one flickers, as a bad
            # contact's would, and is added after the pressure has been read.
            self.depth_bias_m = uniform(0.15, 0.3)
            self._depth_noise_m = uniform(0.012, 0.02)
        else:
            efficiency, unbalance = DAMAGE[fault]
            propeller = self._random.choice(self._propellers)
            propeller.efficiency, propeller.unbalance = uniform(*efficiency), uniform(*unbalance)

    def advance(self, commands_n: list[float]) -> None:
        gauss = self._random.gauss
        self._eddies = eddies = [0.95 * eddy + gauss(0, 0.3) for eddy in self._eddies]
        thrust = roll = pitch = yaw = 0.0
        for propeller, command_n, signs in zip(self._propellers, commands_n, LAYOUT, strict=True):
            propeller.command_n = command_n
            propeller.effort_n += 0.5 * (command_n - propeller.effort_n)
            speed_hz = FULL_SPEED_HZ * math.sqrt(propeller.effort_n / FULL_THRUST_N)
            # Far faster than the IMU is read, so what it sees is an alias, blurred by speed ripple.
            propeller.angle = (propeller.angle + math.tau * speed_hz * STEP_S + gauss(0, 0.9)) % math.tau
            force = propeller.effort_n * propeller.efficiency
            thrust += force
            roll += signs[0] * force
            pitch += signs[1] * force
            yaw += signs[2] * force
        # The top of the hull leaves the water above zero depth, and stops lifting.
        lift = self._buoyancy_n + 150.0 * min(self.heave.position, 0.0)
        upright = math.cos(self.roll.position) * math.cos(self.pitch.position)
        self.heave.push(thrust * upright - lift + 0.2 * eddies[0])
        self.surge.push(thrust * math.sin(self.pitch.position))
        for axis, torque in (
            (self.roll, ARM_M * roll + self._trim_nm[0] + 0.015 * eddies[1]),
            (self.pitch, ARM_M * pitch + self._trim_nm[1] + 0.015 * eddies[2]),
        ):
            axis.push(torque - RIGHTING_NM * math.sin(axis.position))
        self.yaw.push(YAW_ARM_M * yaw + 0.008 * eddies[3])

    def read(self, t: float) -> Readings:
        """What the sensors say, at the resolution that a small autopilot logs."""
        gauss = self._random.gauss
        shake_x = shake_y = load = 0.0
        for propeller in self._propellers:
            # Centrifugal force and thrust both grow with the square of the speed.
            force = propeller.unbalance * (0.5 + 0.25 * propeller.effort_n)
            shake_x += force * math.cos(propeller.angle)
            shake_y += force * math.sin(propeller.angle)
            load += propeller.effort_n / FULL_THRUST_N
        depth, roll, pitch = self.heave.position, self.roll.position, self.pitch.position
        vertical = self.heave.acceleration - GRAVITY
        ahead = self.surge.acceleration - vertical * math.sin(pitch)
        aside = self.surge.speed * self.yaw.speed + vertical * math.sin(roll) * math.cos(pitch)
        below = vertical * math.cos(roll) * math.cos(pitch)
        readings: Readings = {
            "depth": round(depth + self.depth_bias_m + gauss(0, self._depth_noise_m), 3),
            "pressure": round(self._air_hpa + HPA_PER_M * depth + gauss(0, 0.3), 2),
            "roll": round(math.degrees(roll) + gauss(0, 0.05), 2),
            "pitch": round(math.degrees(pitch) + gauss(0, 0.05), 2),
            "yaw": round(math.remainder(math.degrees(self.yaw.position) + gauss(0, 0.1), 360), 2),
            "roll_rate": round(math.degrees(self.roll.speed) + 0.3 * shake_y + gauss(0, 0.2), 2),
            "pitch_rate": round(math.degrees(self.pitch.speed) + 0.3 * shake_x + gauss(0, 0.2), 2),
            "yaw_rate": round(math.degrees(self.yaw.speed) + 0.1 * shake_x + gauss(0, 0.2), 2),
            "accel_x": round(ahead + 0.08 * shake_x + gauss(0, 0.03), 3),
            "accel_y": round(aside + 0.08 * shake_y + gauss(0, 0.03), 3),
            "accel_z": round(below + 0.04 * shake_y + gauss(0, 0.03), 3),
        }
        for number, propeller in enumerate(self._propellers, 1):
            readings[f"pwm{number}"] = PWM_STOPPED + round(
                800 * math.sqrt(propeller.command_n / FULL_THRUST_N)
            )
        rest_v = 14.4 + self._charge_v * math.exp(-t / 7200)
        readings["voltage"] = round(rest_v - 0.3 * load + gauss(0, 0.01), 2)
        readings["armed"] = True
        return readings


class Pilot:
    """Picks a new depth, turn and pitch every few seconds, and steers towards them."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._next_s = 0.0
        self._depth_m = self._climb_m_s = self._turn = self._turn_speed = self._pitch = 0.0
        self._hold_n = 8.0

    def steer(self, vehicle: Vehicle, t: float) -> list[float]:
        """The thrust asked of each propeller."""
        if t >= self._next_s:
            self._choose(t)
        depth_m = vehicle.heave.position + vehicle.depth_bias_m
        sink = _limit(0.7 * (self._depth_m - depth_m), self._climb_m_s) - vehicle.heave.speed
        self._hold_n += 5.0 * sink * STEP_S
        self._turn -= vehicle.yaw.speed * STEP_S
        each = (self._hold_n + 18.0 * sink) / 4
        roll = (-1.5 * vehicle.roll.position - 0.6 * vehicle.roll.speed) / (4 * ARM_M)
        tilt = 1.5 * (self._pitch - vehicle.pitch.position) + RIGHTING_NM * self._pitch
        pitch = (tilt - 0.6 * vehicle.pitch.speed) / (4 * ARM_M)
        yaw = 0.6 * (_limit(1.2 * self._turn, self._turn_speed) - vehicle.yaw.speed) / (4 * YAW_ARM_M)
        wanted = (each + signs[0] * roll + signs[1] * pitch + signs[2] * yaw for signs in LAYOUT)
        return [min(max(force, IDLE_THRUST_N), FULL_THRUST_N) for force in wanted]

    def _choose(self, t: float) -> None:
        chance, uniform = self._random.random, self._random.uniform
        if t == 0 or chance() < 0.6:
            self._depth_m, self._climb_m_s = uniform(0.8, 3.0), uniform(0.12, 0.25)
        self._turn = math.radians(uniform(-90, 90)) if chance() < 0.6 else 0.0
        self._turn_speed = math.radians(uniform(10, 25))
        self._pitch = math.radians(uniform(-8, 8)) if chance() < 0.6 else 0.0
        self._next_s = t + uniform(3, 8)


def _limit(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)
