"""The battery's resistance, from how far the voltage dips as the current rises."""

import math

from msgspec import Struct

# Changes are taken over this many steps, so that it matters little if the two are not read at once.
SPAN = 3
# A smaller change of current is mostly its sensor's noise, in amperes.
LEAST_CHANGE_A = 0.7
# The estimate rests on about this many changes, and needs a few before it is one.
REMEMBERED, LEAST_CHANGES = 16.0, 5.0
# Packs of one kind differ, and so does one pack from warm to cold, by less than this factor and these ohms.
HIGH_FACTOR, HIGH_OHMS = 1.7, 0.015


class Battery(Struct):
    recent: list[tuple[float, float]] = []
    # Fading sums over the changes: their count, then amps times amps, amps times volts, and volts times
    # volts.
    count: float = 0.0
    aa: float = 0.0
    av: float = 0.0
    vv: float = 0.0

    def add(self, volts: float, amps: float) -> None:
        """One step's means, which may be NaN."""
        if math.isnan(volts + amps):
            self.recent = []
            return
        self.recent = [*self.recent[-SPAN:], (volts, amps)]
        dip, rise = self.recent[0][0] - volts, amps - self.recent[0][1]
        if len(self.recent) > SPAN and abs(rise) >= LEAST_CHANGE_A:
            # One great burst does not outweigh all the rest.
            kept, weight = 1 - 1 / REMEMBERED, 1 / abs(rise)
            self.count = kept * self.count + 1
            self.aa = kept * self.aa + weight * rise * rise
            self.av = kept * self.av + weight * rise * dip
            self.vv = kept * self.vv + weight * dip * dip

    def ohms(self) -> tuple[float, float] | None:
        """With its standard deviation. None until the current has varied."""
        if self.count < LEAST_CHANGES:
            return None
        ohms = self.av / self.aa
        return ohms, math.sqrt(max(self.vv / self.aa - ohms**2, 0) * SPAN / self.count) + 0.02 * abs(ohms)


def high_ohms(healthy: float) -> float:
    return max(HIGH_FACTOR * healthy, healthy + HIGH_OHMS)
