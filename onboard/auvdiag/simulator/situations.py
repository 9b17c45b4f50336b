"""What a sound vehicle meets at work: the surface, a wall, a grip and a load. None of them is a fault."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from auvdiag.simulator.design import Vector
from auvdiag.simulator.vehicle import Vehicle

# A contact is a spring and a damper, for each unit of inertia. Stiffer ones need steps shorter than 0.1 s.
STIFFNESS, DAMPING = 80.0, 10.0
# At 13 kg: the depth at which the hull breaks the surface, and the buoyancy that it then loses in a metre.
AWASH_M, WATERPLANE_N_M = 0.15, 150.0
# A thruster sucks air from this depth up.
SUCKS_M = 0.4
# At 13 kg: the corners of the bow, and the gripper.
BOW = np.array([(0.23, 0.17 * y, 0.12 * z) for y in (1, -1) for z in (1, -1)])
GRIPPER = np.array([0.3, 0.0, 0.1])
WALL_GAP_M, WALL_FRICTION = 0.05, 0.4


class Situation(Protocol):
    @property
    def at_s(self) -> float: ...

    def forces(self, vehicle: Vehicle, random: np.random.Generator) -> Iterator[Vector]:
        """The force on the body in each step from `at_s` on. It ends by undoing what it did to `vehicle`."""


@dataclass(frozen=True)
class Launch:
    """It floats disarmed until `armed_s`. The surface acts on it whenever it returns there, too."""

    armed_s: float = 5.0
    at_s = 0.0

    def forces(self, vehicle: Vehicle, random: np.random.Generator) -> Iterator[Vector]:
        body, size = vehicle.body, vehicle.design.size
        places = size * np.array([mount.place for mount in vehicle.design.thrusters])
        body.depth_m = AWASH_M * size
        while True:
            vehicle.armed, down = vehicle.t >= self.armed_s, np.array(body.down())
            exposed = (1 - (body.depth_m + places @ down) / SUCKS_M).clip(0, 1)
            vehicle.thrusters.immersion = 1 - exposed * random.uniform(0.4, 1, len(places))
            yield _at(np.zeros(3), WATERPLANE_N_M * size**2 * max(AWASH_M * size - body.depth_m, 0) * down)


@dataclass(frozen=True)
class Wall:
    """A wall stands just ahead, and a hovering vehicle's pilot pushes on it with this share of full stick."""

    at_s: float
    until_s: float = math.inf
    push: float = 0.8

    def forces(self, vehicle: Vehicle, random: np.random.Generator) -> Iterator[Vector]:
        design, body = vehicle.design, vehicle.body
        corners, bearing, share_kg = design.size * BOW, body.yaw, body.inertia[0] / len(BOW)
        gap_m = WALL_GAP_M + (corners @ body.towards(bearing)).max()
        vehicle.sticks = (self.push, 0, 0, 0, 0, 0)
        while vehicle.t < self.until_s:
            normal = body.towards(bearing)
            gap_m -= design.step_s * body.speed[:3] @ normal
            speeds = body.speed[:3] + np.cross(body.speed[3:], corners)
            inside_m, closing = corners @ normal - gap_m, speeds @ normal
            pressed_n = share_kg * (inside_m > 0) * np.maximum(STIFFNESS * inside_m + DAMPING * closing, 0)
            # Coulomb's friction, which is viscous below 0.2 m/s so that it does not chatter.
            sliding = speeds - np.outer(closing, normal)
            sliding /= np.maximum(np.linalg.norm(sliding, axis=1, keepdims=True), 0.2)
            yield _at(corners, -pressed_n[:, None] * (normal + WALL_FRICTION * sliding)).sum(axis=0)
        vehicle.sticks = None


@dataclass(frozen=True)
class Held:
    """It grips a structure or is snagged, and gives a little on each axis."""

    at_s: float
    until_s: float = math.inf
    # The share of full stick that a hovering vehicle's pilot holds on each axis. With None, it flies on.
    sticks: tuple[float, ...] | None = None

    def forces(self, vehicle: Vehicle, random: np.random.Generator) -> Iterator[Vector]:
        body, strain = vehicle.body, np.zeros(6)
        vehicle.sticks = self.sticks
        while vehicle.t < self.until_s:
            strain += vehicle.design.step_s * body.speed
            yield -body.inertia * (STIFFNESS * strain + DAMPING * body.speed)
        vehicle.sticks = None


@dataclass(frozen=True)
class Load:
    """It carries something in its gripper, which adds weight, inertia and drag ahead of the bow."""

    at_s: float
    until_s: float = math.inf
    # Its weight in water; its mass, with the water that it drags along; and its drag at 1 m/s.
    weight_n: float = 3.0
    mass_kg: float = 2.0
    drag_n: float = 8.0

    def forces(self, vehicle: Vehicle, random: np.random.Generator) -> Iterator[Vector]:
        body, place = vehicle.body, vehicle.design.size * GRIPPER
        inertia = self.mass_kg * np.array([1, 1, 1, *(place @ place - place**2)])
        body.inertia += inertia
        while vehicle.t < self.until_s:
            flow = vehicle.flow[:3] + np.cross(vehicle.flow[3:], place)
            yield _at(
                place, self.weight_n * np.array(body.down()) - self.drag_n * np.linalg.norm(flow) * flow
            )
        body.inertia -= inertia


def _at(place: Vector, force: Vector) -> Vector:
    """A force that acts at a place, with its torque."""
    return np.concatenate([force, np.cross(place, force)], axis=-1)
