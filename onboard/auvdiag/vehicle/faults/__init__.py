"""How effectors fail. Each fault is a file, and a line here."""

from auvdiag.vehicle.faults.fouled import FOULED
from auvdiag.vehicle.faults.innocent import CONTACT, SUPPLY, UNEVEN
from auvdiag.vehicle.faults.intermittent import INTERMITTENT
from auvdiag.vehicle.faults.no_power import NO_POWER
from auvdiag.vehicle.faults.no_start import NO_START
from auvdiag.vehicle.faults.no_thrust import NO_THRUST
from auvdiag.vehicle.faults.one_way import ONE_WAY
from auvdiag.vehicle.faults.reversed import REVERSED
from auvdiag.vehicle.faults.several import SEVERAL_FOULED, SEVERAL_WEAK
from auvdiag.vehicle.faults.stuck_on import STUCK_ON
from auvdiag.vehicle.faults.swapped import SWAPPED
from auvdiag.vehicle.faults.weak_thrust import WEAK_THRUST

FAULTS = (
    NO_THRUST,
    WEAK_THRUST,
    FOULED,
    REVERSED,
    STUCK_ON,
    INTERMITTENT,
    ONE_WAY,
    NO_START,
    SWAPPED,
    SEVERAL_WEAK,
    SEVERAL_FOULED,
    NO_POWER,
    UNEVEN,
    SUPPLY,
    CONTACT,
)
