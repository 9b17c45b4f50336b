"""A measured fin, pump or motor stops following its command. Needs a baseline."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView, amount
from auvdiag.engine.findings import Finding, Outcome, Recovery

LABEL = "not_following"
ADVICE = "End the dive; this actuator is jammed, or has lost its power or its position sensor."


class Actuators(Struct):
    # Where each actuator that is astray last stood. A command that merely passes by proves nothing.
    jammed_at: dict[str, float] = {}

    def run(self, view: CheckView) -> Iterator[Outcome]:
        # At the surface, waves push a fin about that may not even be powered.
        if not view.context.diving:
            return
        for actuator in (each for card in view.cards for each in card.actuators):
            name = actuator.channel
            measured, command = view.latest(name), view.value(actuator.command)
            if measured is None or command is None or name in view.context.failed:
                continue
            expected = actuator.gain * command + actuator.offset
            if abs(measured - expected) > actuator.tolerance:
                self.jammed_at[name] = measured
                said = f"{name} is at {amount(name, measured)}, and was told {amount(name, expected)}"
                found = Finding("actuator", LABEL, "critical", said, ADVICE, name, (name, actuator.command))
                yield found._replace(
                    for_s=actuator.for_s, measured={name: measured}, expected={name: expected}
                )
            elif abs(measured - self.jammed_at.setdefault(name, measured)) > actuator.tolerance / 2:
                yield from (
                    Recovery(alarm) for alarm in view.standing("actuator", LABEL) if alarm.part == name
                )
