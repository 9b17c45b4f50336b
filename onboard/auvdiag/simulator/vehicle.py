"""A vehicle put together: a body, its effectors and its battery, among the disturbances."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from auvdiag.simulator.body import Body
from auvdiag.simulator.design import Design, Vector
from auvdiag.simulator.disturbances import Disturbances
from auvdiag.simulator.effectors import Fins, Thrusters
from auvdiag.simulator.faults import Condition

# What the electronics draw, and how far each ampere runs the battery down in a second.
HOTEL_A, DRAIN_V = 0.8, 1e-4


class Vehicle:
    def __init__(self, design: Design, random: np.random.Generator) -> None:
        self.design, self._count = design, len(design.thrusters)
        self.thrusters, self.fins = Thrusters(design), Fins(design)
        self._around = Disturbances(design, random)
        self.volts = self._rest_v = random.uniform(14.6, 16.4)
        self.air_hpa = random.uniform(990, 1035)
        self.body = Body(design, random.uniform(-math.pi, math.pi))
        self.condition, self.amps = Condition(self._count), HOTEL_A
        # The thrusters' commands, then the fins'.
        self.command = np.zeros(self._count + len(design.fins))
        self.t, self.flow = 0.0, np.zeros(6)
        # Situations add forces. They may also disarm the vehicle, or take the pilot's sticks.
        self.contacts: list[Iterator[Vector]] = []
        self.armed = True
        self.sticks: tuple[float, ...] | None = None

    def fly(self, t: float, condition: Condition, steer: Callable[[float], Vector]) -> None:
        """Moves on by one sample."""
        design, body, around = self.design, self.body, self._around
        self.t, self.condition = t, condition
        around.stir(t, body, condition.sizes["added_weight"] - condition.sizes["lost_weight"])
        for _ in range(design.substeps):
            self.flow = flow = body.speed - around.water
            outside = sum((next(contact, 0) for contact in self.contacts), around.force)
            self.command = steer(t) if self.armed else np.zeros_like(self.command)
            force = self.thrusters.push(self.command[: self._count], self.volts, condition) + outside
            if design.fins:
                force += self.fins.push(self.command[self._count :], flow)
            body.advance(force, flow)
        self.amps = HOTEL_A + around.lights_a + self.thrusters.amps(condition)
        self._rest_v -= DRAIN_V / design.rate_hz * self.amps
        ohms = design.battery_ohms + condition.sizes["high_resistance"]
        self.volts = max(self._rest_v - ohms * self.amps, 1.0)

    @property
    def sensed_depth_m(self) -> float:
        return self.body.depth_m + self.condition.sizes["depth_sensor_bias"]
