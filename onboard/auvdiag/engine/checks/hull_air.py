"""How far the hull's air is squeezed beyond what warming and depth explain, over seconds and over hours."""

import math

from msgspec import Struct, field, structs

from auvdiag.channels import HPA_PER_M, SURFACE_M, ZERO_CELSIUS_K
from auvdiag.engine.checks.view import CheckView

# Several times a hull barometer's noise; and the rise within which it is steady.
RISE_HPA = 5.0
STEADY_HPA = 2.0
# What may rise unexplained each second, since a thermometer lags the air; and with no thermometer.
DRIFT_HPA_S = 0.02
WARMING_HPA_S = 0.1
# Those allowances end at these shares of the pressure: air 15 K warmer than its thermometer, and 60 K in all.
DRIFT_SHARE = 0.05
WARMING_SHARE = 0.2
# Speed controllers heat the air long before the thermometer. With every thruster at full power the pressure
# may rise this far, with this time constant: half as fast again as on a real BlueROV2.
HEAT_HPA = 110.0
HEAT_S = 90.0
# The current that stands for full power, where the commands are not known.
FULL_POWER_A = 80.0
# Depth squeezes a hull and seats its seals.
SQUEEZE_HPA_M = 0.2
# The most that is likely outside a hull whose depth reads zero: the weather, and its own draught.
OUTSIDE_HPA = 1040.0
# The median of so many readings is followed, so that a low one does not make the next look like a rise.
READINGS = 5
# Where nothing says whether it is in the water, a rise this fast is a vent being opened.
VENTING_HPA_S = 3.0

# A time, a pressure and a temperature.
Reading = tuple[float, float, float | None]


class Rise(Struct):
    """A one-sided cumulative sum of the pressure, as read and with warming taken out. Water shows in both."""

    read_hpa: float = 0.0
    unexplained_hpa: float = 0.0
    # When it began, the least depth since, and the greatest descent from that.
    since_s: float = 0.0
    since_m: float = 0.0
    descent_m: float = 0.0

    @property
    def hpa(self) -> float:
        return min(self.read_hpa, self.unexplained_hpa)

    @property
    def squeeze_hpa(self) -> float:
        return SQUEEZE_HPA_M * self.descent_m

    def add(self, read_hpa: float, unexplained_hpa: float, then_s: float, depth_m: float) -> None:
        if not self.hpa:
            self.since_s, self.since_m, self.descent_m = then_s, depth_m, 0.0
        self.since_m = min(self.since_m, depth_m)
        self.descent_m = max(self.descent_m, depth_m - self.since_m)
        self.read_hpa = max(0.0, self.read_hpa + read_hpa)
        self.unexplained_hpa = max(0.0, self.unexplained_hpa + unexplained_hpa)

    def cap(self, most_hpa: float) -> None:
        self.read_hpa = min(self.read_hpa, most_hpa)
        self.unexplained_hpa = min(self.unexplained_hpa, most_hpa)

    def lower_to(self, other: "Rise") -> None:
        self.read_hpa = min(self.read_hpa, other.read_hpa)
        self.unexplained_hpa = min(self.unexplained_hpa, other.unexplained_hpa)


