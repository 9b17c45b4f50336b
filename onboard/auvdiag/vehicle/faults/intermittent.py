"""A thruster cuts out for seconds at a time, as through a loose connector."""

from auvdiag.vehicle.faults.fault import Fault, Label, Mode

ADVICE = "Expect it to fail for good, and check its connectors after the dive."
LABEL = Label("intermittent", 0.7, ADVICE, "it cuts out, and runs again")
# It is out for about 2 s, and then runs for about 10 s. It begins by cutting out.
INTERMITTENT = Fault(LABEL, (Mode(0.0, 0.0, 0.05, lasts_s=2.0), Mode(1.0, 1.0, 1e-6, lasts_s=10.0)))
