"""What a vehicle's sensors say, with their noise, at the resolution that a small autopilot logs."""

import math

import numpy as np

from auvdiag.channels import ACCELERATIONS, ATTITUDE, COMMAND_SUFFIX, RATES
from auvdiag.simulator.body import GRAVITY
from auvdiag.simulator.design import Vector
from auvdiag.simulator.effectors import FULL_RPM, TRAVEL_DEG
from auvdiag.simulator.vehicle import Vehicle

Readings = dict[str, float | bool | None]

HPA_PER_M = 98.1
INERTIAL = (*ATTITUDE, *RATES, *ACCELERATIONS)
INERTIAL_NOISE = np.array([0.05, 0.05, 0.1, 0.15, 0.15, 0.15, 0.02, 0.02, 0.02])
# How a shake ahead and a shake aside show in each of those channels.
SHAKEN = np.array([[0, 0, 0, 0, 4, 1.2, 1, 0, 0], [0, 0, 0, 4, 0, 0, 0, 1, 0.5]])
# A bad contact's noise, as a share of its offset.
FLICKER = 0.07


class Sensors:
    def __init__(self, vehicle: Vehicle, random: np.random.Generator, optional: np.random.Generator) -> None:
        """What only some vehicles have draws on `optional`, and so leaves the rest of a dive as it is."""
        self._vehicle, self._random, self._optional = vehicle, random, optional
        design = vehicle.design
        self._effectors = [(mount.name, FULL_RPM) for mount in design.thrusters]
        self._effectors += [(mount.name, TRAVEL_DEG) for mount in design.fins]

    def read(self) -> Readings:
        vehicle, noise = self._vehicle, self._random.standard_normal(13)
        design, body = vehicle.design, vehicle.body
        angles = [math.remainder(angle, math.tau) for angle in (body.roll, body.pitch, body.yaw)]
        felt = body.acceleration[:3] - GRAVITY * np.array(body.down())
        inertial = np.concatenate([np.degrees([*angles, *body.speed[3:]]), felt]) + noise[:9] * INERTIAL_NOISE
        if design.shake:
            inertial += self._shake()
        depth, pressure, volts, amps = noise[9:].tolist()
        depth_m, flicker_m = vehicle.sensed_depth_m, vehicle.condition.sizes["depth_flicker"]
        sensed_a = vehicle.condition.current_scale * (vehicle.amps + (0.05 + 0.02 * vehicle.amps) * amps)
        readings: Readings = {
            "depth": round(depth_m + flicker_m + (0.002 + FLICKER * flicker_m) * depth, 3),
            "pressure": round(vehicle.air_hpa + HPA_PER_M * depth_m + 0.3 * pressure, 2),
            **dict(zip(INERTIAL, inertial.round(3).tolist(), strict=True)),
            "voltage": round(vehicle.volts + 0.01 * volts, 2),
            "current": round(sensed_a + vehicle.condition.sizes["current_offset"], 2),
            "speed": round(float(body.speed[0]) + self._optional.normal(0, 0.01), 3),
            "armed": vehicle.armed,
        }
        states = vehicle.thrusters.spin.tolist() + vehicle.fins.angle.tolist()
        for index, command in enumerate(vehicle.command.tolist()):
            name, full = self._effectors[index]
            if name is None:
                readings[f"pwm{index + 1}"] = design.pwm_stopped + round(design.pwm_span * command)
            else:
                readings[name + COMMAND_SUFFIX] = round(full * command, 2)
                readings[name] = round(full * (states[index] + self._optional.normal(0, 0.004)), 2)
        for name in design.lacks:
            del readings[name]
        return readings

    def _shake(self) -> Vector:
        """Propellers turn far faster than the IMU is read, so each reading finds them at any angle."""
        vehicle = self._vehicle
        forces = vehicle.design.shake * vehicle.condition.unbalances * (0.6 + 0.4 * vehicle.thrusters.spin**2)
        angles = math.tau * self._optional.random(len(forces))
        shake: Vector = np.array([np.cos(angles), np.sin(angles)]) @ forces @ SHAKEN
        return shake
