"""Water in the hull: a probe says so, or the air is squeezed beyond what warming explains."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

ADVICE = "End the dive and surface at once."
PROBE = Finding("hull", "leak", "critical", "a leak probe is wet", ADVICE, "hull", exclusive=True)
ZERO_C_K = 273.15
# Several times a hull barometer's noise, for longer than its spikes last.
RISE_HPA = 5.0
RISE_FOR_S = 2.0
# What may rise unexplained each second, since a thermometer lags the air; and with no thermometer.
DRIFT_HPA_S = 0.02
WARMING_HPA_S = 0.1
# Depth squeezes a hull and seats its seals.
SQUEEZE_HPA_M = 0.2
# An acknowledged alarm clears once the hull has been seen dry and steady for this long.
DRY_S = 30.0


class Leak(Struct):
    # The last reading: its time, pressure and temperature.
    last: tuple[float, float, float | None] | None = None
    # The rise beyond drift, as read and with warming taken out. A leak shows in both.
    rise_hpa: float = 0.0
    unexplained_hpa: float = 0.0
    # When and how deep the rise began, and the greatest descent since.
    since_s: float = 0.0
    since_m: float = 0.0
    descent_m: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        probe, pressure, context = view.latest("leak"), view.value("hull_pressure"), view.context
        # On deck a vacuum is pulled and the vent opened.
        in_water = context.submerged or (context.submerged is None and context.armed)
        if pressure is not None and in_water:
            self._follow(view, pressure)
        elif pressure is not None or not in_water:
            self.last, self.rise_hpa, self.unexplained_hpa = None, 0.0, 0.0
        rise_hpa = min(self.rise_hpa, self.unexplained_hpa) - SQUEEZE_HPA_M * self.descent_m
        if probe:
            yield PROBE._replace(channels=("leak",))
        elif pressure is not None and rise_hpa >= RISE_HPA:
            yield PROBE._replace(
                evidence=f"the pressure inside has risen {rise_hpa:.0f} hPa more than warming explains",
                channels=("hull_pressure",),
                ago_s=view.time_s - self.since_s,
                for_s=RISE_FOR_S,
                measured={"hull_pressure": pressure},
                expected={"hull_pressure": pressure - rise_hpa},
            )
        else:
            for alarm in view.standing("hull", "leak"):
                if view.value(alarm.channels[0] if alarm.channels else "leak") is not None:
                    yield Recovery(alarm, for_s=DRY_S, latched=True)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "leak":
            self.rise_hpa = self.unexplained_hpa = 0.0

    def _follow(self, view: CheckView, pressure: float) -> None:
        read_s, celsius = view.tracks["hull_pressure"].read_s, view.value("hull_temperature")
        depth_m = view.latest("depth") or 0.0
        if self.last and read_s > self.last[0]:
            then_s, then_hpa, then_celsius = self.last
            if celsius is None or then_celsius is None:
                warming, drift = 0.0, WARMING_HPA_S * (read_s - then_s)
            else:
                warming = then_hpa * (celsius - then_celsius) / (then_celsius + ZERO_C_K)
                drift = DRIFT_HPA_S * (read_s - then_s)
            if not min(self.rise_hpa, self.unexplained_hpa):
                self.since_s, self.since_m, self.descent_m = then_s, depth_m, 0.0
            self.descent_m = max(self.descent_m, depth_m - self.since_m)
            self.rise_hpa = max(0.0, self.rise_hpa + pressure - then_hpa - drift)
            self.unexplained_hpa = max(0.0, self.unexplained_hpa + pressure - then_hpa - warming - drift)
        self.last = (read_s, pressure, celsius)
