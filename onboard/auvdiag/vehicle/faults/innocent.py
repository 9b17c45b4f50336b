"""Changes that are no fault. Without them, the nearest fault would have to explain each."""

from auvdiag.vehicle.faults.fault import Fault, Mode, Onsets, together

# A thruster is a little weaker or stronger than was learnt.
UNEVEN = Fault(
    None, (Mode(0.85, 0.85, 0.2, gradual=True), Mode(1.25, 1.2, 0.05, gradual=True)), Onsets(launch=-3.0)
)
# All are a little weaker, as on a tired battery; or the current sensor reads low, nothing or high.
SUPPLY = Fault(
    None,
    (Mode(0.75, 0.75, 0.3), Mode(1.0, 0.45, 0.1), Mode(1.0, 0.0, 0.01), Mode(1.0, 1.35, 0.1)),
    Onsets(launch=-3.0),
    subjects=together,
)
# The vehicle meets a wall, the bottom or the end of its tether, or comes free.
CONTACT = Fault(None, (Mode(1.0, 1.0, 10.0, gain_sd=0.4),), subjects=together)