class HullAir(Struct):
    pressures: list[float] = []
    temperatures: list[float] = []
    # The last median.
    last: Reading | None = None
    # The rise beyond what may drift each second, and the whole rise.
    fast: Rise = field(default_factory=Rise)
    slow: Rise = field(default_factory=Rise)
    # While no water can get in, the slow rise as it would have gone on. Only its falls count.
    dry: Rise | None = None
    # What the thrusters' power may have added, and whether a thermometer has watched all of the slow rise.
    heat_hpa: float = 0.0
    measured: bool = True

    def excess(self) -> Rise | None:
        """The rise that only water explains, if there is one."""
        fast, slow = self.fast, self.slow
        if fast.hpa - fast.squeeze_hpa >= RISE_HPA:
            return fast
        share = DRIFT_SHARE if self.measured else WARMING_SHARE
        allowed_hpa = share * (self.last[1] - slow.hpa) if self.last else 0.0
        return slow if slow.hpa - slow.squeeze_hpa - self.heat_hpa >= max(RISE_HPA, allowed_hpa) else None

    def forget(self) -> None:
        self.fast.cap(0.0)
        self.slow.cap(0.0)

    def follow(self, view: CheckView, reading: float, wet: bool, leaking: bool) -> None:
        """Once it is `leaking`, neither heat nor depth excuses a rise, so that neither clears the alarm."""
        read_s = view.tracks["hull_pressure"].read_s
        if self.last and read_s <= self.last[0]:
            return
        warmth = view.value("hull_temperature")
        if warmth is None or view.tracks["hull_temperature"].always_zero:
            self.temperatures = []
        else:
            self.temperatures = [*self.temperatures[1 - READINGS :], warmth]
        self.pressures = [*self.pressures[1 - READINGS :], reading]
        now = read_s, _median(self.pressures), _median(self.temperatures) if self.temperatures else None
        if self.last and len(self.pressures) == READINGS:
            self._add(view, self.last, now, wet, leaking)
        self.last = now

    def _add(self, view: CheckView, then: Reading, now: Reading, wet: bool, leaking: bool) -> None:
        (then_s, then_hpa, then_celsius), (read_s, pressure, celsius) = then, now
        context, depth_m = view.context, view.latest("depth") or 0.0
        seconds, change = read_s - then_s, pressure - then_hpa
        self.measured = self.measured or not self.slow.hpa
        if celsius is None or then_celsius is None:
            warming, drift, self.measured = 0.0, WARMING_HPA_S * seconds, False
        else:
            warming = then_hpa * (celsius - then_celsius) / max(1.0, then_celsius + ZERO_CELSIUS_K)
            drift = DRIFT_HPA_S * seconds
        heating = (HEAT_HPA * _power(view) - self.heat_hpa) * -math.expm1(-seconds / HEAT_S)
        self.heat_hpa += heating
        kept_out = not leaking and self.fast.hpa < STEADY_HPA and _keeps_water_out(view, pressure)
        self.dry = (self.dry or structs.replace(self.slow)) if kept_out or not wet else None
        (self.dry or self.slow).add(change, change - warming, then_s, depth_m)
        if self.dry:
            self.slow.lower_to(self.dry)
            # A vacuum has been let go, so this is other air.
            if self.dry.hpa - self.slow.hpa > DRIFT_SHARE * pressure:
                self.slow.cap(0.0)
        if kept_out:
            self.fast.cap(0.0)
            return
        # The thermometer shows part of the same heat, so either may explain a rise, but they do not add up.
        allowed = drift if leaking else max(drift, heating)
        self.fast.add(change - allowed, change - drift - warming, then_s, depth_m)
        # Capped, so that it drains in minutes once the rise has ended.
        self.fast.cap(2 * RISE_HPA + self.fast.squeeze_hpa)
        unsure = not (context.in_water or context.armed or context.deepest_m > SURFACE_M)
        if unsure and change > VENTING_HPA_S * seconds:
            self.forget()


def _power(view: CheckView) -> float:
    """The thrusters' share of full power. A propeller's goes with the cube of its speed."""
    if view.context.thrusting is False:
        return 0.0
    if throttles := view.throttles():
        return sum(min(1.0, each) ** 3 for each in throttles) / len(throttles)
    load_a = view.context.load_a(view.value("current")) or 0.0
    return min(1.0, load_a / FULL_POWER_A) ** 2


def _keeps_water_out(view: CheckView, hull_hpa: float) -> bool:
    """Whether a trusted depth puts the sea's pressure below the hull's."""
    depth_m = view.value("depth")
    if depth_m is None or not view.tracks["depth"].varied:
        return False
    return hull_hpa > OUTSIDE_HPA + HPA_PER_M * max(0.0, depth_m)


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]
