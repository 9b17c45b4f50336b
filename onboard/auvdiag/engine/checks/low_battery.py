"""The voltage stays under `low_voltage`."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.never_seen import UNWIRED_V
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery

# Longer than a burst of thrust.
LOW_BATTERY = SensorFault("low_battery", "critical", "End the dive and surface.", for_s=5.0)
# A battery must recover by this factor, since its voltage rises whenever the load falls.
RECOVERED = 1.05


class LowBattery(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        limit = view.limits.low_voltage
        if not limit or (volts := view.latest("voltage")) is None:
            return
        if UNWIRED_V < volts < limit:
            found = LOW_BATTERY.on("voltage", f"the voltage is {volts:.1f} V, under the limit of {limit:g} V")
            yield found._replace(measured={"voltage": volts}, expected={"voltage": limit})
        elif volts >= limit * RECOVERED and "voltage" not in view.distrusted:
            yield from (Recovery(alarm) for _, alarm in view.alarmed("low_battery"))
