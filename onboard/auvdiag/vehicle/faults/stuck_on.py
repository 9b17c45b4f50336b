"""A speed controller holds one command, whatever it is told, as when its signal wire breaks."""

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Signature

ADVICE = "Cut its power, since no command will stop it, and end the dive."
LABEL = Label("stuck_on", 1.0, ADVICE, "it keeps running, whatever it is told")


def held_at(level: float) -> Signature:
    def held(command: Array, before: Array) -> Array:
        return np.full_like(command, level)

    return held


MODES = tuple(Mode(1.0, 1.0, 0.02, held_at(it), obeys=0.0, spread=0.25) for it in (-0.8, -0.4, 0.4, 0.8))
STUCK_ON = Fault(LABEL, MODES)
