"""The voltage keeps collapsing and coming back, as through a bad contact."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.never_seen import DIP_S, UNWIRED_V
from auvdiag.engine.checks.view import SUSPECT, CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.messages import Alarm

ADVICE = "Head back, and check the battery's connectors and the lead of its voltage sensor."
FLICKERING = SensorFault("flickering", "warning", ADVICE, distrust="wrong")
# Shares of its level. Full throttle takes a real battery to 0.65, and a dip ends above the second.
COLLAPSED = 0.5
RESTORED = 0.8
# So many dips within this time.
DIPS = 3
WITHIN_S = 60.0


class Flickering(Struct):
    level_v: float = 0.0
    # When the present collapse began, and the voltage that the latest fell to.
    collapsed_s: float | None = None
    dip_v: float = 0.0
    dips_s: list[float] = []

    def run(self, view: CheckView) -> Iterator[Outcome]:
        for read_s, volts in view.trace("voltage"):
            self._follow(read_s, volts, max(DIP_S, view.tracks["voltage"].doubt_s))
        if view.value("voltage") is None:
            return
        self.dips_s = [each for each in self.dips_s[-DIPS:] if view.time_s - each < WITHIN_S]
        standing = view.standing("sensor.battery", FLICKERING.label)
        if self.dips_s or self.collapsed_s is not None:
            said = f"the voltage keeps falling from {self.level_v:.1f} V to {self.dip_v:.1f} V and back"
            found = FLICKERING.on("voltage", said, view.time_s - min(self.dips_s, default=view.time_s))
            found = found._replace(measured={"voltage": self.dip_v}, expected={"voltage": self.level_v})
            if len(self.dips_s) >= DIPS or (standing and self.dips_s):
                yield found
            elif self.collapsed_s is not None or view.time_s - self.dips_s[-1] < DIP_S:
                yield found._replace(for_s=SUSPECT)
        elif view.time_s - view.tracks["voltage"].first_s >= WITHIN_S:
            yield from map(Recovery, standing)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == FLICKERING.label:
            self.dips_s = []

    def _follow(self, read_s: float, volts: float, longest_s: float) -> None:
        if self.collapsed_s is not None and read_s - self.collapsed_s > longest_s:
            self.level_v, self.collapsed_s = volts, None
        elif volts >= RESTORED * self.level_v:
            if self.collapsed_s is not None:
                self.dips_s.append(self.collapsed_s)
            self.level_v, self.collapsed_s = volts, None
        # An unwired input floats about.
        elif self.collapsed_s is None and COLLAPSED * self.level_v > max(volts, UNWIRED_V):
            self.collapsed_s, self.dip_v = read_s, volts
