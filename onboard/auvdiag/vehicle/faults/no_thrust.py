"""A thruster gives nothing: its motor stands still, or turns with no propeller."""

from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets

ADVICE = "End the dive on the other thrusters, then check its propeller, cable and speed controller."
MODES = (Mode(0.0, 0.0, 0.25), Mode(0.0, 0.4, 0.01), Mode(0.0, 1.0, 0.002))
NO_THRUST = Fault(Label("no_thrust", 1.0, ADVICE), MODES, Onsets(launch=-4.0))
