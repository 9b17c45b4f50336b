"""An autopilot's MAVLink messages into navigation samples. Importing this needs the mavlink extra."""

import math
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from auvdiag.decode import ardupilot
from auvdiag.decode.ardupilot import Values
from auvdiag.decode.mavlink_clock import VehicleClock
from auvdiag.decode.mavlink_frames import Frame, Scanner
from auvdiag.decode.units import GRAVITY
from auvdiag.events import NavSample, Skipped

Fields = dict[str, Any]
_ATTITUDE = {"roll": "roll", "pitch": "pitch", "yaw": "yaw"}
_ATTITUDE |= {f"{angle}_rate": f"{angle}speed" for angle in _ATTITUDE}


def _acceleration(fields: Fields) -> Values:
    values: Values = {f"accel_{axis}": fields[f"{axis}acc"] * GRAVITY / 1000 for axis in "xyz"}
    # A board with one IMU still sends the second's message, with zeros, for its compass.
    return values if any(values.values()) else {}


def _thrust(fields: Fields) -> Values:
    return {} if fields["port"] else ardupilot.thrust(fields[f"servo{n}_raw"] for n in ardupilot.MOTORS)


def _battery(fields: Fields) -> Values:
    millivolts, centiamps = fields["voltage_battery"], fields["current_battery"]
    return ardupilot.battery(
        None if millivolts == ardupilot.UNKNOWN else millivolts / 1000,
        None if centiamps == -1 else centiamps / 100,
    )


# SCALED_PRESSURE is absent on purpose: it is the air inside the hull.
READINGS: dict[int, Callable[[Fields], Values]] = {
    dialect.MAVLINK_MSG_ID_ATTITUDE: lambda it: {
        name: math.degrees(it[of]) for name, of in _ATTITUDE.items()
    },
    dialect.MAVLINK_MSG_ID_RAW_IMU: lambda it: {} if it["id"] else _acceleration(it),
    dialect.MAVLINK_MSG_ID_SCALED_IMU2: _acceleration,
    dialect.MAVLINK_MSG_ID_SCALED_PRESSURE2: lambda it: {"pressure": it["press_abs"]},
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: lambda it: {"depth": -it["relative_alt"] / 1000},
    dialect.MAVLINK_MSG_ID_VFR_HUD: lambda it: {"depth": -it["alt"]},
    dialect.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: _thrust,
    dialect.MAVLINK_MSG_ID_SYS_STATUS: _battery,
    dialect.MAVLINK_MSG_ID_HEARTBEAT: lambda it: {
        "armed": float(bool(it["base_mode"] & dialect.MAV_MODE_FLAG_SAFETY_ARMED))
    },
}
WANTED = frozenset(READINGS)
# Two sources of one channel differ by an offset, so a stand-in counts only while the other was never seen.
STANDS_IN_FOR = {
    dialect.MAVLINK_MSG_ID_VFR_HUD: dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
    dialect.MAVLINK_MSG_ID_SCALED_IMU2: dialect.MAVLINK_MSG_ID_RAW_IMU,
}
# Long enough for a message that comes once a second.
STAND_IN_AFTER_S = 1.5


class Vehicle:
    """Follows one sender's frames: the one named, or else the first autopilot heard."""

    def __init__(self, input_name: str, system: int | None = None, component: int | None = None) -> None:
        self._input = input_name
        self._system = system
        self._component = component
        self._sender: tuple[int, int] | None = None
        self._clock: VehicleClock[tuple[int, Values]] = VehicleClock()
        self._first_seen: dict[int, float] = {}

    def read(self, frame: Frame, at: float) -> list[NavSample]:
        if self._sender is None and self._is_wanted(frame):
            self._sender = frame.system, frame.component
        if self._sender != (frame.system, frame.component):
            return []
        if STANDS_IN_FOR.get(frame.message) in self._first_seen:
            return []
        fields = frame.fields()
        values = READINGS[frame.message](fields)
        if not values:
            return []
        samples = []
        timed = self._clock.stamp(
            (frame.message, values), at, fields.get("time_boot_ms"), fields.get("time_usec")
        )
        for (message, readings), t in timed:
            waited_s = abs(t - self._first_seen.setdefault(message, t))
            if message not in STANDS_IN_FOR or waited_s >= STAND_IN_AFTER_S:
                samples.append(ardupilot.sample(readings, t, at, self._input))
        return samples

    def _is_wanted(self, frame: Frame) -> bool:
        if self._system not in (None, frame.system) or self._component not in (None, frame.component):
            return False
        if frame.message == dialect.MAVLINK_MSG_ID_HEARTBEAT:
            fields = frame.fields()
            is_station = fields["type"] == dialect.MAV_TYPE_GCS
            return not (is_station or fields["autopilot"] == dialect.MAV_AUTOPILOT_INVALID)
        return self._component is not None or frame.component == dialect.MAV_COMP_ID_AUTOPILOT1


class MavlinkDecoder:
    """MAVLink from a serial line or from datagrams, in chunks of any size. Never raises."""

    def __init__(self, input_name: str, system: int | None = None, component: int | None = None) -> None:
        self._input = input_name
        self._scanner = Scanner(WANTED)
        self._vehicle = Vehicle(input_name, system, component)

    def feed(self, data: bytes, at: float) -> list[NavSample | Skipped]:
        events: list[NavSample | Skipped] = []
        for found in self._scanner.feed(data):
            if isinstance(found, str):
                events.append(Skipped(at, self._input, "malformed", found))
            else:
                events += self._vehicle.read(found, at)
        return events
