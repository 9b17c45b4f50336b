"""The vehicle has been disarmed under water, where it can no longer drive."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.context import DEEP_M
from auvdiag.engine.findings import Finding, Outcome, Recovery

ADVICE = "Arm it again, or recover it."
# Longer than a pilot takes to disarm and arm again.
FOR_S = 5.0
# A vehicle that is trimmed heavy may settle before it is first armed.
BEFORE_ARMING_S = 60.0


class DisarmedAtDepth(Struct):
    was_armed: bool = False

    def run(self, view: CheckView) -> Iterator[Outcome]:
        depth_m, armed = view.value("depth"), view.context.armed
        self.was_armed = self.was_armed or bool(armed)
        if armed is False and depth_m is not None and view.context.deep:
            said = f"the vehicle is disarmed at {depth_m:.1f} m"
            found = Finding(
                "vehicle", "disarmed_at_depth", "warning", said, ADVICE, "vehicle", ("armed", "depth")
            )
            yield found._replace(
                for_s=FOR_S if self.was_armed else BEFORE_ARMING_S, measured={"depth": depth_m}
            )
        elif armed or (depth_m is not None and depth_m < DEEP_M / 2):
            yield from map(Recovery, view.standing("vehicle", "disarmed_at_depth"))
