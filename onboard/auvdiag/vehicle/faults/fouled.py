"""Weed or a line drags on a propeller, so that its motor labours and may burn out."""

from auvdiag.vehicle.faults.fault import Fault, Label, Mode

ADVICE = "Stop what is fouled before it overheats, end the dive and clear it."
MODES = (Mode(0.3, 1.9, 0.14), Mode(0.6, 1.9, 0.01))
FOULED = Fault(Label("fouled", 1.0, ADVICE), MODES, needs_current=True)
