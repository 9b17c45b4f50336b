"""The navigation channels that we know by name. Other names pass through untouched."""

from typing import Any

from msgspec import Struct

MAX_CHANNELS = 64
MAX_NAME_LENGTH = 64


class Channel(Struct, frozen=True):
    unit: str
    # Channels of one sensor fail together, and share one alarm.
    sensor: str
    # No working sensor reads outside these limits, so such a reading never reaches a model.
    low: float
    high: float
    # A change this large shows that the vehicle moves. None for channels that cannot show it.
    motion: float | None = None


ATTITUDE = ("roll", "pitch", "yaw")
RATES = ("roll_rate", "pitch_rate", "yaw_rate")
ACCELERATIONS = ("accel_x", "accel_y", "accel_z")
CHANNELS = {
    "depth": Channel("m", "depth", -20, 12_000, 0.1),
    "pressure": Channel("hPa", "depth", -2_000, 1_300_000, 10),
    **{name: Channel("deg", "imu", -360, 360, 5) for name in ATTITUDE},
    **{name: Channel("deg/s", "imu", -4_000, 4_000, 5) for name in RATES},
    **{name: Channel("m/s2", "imu", -320, 320, 2) for name in ACCELERATIONS},
    **{f"pwm{number}": Channel("us", "thrust", 0, 3_000) for number in range(1, 17)},
    "voltage": Channel("V", "battery", -1, 1_000),
    "current": Channel("A", "battery", -1_000, 1_000),
    "armed": Channel("", "arming", 0, 1),
    "hull_pressure": Channel("hPa", "hull", 0, 20_000),
    "hull_temperature": Channel("degC", "hull", -60, 200),
    "leak": Channel("", "hull", 0, 65_535),
    # These limits leave out what is sent for "no bottom": -32.768, -9.99, -1 or 0, and 999 or more.
    "speed": Channel("m/s", "speed", -9, 9),
    "altitude": Channel("m", "altitude", 0.001, 900),
    "climb_command": Channel("", "thrust", -1.01, 1.01),
}
ANGLES = frozenset(ATTITUDE)
PWMS = tuple(name for name in CHANNELS if name.startswith("pwm"))
# A channel named NAME_command is the command of the actuator that NAME measures.
COMMAND_SUFFIX = "_command"
# Measured off the bottom, which a sound DVL or altimeter loses at the surface, when tilted and in deep water.
BOTTOM_TRACKED = frozenset({"speed", "altitude"})
SWITCHES = frozenset({"armed", "leak"})
# Bounds users' own channels, far enough inside float32 that their squares stay finite.
OTHER_LIMIT = 1e12
# Controllers idle within this many microseconds of the stopped PWM.
PWM_DEADBAND = 15.0
FULL_THROTTLE_US = 400.0
# Waves and a floating vehicle's own draught stay within this.
SURFACE_M = 0.3
# Between fresh water and the sea.
HPA_PER_M = 99.3
ZERO_CELSIUS_K = 273.15


def is_running(pwm: Any, stopped: float) -> Any:
    """Whether a command, or each in an array, turns its motor. An unused output reads zero."""
    return (pwm != 0) & (abs(pwm - stopped) > PWM_DEADBAND)


def wrapped(degrees: Any) -> Any:
    """An angle, or each in an array, from -180 up to 180."""
    return (degrees + 180) % 360 - 180


def is_command(name: str) -> bool:
    """Whether it is what the vehicle is told, and no measurement."""
    return name in PWMS or name.endswith(COMMAND_SUFFIX)


def describe(name: str) -> Channel:
    return CHANNELS.get(name) or Channel("", name, -OTHER_LIMIT, OTHER_LIMIT)
