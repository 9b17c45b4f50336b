"""ArduPilot's conventions, which its MAVLink streams and its DataFlash logs share."""

from collections.abc import Iterable

from auvdiag.events import NavSample

Values = dict[str, float | bool | None]

PWM_STOPPED = 1500.0
# ArduSub's frames have up to eight motors. Later outputs drive lights and cameras, and rest elsewhere.
MOTORS = range(1, 9)
UNKNOWN = 0xFFFF
# Unwired inputs read about 0.43 V and -11 A. No vehicle runs on the one, or charges at the other.
MIN_WIRED_V = 1.0
MIN_WIRED_A = -5.0


def thrust(outputs: Iterable[float]) -> Values:
    pairs = zip(MOTORS, outputs, strict=False)
    return {f"pwm{number}": float(pwm) for number, pwm in pairs if 0 < pwm < UNKNOWN}


def battery(volts: float | None, amps: float | None) -> Values:
    values: Values = {}
    if volts is not None and volts >= MIN_WIRED_V:
        values["voltage"] = volts
    if amps is not None and amps >= MIN_WIRED_A:
        values["current"] = amps
    return values


def sample(values: Values, t: float, at: float, input_name: str) -> NavSample:
    return NavSample(
        values=values, t=t, at=at, input=input_name, pwm_stopped=PWM_STOPPED, absolute_pressure=True
    )
