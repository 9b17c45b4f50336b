"""The battery's resistance, by a Kalman filter on how far the voltage dips as the current rises."""

import math
from typing import ClassVar

from auvdiag.vehicle.faults.fault import Label
from auvdiag.vehicle.hull import COLUMN
from auvdiag.vehicle.parts.current_sensor import reads_low
from auvdiag.vehicle.parts.part import SUSPECT, Account, Block, Part, Setting, Verdict, below
from auvdiag.vehicle.steps import HISTORY, step_means

ADVICE = "Use less thrust and head back, then check the battery and its connectors."
# Before any reading, the resistance is about this, give or take twice as much.
USUAL_OHMS = 0.05
# Standard deviations for one step: of the voltage's reading; of the resting voltage's drift; and of the
# resistance's, as a share of itself.
NOISE_V, DRIFT_V, DRIFT_SHARE = 0.01, 0.002, 0.003
# Voltage and current are not read at once, and a cell takes time to settle. So a change of current leaves
# these shares of its dip unknown, for a step and for good. So does this share of the current itself.
UNTIMED, UNSETTLED, NOISE_SHARE = 0.4, 0.1, 0.02
# An error beyond this chi-squared means that one of the two states has jumped, once it has lasted this many
# steps. Until then it may be a surge that the voltage caught, and a current read once a second did not.
JUMP, JUMP_STEPS = 16.0, 5
# The noise adapts to the sensor over this many steps.
ADAPTING_STEPS = 30
# Packs of one kind differ, and so does one pack from warm to cold, by less than this factor and these ohms.
HIGH_FACTOR, HIGH_OHMS = 1.7, 0.015


class Battery(Part):
    LABELS: ClassVar[tuple[Label, ...]] = (Label("high_resistance", 0.5, ADVICE),)

    volts: float | None = None
    # A sensor's offset is unknown, so the current counts from the least that it has read.
    least_a: float | None = None
    amps: float = 0.0
    rest_v: float = 0.0
    resistance: float = USUAL_OHMS
    # The variances of those two, and their covariance.
    rest_var: float = 0.0
    resistance_var: float = (2 * USUAL_OHMS) ** 2
    both: float = 0.0
    # The noise as a multiple of the usual.
    noisiness: float = 1.0
    # How many more of the recent steps were beyond `JUMP` than within it.
    outliers: int = 0

    def names(self, setting: Setting) -> list[str]:
        return ["battery"] if setting.vehicle.battery_ohms else []

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        if not (healthy := setting.vehicle.battery_ohms):
            return {}
        for volts, amps in step_means(block.rows[HISTORY:, [COLUMN["voltage"], COLUMN["current"]]]).tolist():
            self.add(volts, amps)
        if self.volts is None or (found := self.ohms()) is None:
            return {}
        # Too little current for a dip reads as resistance, so a sensor that is in doubt leaves it unknown.
        if reads_low(block, setting) > SUSPECT:
            return {}
        return {"battery": Verdict({"high_resistance": 1 - below(high_ohms(healthy), *found)}, *found)}

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        healthy, volts = setting.vehicle.battery_ohms or 0.0, self.volts or 0.0
        said = f"its resistance is about {self.resistance:.3f} ohms (expected {healthy:.3f})"
        expected = volts + (self.resistance - healthy) * self.amps
        return Account(said, ("voltage", "current"), {"voltage": volts}, {"voltage": expected})

    def interrupt(self) -> None:
        self.volts = None

    def add(self, volts: float, amps: float) -> None:
        """One step's means, which may be NaN."""
        if math.isnan(volts + amps):
            self.volts = None
            return
        amps = self._above_least(amps)
        if self.volts is None:
            self.rest_v, self.rest_var, self.both, self.amps = volts, volts**2, 0.0, amps
        ohms = max(self.resistance, USUAL_OHMS / 5)
        dip = ohms * (amps - self.amps)
        self.volts, self.amps = volts, amps
        self.rest_var += DRIFT_V**2 + (UNSETTLED * dip) ** 2
        self.resistance_var += (DRIFT_SHARE * ohms) ** 2
        noise = self.noisiness * (NOISE_V**2 + (UNTIMED * dip) ** 2 + (NOISE_SHARE * ohms * amps) ** 2)
        error = volts - self.rest_v + self.resistance * amps
        squared = error**2 / (self.rest_var - 2 * amps * self.both + amps**2 * self.resistance_var + noise)
        self.outliers = min(self.outliers + 1, JUMP_STEPS) if squared > JUMP else max(self.outliers - 1, 0)
        if squared > JUMP and self.outliers < JUMP_STEPS:
            return
        self.noisiness = max(self.noisiness * (1 + (min(squared, JUMP) - 1) / ADAPTING_STEPS), 1.0)
        if squared > JUMP:
            # The next changes of current tell which.
            self.rest_var += error**2
            self.resistance_var += (error / max(abs(amps), 1.0)) ** 2
        to_rest, to_resistance = self.rest_var - amps * self.both, self.both - amps * self.resistance_var
        weight = 1 / (to_rest - amps * to_resistance + noise)
        self.rest_v += to_rest * weight * error
        self.resistance += to_resistance * weight * error
        self.rest_var -= to_rest**2 * weight
        self.both -= to_rest * to_resistance * weight
        self.resistance_var -= to_resistance**2 * weight

    def _above_least(self, reading: float) -> float:
        """A new least moves the resting voltage up the same line."""
        self.least_a = reading if self.least_a is None else self.least_a
        if (fall := self.least_a - reading) > 0:
            self.least_a, self.amps = reading, self.amps + fall
            self.rest_v += fall * self.resistance
            self.rest_var += 2 * fall * self.both + fall**2 * self.resistance_var
            self.both += fall * self.resistance_var
        return reading - self.least_a

    def ohms(self) -> tuple[float, float] | None:
        """With its standard deviation. None until the current has varied enough."""
        sd = math.sqrt(max(self.resistance_var, 0.0))
        # Errors of neighbouring steps are alike, so the filter is surer than it should be.
        return (self.resistance, 1.5 * sd) if sd < USUAL_OHMS / 2 else None


def high_ohms(healthy: float) -> float:
    return max(HIGH_FACTOR * healthy, healthy + HIGH_OHMS)
