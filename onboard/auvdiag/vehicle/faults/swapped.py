"""Two thrusters' plugs have changed places, so that each obeys the other's command."""

from itertools import combinations

from auvdiag.estimation.bank import NEVER
from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets, Subject
from auvdiag.vehicle.parameters import Vehicle

ADVICE = "End the dive, and put the two plugs back where they belong."
LABEL = Label("swapped", 1.0, ADVICE, "it obeys the command of {others}")


def pairs(vehicle: Vehicle, own: Subject) -> list[Subject]:
    return list(combinations(own, 2))


SWAPPED = Fault(LABEL, (Mode(1.0, 1.0, 0.01, obeys=0.0, crossed=True),), Onsets(-6.0, NEVER), subjects=pairs)
