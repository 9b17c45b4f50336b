"""The simulated faults, and what they do to a vehicle."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal, get_args

import numpy as np

from auvdiag.errors import AuvdiagError
from auvdiag.simulator.design import Vector

# Each with the meaning of its size.
Label = Literal[
    "no_thrust",
    "reversed",
    "no_power",
    # The share of thrust left.
    "weak_thrust",
    "fouled",
    "chipped",
    # The command, from -1 to 1, at which it runs whatever it is told, even when disarmed.
    "stuck_on",
    # The share of the time for which it cuts out.
    "intermittent",
    # Its sign is that of the commands that it still obeys.
    "one_way",
    # The command below which it does not start from rest.
    "no_start",
    # It and the `other` thruster each get the other's command.
    "swapped",
    # Newtons.
    "added_weight",
    "lost_weight",
    # Metres. A flicker is a bad contact: unlike a bias, it is noisy, and not in the pressure.
    "depth_sensor_bias",
    "depth_flicker",
    # Added ohms.
    "high_resistance",
    # The factor by which the current's sensor misreads, and the amperes that it adds.
    "current_scale",
    "current_offset",
]
# An intermittent thruster works or fails for spells of this length. Below this speed, a thruster is at rest.
SPELL_S, AT_REST = 1.5, 0.01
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
    size: float = 0.5
    until_s: float = math.inf
    # The time that it takes to grow evenly from nothing to its size, as wear and flooding do.
    grows_s: float = 0.0
    other: int = 2

    def check(self, thrusters: int) -> None:
        if self.label not in get_args(Label):
            raise AuvdiagError(
                f"the simulator has no fault {self.label!r}; it has {', '.join(get_args(Label))}"
            )
        numbers = [self.thruster, self.other] if self.label == "swapped" else [self.thruster]
        if len(set(numbers) & set(range(1, thrusters + 1))) < len(numbers):
            wanted = " and ".join(map(str, numbers))
            raise AuvdiagError(f"{self.label} cannot be on thruster {wanted} of a vehicle with {thrusters}")
        if self.grows_s and self.label in ("stuck_on", "one_way", "swapped"):
            raise AuvdiagError(f"{self.label} comes at once, and cannot grow")

    def grown(self, t: float, sound: float, failed: float) -> float:
        share = min((t - self.at_s) / self.grows_s, 1.0) if self.grows_s else 1.0
        return (1 - share) * sound + share * failed


class Condition:
    """What the faults have made of a vehicle at one time. The seed picks an intermittent fault's spells."""

    def __init__(self, thrusters: int, faults: Sequence[Fault] = (), t: float = 0.0, seed: int = 0) -> None:
        # Each thruster's, as a multiple of a sound one's.
        self.thrusts, self.draws, self.unbalances = factors = np.ones((3, thrusters))
        self.current_scale = 1.0
        # The total size of each other fault.
        self.sizes = defaultdict[Label, float](float)
        self._t, self._seed = t, seed
        self._faults = [each for each in faults if each.at_s <= t < each.until_s]
        for fault in self._faults:
            if fault.label == "no_power":
                factors[:2] *= fault.grown(t, 1, 0)
            elif fault.label in THRUSTER_FAULTS:
                failed = THRUSTER_FAULTS[fault.label](fault.size)
                factors[:, fault.thruster - 1] *= [fault.grown(t, 1, each) for each in failed]
            elif fault.label == "current_scale":
                self.current_scale *= fault.grown(t, 1, fault.size)
            else:
                self.sizes[fault.label] += fault.grown(t, 0, fault.size)

    def obeyed(self, command: Vector, spin: Vector) -> Vector:
        """The commands as the motors follow them. Plugs come first, since the other faults are a motor's."""
        command = command.copy()
        for fault in sorted(self._faults, key=lambda each: each.label != "swapped"):
            index, size = fault.thruster - 1, fault.grown(self._t, 0, fault.size)
            told = command[index]
            match fault.label:
                case "swapped":
                    command[index], command[fault.other - 1] = command[fault.other - 1], told
                case "stuck_on":
                    command[index] = size
                case "intermittent" if self._chance(fault) < size:
                    command[index] = 0
                case "one_way" if told * size < 0:
                    command[index] = 0
                case "no_start" if abs(told) < size and spin[index] * np.sign(told) < AT_REST:
                    command[index] = 0
        return command

    def _chance(self, fault: Fault) -> float:
        """Even between 0 and 1, and steady through a spell. It is 0 in the first, for a prompt onset."""
        spell = int((self._t - fault.at_s) / SPELL_S)
        return Random(f"{self._seed} {fault.thruster} {spell}").random() if spell else 0.0
