"""A thruster runs in one direction only, as under a speed controller that has lost its reverse."""

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets

ADVICE = "Fly on the other thrusters, and check its speed controller after the dive."
LABEL = Label("one_way", 0.7, ADVICE, "it pushes in one direction, and stands still in the other")


def ahead_only(command: Array, before: Array) -> Array:
    return np.maximum(command, 0.0)


def astern_only(command: Array, before: Array) -> Array:
    return np.minimum(command, 0.0)


ONE_WAY = Fault(
    LABEL, tuple(Mode(1.0, 1.0, 0.02, it, obeys=0.0) for it in (ahead_only, astern_only)), Onsets(-5.0)
)
