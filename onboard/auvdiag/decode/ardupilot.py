"""ArduPilot's conventions, which its MAVLink streams and its DataFlash logs share."""

import math
from collections.abc import Set
from typing import Any

from auvdiag.decode.ardupilot_barometers import DEVICES, PRIMARY, Barometers
from auvdiag.decode.ardupilot_depth import WAIT_S, Datum
from auvdiag.decode.ardupilot_motors import MOTOR_PARAMETERS, Motors
from auvdiag.decode.ardupilot_restarts import Restarts
from auvdiag.decode.ardupilot_steps import Steps, Values
from auvdiag.events import UTC_RANGE_S, AutopilotReport, Utc

# An unwired input reads about 0.43 V, on which no vehicle runs.
MIN_WIRED_V = 1.0
# An unwired input's current wanders by hundredths of an ampere, and any thruster draws more than this.
WIRED_CHANGE_A = 0.5
MODES = dict(enumerate(("STABILIZE", "ACRO", "ALT_HOLD", "AUTO", "GUIDED")))
MODES |= {7: "CIRCLE", 9: "SURFACE", 16: "POSHOLD", 19: "MANUAL", 20: "MOTOR_DETECT", 21: "SURFTRAK"}
VARIANCES = ("velocity", "position", "depth", "compass")
# All that we follow.
PARAMETERS = MOTOR_PARAMETERS | {*PRIMARY, *DEVICES}
# ArduSub repeats "Leak Detected" every 20 s while a probe is wet.
LEAK_REPEAT_S = 25.0
# Just under a second, so that every heartbeat is passed on despite jitter.
REPORT_EVERY_S = 0.9
# The longest text that ArduPilot sends.
MAX_TEXT_BYTES = 256
UTC_EVERY_S = 10.0
# The outputs' meaning is repeated this often, so that any part of a recording holds it.
WIRING_EVERY_S = 5.0


