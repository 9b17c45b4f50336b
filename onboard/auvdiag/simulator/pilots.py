"""Seeded pilots, each with an autopilot that fights every fault."""

import math

import numpy as np

from auvdiag.simulator.design import Vector
from auvdiag.simulator.effectors import layout
from auvdiag.simulator.vehicle import Vehicle


class HoveringPilot:
    """Picks a manoeuvre every few seconds. The autopilot holds depth, attitude and heading."""

    def __init__(self, vehicle: Vehicle, random: np.random.Generator) -> None:
        self._vehicle, self._random, design = vehicle, random, vehicle.design
        effects = layout(design.thrusters, design.size)
        # An axis that the frame barely moves is left alone.
        effects *= np.abs(effects).max(axis=1, keepdims=True) > 0.07
        self._mixer = np.linalg.pinv(effects) / design.thrust_n
        self._gains, self._integral_gains = np.array([design.gains, design.integral_gains])
        # It is tuned to the vehicle without a load.
        self._inertia = vehicle.body.inertia.copy()
        self._stick, self._wanted, self._integral = np.zeros((3, 6))
        self._depth_m, self._heading, self._next_s = vehicle.body.depth_m, vehicle.body.yaw, 0.0

    def steer(self, t: float) -> Vector:
        design, body = self._vehicle.design, self._vehicle.body
        if t >= self._next_s:
            self._choose(t)
        taken = self._vehicle.sticks
        wanted = self._wanted if taken is None else np.multiply(taken, design.sticks)
        self._stick += 0.15 * (wanted - self._stick)
        ahead, aside, sink, roll, pitch, turn = self._stick.tolist()
        depth_m, step_s = self._vehicle.sensed_depth_m, design.step_s
        self._depth_m = min(max(self._depth_m + step_s * sink, depth_m - 0.5, 1.0), depth_m + 0.5)
        self._heading = min(max(self._heading + step_s * turn, body.yaw - 0.5), body.yaw + 0.5)
        rates = [0, 0, sink + self._depth_m - depth_m, 3 * (roll - body.roll), 3 * (pitch - body.pitch)]
        error = np.array([*rates, turn + 2 * (self._heading - body.yaw)]) - body.speed
        self._integral = (self._integral + step_s * error).clip(-0.6, 0.6)
        force = self._inertia * (error + self._integral_gains * self._integral) * self._gains
        force[:2] = ahead * design.thrust_n, aside * design.thrust_n
        command: Vector = (self._mixer @ force + design.hover).clip(design.least, 0.9)
        # As autopilots do, it starts each motor just short of its dead band.
        return command + 0.8 * design.dead_band * np.tanh(command / 0.01)

    def _choose(self, t: float) -> None:
        random, sticks = self._random, self._vehicle.design.sticks
        used = random.random(6) < [0.65, 0.3, 0.45, 0.3, 0.6, 0.45]
        self._wanted = used * (random.uniform(0.4, 1, 6) * random.choice([-1, 1], 6) * sticks)
        if not 2 < self._depth_m < 12:
            self._wanted[2] = math.copysign(self._wanted[2], 5 - self._depth_m)
        self._next_s = t + random.uniform(3, 10)


class CruisingPilot:
    """Glides down and up in turn, on legs of one heading and speed. The autopilot holds pitch and heading."""

    def __init__(self, vehicle: Vehicle, random: np.random.Generator) -> None:
        self._vehicle, self._random = vehicle, random
        self._heading, self._throttle, self._next_s = vehicle.body.yaw, 0.0, 0.0
        # The glide's pitch, and the depth at which it ends.
        self._pitch, self._depth_m = 0.0, 0.0

    def steer(self, t: float) -> Vector:
        body, uniform = self._vehicle.body, self._random.uniform
        if t >= self._next_s:
            self._heading += uniform(-1.5, 1.5)
            self._throttle, self._next_s = uniform(0.6, 0.8), t + uniform(15, 45)
        if self._pitch * (self._vehicle.sensed_depth_m - self._depth_m) <= 0:
            descend = self._pitch >= 0
            self._pitch = math.radians(uniform(15, 20)) * (-1 if descend else 1)
            self._depth_m = uniform(20, 25) if descend else uniform(5, 10)
        _, _, _, _, q, r = body.speed.tolist()
        fins = 3 * (self._pitch - body.pitch) - 1.5 * q, 1.5 * (self._heading - body.yaw) - 1.5 * r
        return np.array([self._throttle, *fins]).clip(-1, 1)
