"""The voltage stays under `low_voltage`."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.alarms.timers import leaky
from auvdiag.engine.checks.never_seen import UNWIRED_V
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery

LOW_BATTERY = SensorFault("low_battery", "critical", "End the dive and surface.")
# Longer than a burst of thrust. Time above the limit takes from it, so a flat battery's rests do not hide it.
LOW_S = 5.0
# A battery must recover by this factor, since its voltage rises whenever the load falls.
RECOVERED = 1.05


class LowBattery(Struct):
    low_s: float = 0.0
    # When the last reading came, and whether it was low.
    last: tuple[float, bool] | None = None

    def run(self, view: CheckView) -> Iterator[Outcome]:
        limit = view.limits.low_voltage
        if not limit or (volts := view.latest("voltage")) is None:
            return
        seen_s, low = view.tracks["voltage"].seen_s, UNWIRED_V < volts < limit
        then_s, was_low = self.last or (seen_s, low)
        self.last = seen_s, low
        # Only the time between two low readings is known to have been low.
        if was_low == low:
            self.low_s = leaky(self.low_s, seen_s - then_s if low else then_s - seen_s, LOW_S)
        if low and self.low_s >= LOW_S:
            said = f"the voltage is {volts:.1f} V, under the limit of {limit:g} V"
            found = LOW_BATTERY.on("voltage", said, LOW_S)
            yield found._replace(measured={"voltage": volts}, expected={"voltage": limit})
        elif volts >= limit * RECOVERED and "voltage" not in view.distrusted:
            yield from (Recovery(alarm) for _, alarm in view.alarmed("low_battery"))