def text_of(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


class Battery:
    """A current's level does not show whether it is wired: a sound sensor can rest at -11 A, as a bare input
    does. So it is a reading once there is a power module, which shows in the voltage, or once it moves."""

    def __init__(self) -> None:
        self._has_current = self._had_voltage = False
        self._first_a = math.nan

    def readings(self, volts: float, amps: float) -> Values:
        """Either is NaN where the autopilot does not measure it. A voltage's fall to nothing is a reading,
        so that a bad contact shows. One that stays there is unwired, and goes stale."""
        values: Values = {}
        if volts >= MIN_WIRED_V or (self._had_voltage and volts < MIN_WIRED_V):
            values["voltage"], self._had_voltage = volts, volts >= MIN_WIRED_V
        if math.isnan(amps):
            return values
        if not self._has_current:
            self._first_a = amps if math.isnan(self._first_a) else self._first_a
            self._has_current = bool(values) or abs(amps - self._first_a) > WIRED_CHANGE_A
        if self._has_current:
            values["current"] = amps
        return values


class Autopilot:
    """What one autopilot has said so far, and what follows from it. Events gather in `steps`."""

    def __init__(self, input_name: str) -> None:
        self.steps = Steps(input_name)
        self.motors, self.battery = Motors(), Battery()
        self.restarts = Restarts(self.steps)
        self.armed: bool | None = None
        self.barometers, self._datum = Barometers(), Datum()
        self._water_hpa, self._water_at = 0.0, -math.inf
        self._leak_at: float | None = None
        self._unreported: dict[str, Any] = {}
        self._gists: dict[str, object] = {}
        self._wiring: dict[str, dict[str, int]] = {}
        self._reported_at = self._utc_at = self._wiring_at = -math.inf
        self._utc_offset_s = 0.0

    def parameter(self, name: str, value: float) -> None:
        if math.isfinite(value):
            self.barometers.parameter(name, value)
            self.motors.parameter(name, value)

    def unheard_parameters(self, heard: Set[str]) -> list[str]:
        """Those that are worth asking for, the most useful first."""
        # The firmware that has the first name for the primary is the one that has devices' ids.
        barometers = () if PRIMARY[1] in heard else (PRIMARY[0], *DEVICES) if PRIMARY[0] in heard else PRIMARY
        return [name for name in (*barometers, *self.motors.needed_parameters()) if name not in heard]

    @property
    def is_rewired(self) -> bool:
        """Whether the outputs' meaning has changed since it was last reported."""
        return self.motors.wiring != self._wiring

    def barometer(self, number: int, hpa: float, celsius: float | None, at: float) -> Values:
        # ArduSub sends a thermometer's reading as a third barometer with no pressure.
        if number == 2 and not hpa:
            return {}
        channel = self.barometers.channel(number, hpa, at)
        if channel is None:
            return {}
        if channel == "pressure":
            self._water_hpa, self._water_at = hpa, at
        elif celsius is not None:
            return {channel: hpa, "hull_temperature": celsius}
        return {channel: hpa}

    def depth(self, altitude_m: float, at: float) -> Values:
        if not math.isfinite(altitude_m):
            return {}
        self.barometers.see_depth(-altitude_m)
        hpa = self._water_hpa if at - self._water_at < WAIT_S and self._water_hpa < math.inf else None
        depth_m = self._datum.depth(-altitude_m, hpa, self.barometers.is_sure, self.armed, at)
        return {} if depth_m is None else {"depth": depth_m}

    def climb(self, throttle: float) -> Values:
        """ArduSub's throttle is its vertical thrust, with a half for none. While disarmed it reads zero."""
        if self.armed is None and not throttle:
            return {}
        return {"climb_command": 0.0 if self.armed is False else 2 * throttle - 1}

    def condition(self, critical: bool | None, at: float) -> Values:
        """`armed` and `leak`. A wet probe is a failsafe, so an autopilot that is in none has dry probes."""
        values: Values = {} if self.armed is None else {"armed": float(self.armed)}
        if self._leak_at is not None and at - self._leak_at < LEAK_REPEAT_S:
            values["leak"] = 1.0
        elif critical is False or (critical is None and self._leak_at is not None):
            values["leak"] = 0.0
        return values

    def say(self, text: str, priority: int, at: float) -> None:
        self.steps.emit(AutopilotReport(at=at, input=self.steps.input, text=text, priority=priority))
        self.restarts.text(text, at)
        if text.lower().startswith("leak detected"):
            self.leak(at)

    def leak(self, at: float) -> None:
        self._leak_at = at
        self.steps.add({"leak": 1.0}, None, at)

    def report(self, at: float, **state: Any) -> None:
        """Passes on fields of `AutopilotReport`: a change at once, and all else together once a second."""
        self._unreported |= state
        due = at - self._reported_at >= REPORT_EVERY_S
        for name, value in state.items():
            gist = [each >= 1 for each in value.values()] if name == "variances" else value
            if gist != self._gists.get(name):
                self._gists[name], due = gist, True
        if self.is_rewired or (due and at - self._wiring_at >= WIRING_EVERY_S):
            self._wiring, self._wiring_at, due = self.motors.wiring, at, True
            self._unreported |= self._wiring
        if due:
            self.steps.emit(AutopilotReport(at=at, input=self.steps.input, **self._unreported))
            self._unreported, self._reported_at = {}, at

    def date(self, utc_s: float, at: float) -> bool:
        """Passes on the time of day when it steps, and now and then. Returns whether it is a time at all."""
        if not UTC_RANGE_S[0] < utc_s < UTC_RANGE_S[1]:
            return False
        if at - self._utc_at >= UTC_EVERY_S or abs(utc_s - at - self._utc_offset_s) > 1:
            self._utc_at, self._utc_offset_s = at, utc_s - at
            self.steps.emit(Utc(at, utc_s))
        return True
