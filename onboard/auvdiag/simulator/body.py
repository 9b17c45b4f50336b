"""A rigid body in water: its inertia, drag and righting, and the sea bed under it."""

import math

import numpy as np

from auvdiag.simulator.design import Design, Vector

GRAVITY = 9.81


class Body:
    def __init__(self, design: Design, yaw: float) -> None:
        size = design.size
        self._step_s, self._bottom_m = design.step_s, design.bottom_m
        self.inertia: Vector = design.mass_kg * (np.repeat([1, size**2], 3) * design.inertia)
        area = design.drag * size**2 * np.repeat([1, size**3], 3)
        self._linear, self._quadratic = area * design.linear_drag, area * design.quadratic_drag
        self._righting_nm = 0.015 * size * design.mass_kg * GRAVITY
        self.depth_m, self.roll, self.pitch, self.yaw = design.start_m, 0.0, 0.0, yaw
        self.speed, self.acceleration = np.zeros((2, 6))

    def advance(self, force: Vector, flow: Vector) -> None:
        """One step of Euler's method. `flow` is the body's speed through the water."""
        speed, step_s = self.speed, self._step_s
        force = force - flow * (self._linear + self._quadratic * np.abs(flow))
        u, v, w, p, q, r = flow.tolist()
        surge_kg, sway_kg, heave_kg = self.inertia[:3].tolist()
        # Righting, and the Munk moments that turn a hull broadside to the flow.
        force[3] -= self._righting_nm * math.sin(self.roll)
        force[4] += 0.3 * (heave_kg - surge_kg) * u * w - self._righting_nm * math.sin(self.pitch)
        force[5] -= 0.3 * (sway_kg - surge_kg) * u * v
        if self.depth_m > self._bottom_m:
            force[2] -= heave_kg * (100 * (self.depth_m - self._bottom_m) + 15 * speed[2])
            force[3:5] -= self.inertia[3:5] * (60 * np.array([self.roll, self.pitch]) + 12 * speed[3:5])
        self.acceleration = force / self.inertia
        speed += step_s * self.acceleration
        u, v, w = speed[:3].tolist()
        speed[:3] -= step_s * np.array([q * w - r * v, r * u - p * w, p * v - q * u])
        u, v, w, p, q, r = speed.tolist()
        x, y, z = self.down()
        self.depth_m = max(self.depth_m + step_s * (u * x + v * y + w * z), 0.0)
        turning = q * math.sin(self.roll) + r * math.cos(self.roll)
        self.yaw += step_s * turning / max(math.cos(self.pitch), 0.1)
        self.pitch += step_s * (q * math.cos(self.roll) - r * math.sin(self.roll))
        self.roll += step_s * (p - turning * x / max(math.cos(self.pitch), 0.1))

    def towards(self, bearing: float) -> Vector:
        """The level direction of a bearing, in the body's axes."""
        ahead, aside = math.cos(bearing - self.yaw), math.sin(bearing - self.yaw)
        below, cosine, sine = ahead * math.sin(self.pitch), math.cos(self.roll), math.sin(self.roll)
        return np.array(
            [ahead * math.cos(self.pitch), aside * cosine + below * sine, below * cosine - aside * sine]
        )

    def down(self) -> tuple[float, float, float]:
        """The vertical, in the body's axes."""
        level = math.cos(self.pitch)
        return -math.sin(self.pitch), math.sin(self.roll) * level, math.cos(self.roll) * level
