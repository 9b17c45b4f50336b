"""A thruster's vibration says that it stands still, while its `channel` tells it to turn."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import PWMS
from auvdiag.engine.alarms.policy import ADVICE
from auvdiag.engine.checks.view import CheckView, amount
from auvdiag.engine.findings import Finding, Outcome, Recovery

# A fifth of full throttle, in µs and r/min: any thruster is felt there. It has this long to spin up.
DRIVEN_US = 80.0
DRIVEN_RPM = 500.0
FOR_S = 2.0
# Where nothing says otherwise, the centre of a two-way controller.
STOPPED_US = 1500.0


class SilentThruster(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        context = view.context
        for thruster in view.settings.thruster:
            name, turning = thruster.channel, context.turning.get(thruster.name)
            if name is None or turning is None or not (command := view.value(name)) or context.armed is False:
                continue
            stopped, driven = (
                (context.pwm_stopped or STOPPED_US, DRIVEN_US) if name in PWMS else (0, DRIVEN_RPM)
            )
            if abs(command - stopped) < driven:
                continue
            source = f"silent.thruster.{thruster.name}"
            if turning:
                yield from (Recovery(alarm, latched=True) for alarm in view.alarms.of(source))
            else:
                said = f"it does not vibrate, though {name} is {amount(name, command)}"
                yield Finding(
                    source,
                    "no_thrust",
                    "critical",
                    said,
                    ADVICE["no_thrust"],
                    thruster.name,
                    (name,),
                    for_s=FOR_S,
                )
