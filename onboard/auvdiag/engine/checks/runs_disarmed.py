"""A motor runs while the vehicle is disarmed: the current is far above what it rests at."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.context import MOTOR_A, SPIN_DOWN_S
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

LABEL = "runs_disarmed"
ADVICE = "Keep hands clear of the thrusters and cut the power. A motor is running, or there is a short."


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
        if load_a - self.accepted_a >= MOTOR_A and not view.context.may_rest_at(amps):
            said = f"the vehicle is disarmed, yet draws {load_a:.0f} A more than at rest"
            found = Finding("power", LABEL, "warning", said, ADVICE, "propulsion", ("current",))
            yield found._replace(
                for_s=SPIN_DOWN_S, measured={"current": amps}, expected={"current": amps - load_a}
            )
        elif load_a < MOTOR_A / 2:
            self.accepted_a = 0.0
            # After a restart the motor may be part of the resting current, so the alarm has the last word.
            for alarm in view.standing("power", LABEL):
                if amps < (alarm.measured or {}).get("current", 0.0) - MOTOR_A / 2:
                    yield Recovery(alarm)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == LABEL:
            self.accepted_a = max(0.0, self.load_a)
