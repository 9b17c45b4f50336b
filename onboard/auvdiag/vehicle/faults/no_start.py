"""A stiff motor does not start from rest until it is told to run hard. Once started, it obeys."""

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets

ADVICE = "Expect coarse control, and check its bearings and motor wires after the dive."
LABEL = Label("no_start", 0.5, ADVICE, "it does not start at low commands, and runs at high ones")
# As shares of full: it starts above the first, and has come to rest below the second.
STARTS, STOPS = 0.3, 0.06


def once_started(command: Array, before: Array) -> Array:
    obeyed = np.empty_like(command)
    for row, told in enumerate(np.moveaxis(command, -2, 0)):
        before = obeyed[..., row, :] = told * (np.abs(told) > np.where(told * before > 0, STOPS, STARTS))
    return obeyed


NO_START = Fault(LABEL, (Mode(1.0, 1.0, 0.02, once_started, obeys=0.0),), Onsets(-5.0))
