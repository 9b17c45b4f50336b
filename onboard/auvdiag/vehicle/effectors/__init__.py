"""What moves the vehicle. A kind of effector is a struct of what was learnt, and is stored with the model.

It has the `channels` of its commands, the `part` that each drives, a `command` for each reading as a share of
full, and the `output` of force and of current that commands give.
"""

from auvdiag.vehicle.effectors.thruster import Thrusters

__all__ = ["Effectors", "Thrusters"]

# The union of every kind.
Effectors = Thrusters
