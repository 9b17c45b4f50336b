"""A thruster turns the wrong way, as when two of its motor's wires are crossed."""

from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets

ADVICE = "Stop this thruster, then check its direction setting, wiring and propeller."


def mirrored(command: Array, before: Array) -> Array:
    return -command


LABEL = Label("reversed", 1.0, ADVICE, "it pushes the wrong way, with about {share} of its thrust")
REVERSED = Fault(LABEL, (Mode(1.0, 1.0, 0.05, mirrored, obeys=-1.0),), Onsets(launch=-3.0))
