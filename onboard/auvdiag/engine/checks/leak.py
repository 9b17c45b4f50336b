"""Water in the hull: a probe says so, or the air is squeezed beyond what warming explains."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import SURFACE_M, ZERO_CELSIUS_K
from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

ADVICE = "End the dive and surface at once."
PROBE = Finding("hull", "leak", "critical", "a leak probe is wet", ADVICE, "hull")
# Several times a hull barometer's noise, for longer than its spikes last.
RISE_HPA = 5.0
RISE_FOR_S = 1.0
# What may rise unexplained each second, since a thermometer lags the air; and with no thermometer.
DRIFT_HPA_S = 0.02
WARMING_HPA_S = 0.1
# Depth squeezes a hull and seats its seals.
SQUEEZE_HPA_M = 0.2
# The median of so many readings is followed, so that a low one does not make the next look like a rise.
READINGS = 5
# Afloat or between waves, a vehicle is still in the water for this long.
STILL_WET_S = 60.0
# Where nothing says whether it is in the water, a rise this fast is a vent being opened.
VENTING_HPA_S = 3.0
# An acknowledged alarm clears once the hull has been seen dry, or steady within this, for this long.
STEADY_HPA = 2.0
DRY_S = 60.0


class Leak(Struct):
    pressures: list[float] = []
    temperatures: list[float] = []
    # The last median: its time, pressure and temperature.
    last: tuple[float, float, float | None] | None = None
    # The rise beyond drift, as read and with warming taken out. A leak shows in both.
    rise_hpa: float = 0.0
    unexplained_hpa: float = 0.0
    # When and how deep the rise began, and the greatest descent since.
    since_s: float = 0.0
    since_m: float = 0.0
    descent_m: float = 0.0
    wet_until_s: float | None = None

    def run(self, view: CheckView) -> Iterator[Outcome]:
        probe, pressure = view.latest("leak"), view.value("hull_pressure")
        watched = pressure is not None and self._is_in_water(view)
        if pressure is not None:
            self._follow(view, pressure)
        rise_hpa = min(self.rise_hpa, self.unexplained_hpa)
        # Probe and pressure tell of one leak.
        standing = view.standing("hull", "leak")
        if is_wet(probe):
            yield PROBE._replace(channels=() if standing else ("leak",))
        elif watched and pressure and rise_hpa - SQUEEZE_HPA_M * self.descent_m >= RISE_HPA:
            yield PROBE._replace(
                evidence=f"the pressure inside has risen {rise_hpa:.0f} hPa more than warming explains",
                channels=() if standing else ("hull_pressure",),
                ago_s=view.time_s - self.since_s,
                for_s=RISE_FOR_S,
                measured={"hull_pressure": pressure},
                expected={"hull_pressure": pressure - rise_hpa},
            )
        elif rise_hpa < STEADY_HPA:
            for alarm in standing:
                if view.value(alarm.channels[0] if alarm.channels else "leak") is not None:
                    yield Recovery(alarm, for_s=DRY_S, latched=True)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "leak":
            self.rise_hpa = self.unexplained_hpa = 0.0

    def _is_in_water(self, view: CheckView) -> bool:
        """On deck a vacuum is pulled and the vent opened, and none of that counts once it is launched."""
        context = view.context
        if context.in_water or (context.submerged is None and context.armed is not False):
            if self.wet_until_s is None:
                self.rise_hpa = self.unexplained_hpa = 0.0
            self.wet_until_s = view.time_s + STILL_WET_S
        elif context.armed is False or view.time_s > (self.wet_until_s or 0.0):
            self.wet_until_s = None
        return self.wet_until_s is not None

    def _follow(self, view: CheckView, reading: float) -> None:
        read_s, context = view.tracks["hull_pressure"].read_s, view.context
        if self.last and read_s <= self.last[0]:
            return
        warmth, depth_m = view.value("hull_temperature"), view.latest("depth") or 0.0
        self.pressures = [*self.pressures[1 - READINGS :], reading]
        self.temperatures = [] if warmth is None else [*self.temperatures[1 - READINGS :], warmth]
        pressure, celsius = _median(self.pressures), _median(self.temperatures) if self.temperatures else None
        if self.last and len(self.pressures) == READINGS:
            then_s, then_hpa, then_celsius = self.last
            if celsius is None or then_celsius is None:
                warming, drift = 0.0, WARMING_HPA_S * (read_s - then_s)
            else:
                warming = then_hpa * (celsius - then_celsius) / max(1.0, then_celsius + ZERO_CELSIUS_K)
                drift = DRIFT_HPA_S * (read_s - then_s)
            if not min(self.rise_hpa, self.unexplained_hpa):
                self.since_s, self.since_m, self.descent_m = then_s, depth_m, 0.0
            self.descent_m = max(self.descent_m, depth_m - self.since_m)
            # Capped, so that it drains in minutes once the rise has ended.
            most = 2 * RISE_HPA + SQUEEZE_HPA_M * self.descent_m
            unsure = not (context.in_water or context.armed or context.deepest_m > SURFACE_M)
            if unsure and pressure - then_hpa > VENTING_HPA_S * (read_s - then_s):
                most = 0.0
            rise = pressure - then_hpa - drift
            self.rise_hpa = min(most, max(0.0, self.rise_hpa + rise))
            self.unexplained_hpa = min(most, max(0.0, self.unexplained_hpa + rise - warming))
        self.last = (read_s, pressure, celsius)


def is_wet(probe: float | None) -> bool:
    return probe is not None and probe >= 0.5


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]
