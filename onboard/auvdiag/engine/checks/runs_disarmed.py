"""A motor runs while the vehicle is disarmed: the current is far above what it rests at."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.context import MOTOR_A
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

LABEL = "runs_disarmed"
ADVICE = "Keep hands clear of the thrusters and cut the power. A motor is running, or there is a short."
# Longer than motors take to stop, and than a sensor's filter takes to show it.
FOR_S = 5.0


class RunsDisarmed(Struct):
    # The latest load, and how much of it an operator has accepted with a reset.
    load_a: float = 0.0
    accepted_a: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        amps = view.value("current")
        load_a = view.context.load_a(amps)
        if amps is None or load_a is None or view.context.armed is not False:
            return
        self.load_a = load_a
        if load_a - self.accepted_a >= MOTOR_A:
            said = f"the vehicle is disarmed, yet draws {load_a:.0f} A more than at rest"
            found = Finding("power", LABEL, "warning", said, ADVICE, "propulsion", ("current",), for_s=FOR_S)
            yield found._replace(measured={"current": amps}, expected={"current": amps - load_a})
        elif load_a < MOTOR_A / 2:
            self.accepted_a = 0.0
            # After a restart the motor may be part of the resting current, so the alarm has the last word.
            for alarm in view.standing("power", LABEL):
                if amps < (alarm.measured or {}).get("current", 0.0) - MOTOR_A / 2:
                    yield Recovery(alarm)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == LABEL:
            self.accepted_a = max(0.0, self.load_a)
