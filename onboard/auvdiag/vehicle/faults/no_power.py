"""A kill switch or a fuse has cut the power to every thruster, while the commands go on."""

from auvdiag.vehicle.faults.fault import Fault, Label, Mode, Onsets, together

ADVICE = "Recover the vehicle, then check the kill switch, the fuse and the motors' supply."
NO_POWER = Fault(
    Label("no_power", 1.0, ADVICE, "it stands still, drawing no current"),
    (Mode(0.0, 0.0, 1.0),),
    Onsets(launch=-5.0),
    subjects=together,
    part="propulsion",
    needs_current=True,
)
