"""What an Imu topic gives. Gravity and its own orientation show whether it keeps to REP 103."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import ACCELERATIONS, RATES
from auvdiag.decode import units
from auvdiag.decode.profile import Column, Quaternion
from auvdiag.decode.quaternion import Axes, attitude, is_rotation
from auvdiag.decode.ros.fields import getter, wxyz
from auvdiag.decode.ros.sampling import TopicSample

# A median within this factor of one g, in some unit, is gravity.
GRAVITY_FACTOR = 1.5
# Mounting errors and a vehicle's own acceleration tilt gravity by far less.
MAX_TILT_DEG = 30.0
# Gyro noise and a filtered orientation explain a ratio of rates up to this, or any ratio below this rate.
MAX_RATE_RATIO = 8.0
STILL_RAD_S = 0.2
# A ratio within this factor of 57.3 shows degrees.
DEGREES_FACTOR = 1.25


class Reading(NamedTuple):
    channels: dict[str, Column]
    quaternion: Quaternion | None
    notes: list[str]


def read_imu(topic: TopicSample) -> Reading:
    found = Reading({}, None, [])
    # The first element of a covariance is -1 for what the sender does not measure.
    has_orientation = is_oriented(topic, "orientation") and topic.messages[-1].orientation_covariance[0] != -1
    gravity, unit = _vectors(topic, "linear_acceleration"), None
    axes: Axes = "ros"
    if gravity.any():
        size = float(np.median(np.linalg.norm(gravity, axis=1)))
        unit = next(
            (
                it
                for it in ("m/s2", "g", "mg")
                if _is_near(size * units.factor("accel_x", it), units.GRAVITY, GRAVITY_FACTOR)
            ),
            None,
        )
        if unit not in (None, "m/s2"):
            found.notes.append(
                f"{topic.name} gives gravity as {size:.3g}, so its accelerations are read in {unit}"
            )
    if unit is not None:
        tilt = _tilt_deg(topic) if has_orientation else None
        if np.median(gravity[:, 2]) < 0 and (tilt is None or tilt > 180 - MAX_TILT_DEG):
            axes = "ned"
            found.notes.append(
                f"gravity shows that {topic.name} has z down, against REP 103, and it is read so"
            )
        elif tilt is not None and tilt > MAX_TILT_DEG:
            found.notes.append(
                f"gravity in {topic.name} is {tilt:.0f} degrees from its orientation; check its axes"
            )
        elif np.median(gravity[:, 2]) < 0:
            found.notes.append(f"gravity shows {topic.name} upside down; if it is mounted so, give a profile")
    if gravity.any():
        found.channels.update(body_vector(topic, "linear_acceleration", ACCELERATIONS, unit or "m/s2", axes))
    if _vectors(topic, "angular_velocity").any() and (
        rate_unit := _rate_unit(topic, has_orientation, found.notes)
    ):
        found.channels.update(body_vector(topic, "angular_velocity", RATES, rate_unit, axes))
    return found._replace(
        quaternion=Quaternion(axes=axes, topic=topic.name, field="orientation") if has_orientation else None
    )


def is_oriented(topic: TopicSample, field: str) -> bool:
    """Whether the field mostly holds rotations, and other ones than the default."""
    parts = [topic.values(f"{field}.{axis}") for axis in "wxyz"]
    rotations = [each for each in zip(*parts, strict=False) if is_rotation(*each)]
    return 2 * len(rotations) > len(topic.pairs) and any(any(each[1:]) for each in rotations)


def body_vector(
    topic: TopicSample, field: str, names: tuple[str, ...], unit: str, axes: Axes
) -> dict[str, Column]:
    return {
        name: Column(
            topic=topic.name, field=f"{field}.{axis}", unit=unit, negate=axes == "ros" and axis != "x"
        )
        for name, axis in zip(names, "xyz", strict=True)
    }


def _vectors(topic: TopicSample, field: str) -> NDArray[np.float64]:
    """[message, axis], of those that are finite."""
    vectors = np.array([[it.x, it.y, it.z] for it in map(getter(field), topic.messages)], float)
    return np.compress(np.isfinite(vectors).all(axis=1), vectors, axis=0)


def _tilt_deg(topic: TopicSample) -> float | None:
    """The usual angle between the gravity that is measured and the gravity that the orientation implies."""
    tilts = []
    for message in topic.messages:
        felt, angles = message.linear_acceleration, attitude(*wxyz(message.orientation), "ned")
        if angles and 0 < (size := math.hypot(felt.x, felt.y, felt.z)) < math.inf:
            roll, pitch = math.radians(angles["roll"]), math.radians(angles["pitch"])
            up = (felt.y * math.sin(roll) + felt.z * math.cos(roll)) * math.cos(pitch) - felt.x * math.sin(
                pitch
            )
            tilts.append(math.degrees(math.acos(max(-1.0, min(1.0, up / size)))))
    return float(np.median(tilts)) if tilts else None


def _rate_unit(topic: TopicSample, has_orientation: bool, notes: list[str]) -> str | None:
    """None for rates that the orientation contradicts in any unit."""
    turned = []
    for (before_s, before), (after_s, after) in topic.pairs if has_orientation else ():
        first, second = np.array(wxyz(before.orientation)), np.array(wxyz(after.orientation))
        if after_s > before_s and is_rotation(*first) and is_rotation(*second):
            # For a small turn, the angle is twice the distance. The negative is the same rotation.
            distance = min(np.linalg.norm(first - second), np.linalg.norm(first + second))
            turned.append(2 * distance / (after_s - before_s))
    measured = float(np.median(np.linalg.norm(_vectors(topic, "angular_velocity"), axis=1)))
    implied = float(np.median(turned)) if turned else 0.0
    if not implied or measured < max(STILL_RAD_S, MAX_RATE_RATIO * implied):
        return "rad/s"
    if _is_near(measured / implied, units.DEGREES, DEGREES_FACTOR):
        notes.append(
            f"the orientation in {topic.name} shows that its rates are in deg/s, and they are read so"
        )
        return "deg/s"
    notes.append(
        f"the rates in {topic.name} are {measured / implied:.0f} times what its orientation shows, "
        "so they are left out"
    )
    return None


def _is_near(value: float, target: float, factor: float) -> bool:
    return target / factor < value < target * factor
