"""The current sensor reads low: every thruster seems to draw too little, yet they push as they should."""

import math
from statistics import median
from typing import ClassVar

from auvdiag.vehicle.faults.fault import Label
from auvdiag.vehicle.parts.part import Account, Block, Part, Setting, Verdict, below, percent

ADVICE = (
    "Judge the battery by its voltage and not by the charge used, then check the sensor's scale and cable."
)
# A sensor reads low under this share of the current that the thrust takes.
LOW = 0.7


def _gains(setting: Setting) -> tuple[float, float]:
    """Of the motion and of the current. They take up what has been wrong with every thruster all along."""
    gains = (1 + setting.tracker.state_of("gain")).tolist()
    current = gains.pop(setting.vehicle.axes.index("current"))
    return median(gains), current


def _scale(block: Block, setting: Setting) -> tuple[float, float]:
    """With its standard deviation. A tired battery, or sucking air, lowers thrust and current alike."""
    # While the filters are undecided, the shares and the gain each take up the whole of one error.
    thrusts, currents = block.belief.shares.tolist()
    thrust, current = map(min, (median(thrusts), median(currents)), _gains(setting))
    variances = block.belief.variances[1].tolist()
    # The thrusters err partly alike, so it takes two of them to count as one.
    return current + max(1 - thrust, 0.0), math.sqrt(2 * median(variances) / len(variances))


def reads_low(block: Block, setting: Setting) -> float:
    """The probability."""
    return below(LOW, *_scale(block, setting)) if block.current else 0.0


class CurrentSensor(Part):
    LABELS: ClassVar[tuple[Label, ...]] = (Label("current_scale", 0.4, ADVICE),)

    def names(self, setting: Setting) -> list[str]:
        return ["current_sensor"] if "current" in setting.vehicle.axes else []

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        belief = block.belief
        likeliest = belief.hypotheses.conditions[int(belief.probabilities.argmax())]
        # A failed thruster that is not yet told from its fellows drags their shares of current down too.
        if block.current is None or any(change.fault.label for change in likeliest):
            return {}
        scale = _scale(block, setting)
        return {"current_sensor": Verdict({"current_scale": below(LOW, *scale)}, *scale)}

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        assert block.current and block.amps is not None
        (measured, expected), gain = block.current, max(_gains(setting)[1], 0.01)
        expected += float(block.amps.sum()) * (1 / gain - 1)
        said = f"it reads about {percent(verdict.estimate or 0.0)} of the current that the thrust takes"
        return Account(said, ("current",), {"current": measured}, {"current": expected})
