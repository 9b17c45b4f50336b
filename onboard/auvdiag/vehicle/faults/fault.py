"""What a fault of an effector consists of."""

import math
from collections.abc import Callable
from typing import NamedTuple

from auvdiag.estimation.bank import NEVER
from auvdiag.estimation.store import Array
from auvdiag.vehicle.effectors import Effectors, Thrusters
from auvdiag.vehicle.parameters import Vehicle

# From commands, [..., row, effector], and its own result for the row before, to those that are obeyed.
Signature = Callable[[Array, Array], Array]
# Effectors that fail together, by their places in the vehicle's commands.
Subject = tuple[int, ...]


def as_commanded(command: Array, before: Array) -> Array:
    return command


def each(vehicle: Vehicle, own: Subject) -> list[Subject]:
    return [(index,) for index in own]


def together(vehicle: Vehicle, own: Subject) -> list[Subject]:
    return [own]


class Label(NamedTuple):
    name: str
    # Of missing it, from which its alarm's severity follows.
    cost: float
    advice: str
    # For an effector's: the evidence, in which {share} is its share of thrust and {others} who else has it.
    words: str = "it gives about {share} of its thrust"


class Mode(NamedTuple):
    """One size of a fault: the shares of thrust and of current that follow the signature's commands."""

    thrust: float
    current: float
    # Its share of all that happens to one effector.
    prior: float
    signature: Signature = as_commanded
    # The share of the true command that the signature keeps: -1 for one that mirrors it.
    obeys: float = 1.0
    # Whether it creeps in, so that the filters have taken it for a disturbance by the time that it is tried.
    gradual: bool = False
    # The standard deviation of the jump with which it begins, as a share of that jump.
    spread: float = 0.0
    # The standard deviation of a jump in the gain of every axis, which comes with it.
    gain_sd: float = 0.0
    # Whether each of its two effectors obeys the other's command.
    crossed: bool = False
    # The mean time until it gives way to another mode of its fault.
    lasts_s: float = math.inf

    @property
    def share(self) -> float:
        """Of the thrust that is truly commanded."""
        return self.thrust * self.obeys


class Onsets(NamedTuple):
    """The log odds that something has happened to an effector before launch, and that it does in a step."""

    launch: float = NEVER
    dive: float = -10.0


class Fault(NamedTuple):
    # None for an innocent explanation, which competes with the faults and raises no alarm.
    label: Label | None
    modes: tuple[Mode, ...]
    onsets: Onsets = Onsets()
    effector: type[Effectors] = Thrusters
    # Given the effectors of that kind, those that it can befall.
    subjects: Callable[[Vehicle, Subject], list[Subject]] = each
    # The part that it is a fault of, where that is not each of its effectors.
    part: str | None = None
    # Whether only the current tells it from another fault, or from an innocent explanation.
    needs_current: bool = False


SOUND = Fault(None, (Mode(1.0, 1.0, 0.15),))
