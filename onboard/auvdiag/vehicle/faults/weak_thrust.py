"""A thruster gives a share of its thrust. A damaged propeller nearly always draws less current too."""

from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets

ADVICE = "Spare what is weak, and inspect the propellers after the dive."
MODES = (
    Mode(0.3, 0.25, 0.1),
    Mode(0.5, 0.5, 0.15),
    Mode(0.45, 1.0, 0.002),
    Mode(0.68, 0.68, 0.1, gradual=True),
)
WEAK_THRUST = Fault(Label("weak_thrust", 0.5, ADVICE), MODES, Onsets(launch=-7.0))
