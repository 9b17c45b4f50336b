"""The kinds of part that can be named. Each is a file, and a line here."""

from collections.abc import Iterator

from msgspec import Struct, field, structs

from auvdiag.vehicle.parts.battery import Battery
from auvdiag.vehicle.parts.buoyancy import Balance
from auvdiag.vehicle.parts.current_sensor import CurrentSensor
from auvdiag.vehicle.parts.depth import DepthStep
from auvdiag.vehicle.parts.part import Part
from auvdiag.vehicle.parts.thrusters import Thrust


class Parts(Struct):
    thrusters: Thrust = field(default_factory=Thrust)
    buoyancy: Balance = field(default_factory=Balance)
    battery: Battery = field(default_factory=Battery)
    depth: DepthStep = field(default_factory=DepthStep)
    current_sensor: CurrentSensor = field(default_factory=CurrentSensor)

    def __iter__(self) -> Iterator[Part]:
        return iter(structs.astuple(self))


LABELS = {label.name: label for part in Parts() for label in part.LABELS}
