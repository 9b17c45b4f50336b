"""A quaternion as our roll, pitch and yaw."""

import math
from typing import Literal

# "ros": a forward-left-up body in an east-north-up world (REP 103). "ned": ours, forward-right-down in
# north-east-down.
Axes = Literal["ros", "ned"]
# Rounding to two decimals stays within this. What is further from length 1 is no rotation.
LENGTH_TOLERANCE = 0.03


def is_rotation(w: float, x: float, y: float, z: float) -> bool:
    return abs(math.hypot(w, x, y, z) - 1) < LENGTH_TOLERANCE


def attitude(w: float, x: float, y: float, z: float, axes: Axes) -> dict[str, float]:
    """In degrees. Empty for what is no rotation, such as the zeros of a field that was never set."""
    if not is_rotation(w, x, y, z):
        return {}
    sine = 2 * (w * y - x * z) / (w * w + x * x + y * y + z * z)
    roll = math.degrees(math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z))
    pitch = math.degrees(math.asin(max(-1.0, min(1.0, sine))))
    yaw = math.degrees(math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z))
    if axes == "ros":
        pitch, yaw = -pitch, math.remainder(90 - yaw, 360)
    return {"roll": roll, "pitch": pitch, "yaw": yaw}
