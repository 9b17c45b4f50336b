"""The vehicle lies on its side or its back. Pointing straight up or down is neither."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery

ADVICE = "End the dive; check for a snagged tether, lost ballast or a failed thruster."
# Parts of the direction of down, in body axes: 70 degrees over to a side, or 10 degrees past the vertical.
ON_SIDE = math.sin(math.radians(70))
ON_BACK = -math.sin(math.radians(10))
RIGHTED = math.cos(math.radians(45))
# Longer than a wave or a tug rolls it.
FOR_S = 3.0


class Capsized(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        roll, context = view.latest("roll"), view.context
        if roll is None or "roll" in context.failed:
            return
        pitch = view.latest("pitch") or 0.0
        level = math.cos(math.radians(pitch))
        side, down = math.sin(math.radians(roll)) * level, math.cos(math.radians(roll)) * level
        if down > RIGHTED or view.settings.vehicle.any_attitude:
            yield from map(Recovery, view.standing("vehicle", "capsized"))
        # On a bench it may lie any way up.
        elif (abs(side) > ON_SIDE or down < ON_BACK) and (context.under_way or context.deep):
            said = f"the vehicle lies at {roll:.0f}° of roll and {pitch:.0f}° of pitch"
            found = Finding("vehicle", "capsized", "critical", said, ADVICE, "vehicle", ("roll", "pitch"))
            yield found._replace(for_s=FOR_S, measured={"roll": roll, "pitch": pitch})
