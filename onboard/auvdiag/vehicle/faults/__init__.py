"""How effectors fail. Each fault is a file, and a line here."""

from auvdiag.vehicle.faults.fouled import FOULED
from auvdiag.vehicle.faults.innocent import SUPPLY, UNEVEN
from auvdiag.vehicle.faults.no_power import NO_POWER
from auvdiag.vehicle.faults.no_thrust import NO_THRUST
from auvdiag.vehicle.faults.reversed import REVERSED
from auvdiag.vehicle.faults.weak_thrust import WEAK_THRUST

FAULTS = (
    NO_THRUST,
    WEAK_THRUST,
    FOULED,
    REVERSED,
    NO_POWER,
    UNEVEN,
    SUPPLY,
)
