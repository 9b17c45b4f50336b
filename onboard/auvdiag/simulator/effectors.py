"""Thrusters and fins, which turn commands between -1 and 1 into forces on the body."""

import math

import numpy as np

from auvdiag.simulator.design import Design, Mount, Vector
from auvdiag.simulator.faults import Condition

NOMINAL_V = 15.0
FULL_RPM = 3400.0
# A fin's travel each way; the lag of its servo; and its lift in newtons for a radian at 1 m/s, at 13 kg.
TRAVEL_DEG, SERVO_LAG_S, FIN_LIFT = 20.0, 0.2, 10.0


def layout(mounts: tuple[Mount, ...], size: float) -> Vector:
    """[six, effector]: the force and torque on the body for a newton from each."""
    places, directions = (
        np.array([mount[part] for mount in mounts], float).reshape(-1, 3) for part in (0, 1)
    )
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    twists = directions * np.reshape([mount.twist_m for mount in mounts], (-1, 1))
    return np.hstack([directions, np.cross(size * places, directions) + twists]).T


class Thrusters:
    def __init__(self, design: Design) -> None:
        self._design, count = design, len(design.thrusters)
        self._layout = layout(design.thrusters, design.size)
        # A vehicle's thrusters differ a little, and in the same way in every dive.
        self._uneven = np.random.default_rng(count).uniform(0.95, 1.05, count)
        # Each one's speed, as a share of the full.
        self.spin = np.zeros(count)
        # The share of its thrust and load that each keeps when it sucks air.
        self.immersion = np.ones(count)

    def push(self, command: Vector, volts: float, condition: Condition) -> Vector:
        design, command = self._design, condition.obeyed(command, self.spin)
        wanted = np.sign(command) * np.maximum(np.abs(command) - design.dead_band, 0) / (1 - design.dead_band)
        closing = -math.expm1(-design.step_s / design.lag_s)
        self.spin += (wanted * (volts / NOMINAL_V) ** 0.7 - self.spin) * closing
        thrust = np.abs(self.spin) ** design.exponent * np.where(self.spin < 0, -design.reverse, 1.0)
        thrust *= design.thrust_n * (self._uneven * condition.thrusts) * self.immersion
        force: Vector = self._layout @ thrust
        return force

    def amps(self, condition: Condition) -> float:
        spin = np.abs(self.spin)
        loads = 0.1 * spin + 0.9 * spin**2.6 * self.immersion
        return self._design.amps * float((self._uneven * condition.draws) @ loads)


class Fins:
    def __init__(self, design: Design) -> None:
        self._layout, self._lift = layout(design.fins, design.size), FIN_LIFT * design.size**2
        self._closing = -math.expm1(-design.step_s / SERVO_LAG_S)
        # Each one's angle, as a share of its travel.
        self.angle = np.zeros(len(design.fins))

    def push(self, command: Vector, flow: Vector) -> Vector:
        """Lift is speed² times the angle of attack, which is the fin's own angle less that of its slip."""
        self.angle += (command - self.angle) * self._closing
        attack = math.radians(TRAVEL_DEG) * flow[0] * self.angle - flow @ self._layout
        force: Vector = self._layout @ (self._lift * abs(flow[0]) * attack)
        return force
