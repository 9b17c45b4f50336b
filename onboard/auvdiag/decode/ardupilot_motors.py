"""Which of an autopilot's outputs drive thrusters, and which way."""

from collections.abc import Iterator, Sequence

from auvdiag.channels import PWMS, is_running
from auvdiag.decode.ardupilot_steps import PWM_STOPPED, SPARE, Values

UNKNOWN = 0xFFFF
# By the value of SERVOn_FUNCTION, the motor that it means.
MOTOR_BY_FUNCTION: dict[float, int] = dict(zip((*range(33, 41), *range(82, 86)), range(1, 13), strict=True))
# Under these values of MOT_PWM_TYPE a motor is driven as a servo is. Under any other, SERVOn_REVERSED does
# nothing to it.
SERVO_PWM_TYPES = (8, 9)
# Thrusters under a controller change with nearly every message. A light does not, so many times in a row.
CHANGES_OF_A_THRUSTER = 3

PWM_TYPE = "MOT_PWM_TYPE"
FUNCTIONS = [f"SERVO{output}_FUNCTION" for output in range(1, len(PWMS) + 1)]
REVERSALS = [f"SERVO{output}_REVERSED" for output in range(1, len(PWMS) + 1)]
DIRECTIONS = {motor: f"MOT_{motor}_DIRECTION" for motor in MOTOR_BY_FUNCTION.values()}
MOTOR_PARAMETERS = frozenset((PWM_TYPE, *FUNCTIONS, *REVERSALS, *DIRECTIONS.values()))


class Motors:
    """The parameters say, where we hear them. Else outputs 1 to 6 drive the motors of those numbers, and 7
    and 8 are two more thrusters or else a light and the camera's tilt, which shows in how they behave."""

    def __init__(self) -> None:
        # The fields of `AutopilotReport` that the parameters heard so far can fill.
        self.wiring: dict[str, dict[str, int]] = {}
        self._parameters: dict[str, float] = {}
        self._has_eight: bool | None = None
        self._last, self._changes = (0.0, 0.0), 0
        self._choose()

    def parameter(self, name: str, value: float) -> None:
        if name in MOTOR_PARAMETERS:
            self._parameters[name] = value
            self._choose()

    def needed_parameters(self) -> Iterator[str]:
        """Those that give the outputs their meaning, as far as the ones heard so far show."""
        yield from FUNCTIONS
        yield from (DIRECTIONS[motor] for motor in sorted({*self._motors.values()}))
        yield PWM_TYPE
        if self._parameters.get(PWM_TYPE) in SERVO_PWM_TYPES:
            yield from (REVERSALS[index] for index in self._motors)

    def thrust(self, outputs: Sequence[float], armed: bool | None) -> Values:
        """`outputs` has all sixteen, with zero for those not in use."""
        pair = outputs[6], outputs[7]
        both_changed = pair[0] != self._last[0] != 0 and pair[1] != self._last[1] != 0
        self._last, self._changes = pair, self._changes + 1 if both_changed else 0
        has_eight = self._has_eight
        if self._changes >= CHANGES_OF_A_THRUSTER or (
            has_eight is None and pair == (PWM_STOPPED, PWM_STOPPED)
        ):
            has_eight = True
        elif armed is False and all(pwm in (0, PWM_STOPPED) for pwm in outputs[:6]):
            has_eight = False if any(is_running(pwm, PWM_STOPPED) for pwm in pair) else has_eight
        if has_eight != self._has_eight:
            self._has_eight = has_eight
            self._choose()
        return {name: pwm + 0.0 for index, name in self._keys if 0 < (pwm := outputs[index]) < UNKNOWN}

    def _choose(self) -> None:
        count = 8 if self._has_eight else 6
        # By each output's index, its motor's number.
        self._motors: dict[int, int] = {}
        stated: dict[str, int] = {}
        for index, name in enumerate(FUNCTIONS):
            if name not in self._parameters:
                if index < count:
                    self._motors[index] = index + 1
            elif motor := MOTOR_BY_FUNCTION.get(self._parameters[name]):
                self._motors[index] = stated[PWMS[index]] = motor
        spare = ((PWMS.index(name), key) for key, name in SPARE.items())
        self._keys = [(index, PWMS[index]) for index in self._motors]
        self._keys += [(index, key) for index, key in spare if index not in self._motors]
        directions = {PWMS[index]: sign for index in self._motors if (sign := self._direction(index))}
        # Once said, a field stays, so that its last entry can be taken back.
        fields = {"motors": stated, "directions": directions}
        self.wiring = {name: entries for name, entries in fields.items() if entries or name in self.wiring}

    def _direction(self, index: int) -> int | None:
        direction = self._parameters.get(DIRECTIONS[self._motors[index]])
        if direction is None:
            return None
        as_servo = self._parameters.get(PWM_TYPE) in SERVO_PWM_TYPES
        is_reversed = as_servo and bool(self._parameters.get(REVERSALS[index]))
        return -1 if (direction < 0) != is_reversed else 1
