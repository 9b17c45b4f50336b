"""The simulated faults, and what they do to a vehicle."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Label = Literal[
    "no_thrust",
    "weak_thrust",
    "fouled",
    "reversed",
    "chipped",
    "added_weight",
    "lost_weight",
    "depth_sensor_bias",
    # A bad contact: unlike a bias, it is noisy, and not in the pressure.
    "depth_flicker",
    "high_resistance",
    "no_power",
]
# From a fault's size, the factors on its thruster's thrust, current and unbalance.
THRUSTER_FAULTS: dict[Label, Callable[[float], tuple[float, float, float]]] = {
    "no_thrust": lambda _: (0, 0, 1),
    "weak_thrust": lambda left: (left, left, 1),
    "fouled": lambda left: (left, 1.9, 1),
    "reversed": lambda _: (-1, 1, 1),
    "chipped": lambda left: (left, 1, 1 + 42 * (1 - left)),
}


@dataclass(frozen=True)
class Fault:
    label: Label
    at_s: float = 0.0
    # Counted from 1, like the outputs.
    thruster: int = 1
    # The share of thrust left (weak, fouled or chipped), newtons of weight, metres of depth, or added ohms.
    size: float = 0.5
    until_s: float = math.inf


class Condition:
    """What the faults have made of a vehicle at one time."""

    def __init__(self, thrusters: int, faults: Sequence[Fault], t: float) -> None:
        # Each thruster's, as a multiple of a sound one's.
        self.thrusts, self.draws, self.unbalances = factors = np.ones((3, thrusters))
        # The total size of each other fault.
        self.sizes = defaultdict[Label, float](float)
        for fault in (each for each in faults if each.at_s <= t < each.until_s):
            if fault.label == "no_power":
                factors[:2] = 0.0
            elif fault.label in THRUSTER_FAULTS:
                factors[:, fault.thruster - 1] *= THRUSTER_FAULTS[fault.label](fault.size)
            else:
                self.sizes[fault.label] += fault.size
