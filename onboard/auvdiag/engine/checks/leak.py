"""Water in the hull: a probe says so, or the air is squeezed beyond what warming explains."""

from collections.abc import Iterator

from msgspec import Struct, field

from auvdiag.engine.checks.hull_air import STEADY_HPA, HullAir
from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

ADVICE = "End the dive and surface at once."
PROBE = Finding("hull", "leak", "critical", "a leak probe is wet", ADVICE, "hull")
# Longer than a hull barometer's spikes last.
RISE_FOR_S = 1.0
# Afloat or between waves, a vehicle is still in the water for this long.
STILL_WET_S = 60.0
# An acknowledged alarm clears once the hull has been seen dry, or steady, for this long.
DRY_S = 60.0


class Leak(Struct):
    air: HullAir = field(default_factory=HullAir)
    wet_until_s: float | None = None

    def run(self, view: CheckView) -> Iterator[Outcome]:
        probe, pressure = view.latest("leak"), view.value("hull_pressure")
        # Probe and pressure tell of one leak.
        standing = view.standing("hull", "leak")
        watched = pressure is not None and self._is_in_water(view)
        if pressure is not None:
            self.air.follow(view, pressure, wet=watched, leaking=bool(standing))
        if is_wet(probe):
            yield PROBE._replace(channels=() if standing else ("leak",))
        elif watched and pressure and (rise := self.air.excess()):
            yield PROBE._replace(
                evidence=f"the pressure inside has risen {rise.hpa:.0f} hPa more than warming explains",
                channels=() if standing else ("hull_pressure",),
                ago_s=view.time_s - rise.since_s,
                for_s=RISE_FOR_S,
                measured={"hull_pressure": pressure},
                expected={"hull_pressure": pressure - rise.hpa},
            )
        elif self.air.fast.hpa < STEADY_HPA:
            for alarm in standing:
                if view.value(alarm.channels[0] if alarm.channels else "leak") is not None:
                    yield Recovery(alarm, for_s=DRY_S, latched=True)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "leak":
            self.air.forget()

    def _is_in_water(self, view: CheckView) -> bool:
        """On deck a vacuum is pulled and the vent opened, and none of that counts once it is launched."""
        context = view.context
        if context.in_water or context.diving:
            if self.wet_until_s is None:
                self.air.fast.cap(0.0)
            self.wet_until_s = view.time_s + STILL_WET_S
        elif context.armed is False or view.time_s > (self.wet_until_s or 0.0):
            self.wet_until_s = None
        return self.wet_until_s is not None


def is_wet(probe: float | None) -> bool:
    return probe is not None and probe >= 0.5
