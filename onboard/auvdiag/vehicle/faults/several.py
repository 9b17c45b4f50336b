"""Several thrusters fail alike at once: all of them, or all the vertical ones, or all the others."""

from auvdiag.vehicle.faults.fault import Fault, Mode, Subject
from auvdiag.vehicle.faults.fouled import FOULED
from auvdiag.vehicle.faults.weak_thrust import WEAK_THRUST
from auvdiag.vehicle.parameters import Vehicle


def groups(vehicle: Vehicle, own: Subject) -> list[Subject]:
    found = (own, *(tuple(it for it in own if vehicle.is_vertical[it] == side) for side in (True, False)))
    return [group for group in dict.fromkeys(found) if len(group) > 1]


# These are rare, and a model that was learnt on gentler flying errs in just this way.
SEVERAL_WEAK = WEAK_THRUST._replace(
    modes=(Mode(0.5, 0.4, 1e-3), Mode(0.3, 0.2, 4e-4)), subjects=groups, part="propulsion", needs_current=True
)
SEVERAL_FOULED = Fault(
    FOULED.label, (Mode(0.4, 1.9, 4e-4),), subjects=groups, part="propulsion", needs_current=True
)
