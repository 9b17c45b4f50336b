"""What a kind of part is shown, and what it answers."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from msgspec import Struct

from auvdiag.estimation.store import Array
from auvdiag.messages import Alarm
from auvdiag.vehicle.faults.fault import Label
from auvdiag.vehicle.hull import Axis, Terms
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import STEP_S
from auvdiag.vehicle.tracker import Belief, Tracker

# A call into NumPy costs the same for one step as for a few.
BLOCK_STEPS = 3
BLOCK_S = BLOCK_STEPS * STEP_S
# Whatever the costs are set to, a part is named only when it is set apart from the others as surely as this.
SET_APART = 0.9
# Evidence is building from this probability on.
SUSPECT = 0.3


class Setting(NamedTuple):
    """What stays the same from block to block."""

    vehicle: Vehicle
    # Each effector's channel, by the name of its part.
    effectors: dict[str, str]
    tracker: Tracker


class Block(NamedTuple):
    time_s: float
    # Whether the vehicle is at the surface, where only a thruster that pushes the wrong way can be named.
    surfaced: bool
    # [row, channel], with the history that leads up to the block's steps.
    rows: Array
    measured: dict[Axis, Array]
    terms: Terms
    # [row, effector]: the force that was commanded, as a share of full, and that which is believed to act.
    commanded: Array
    force: Array
    belief: Belief
    # The battery's current as measured, and as expected of sound effectors; and each one's part in that.
    current: tuple[float, float] | None
    amps: Array | None


class Verdict(NamedTuple):
    # Of each fault; the rest is health.
    probabilities: dict[str, float]
    estimate: float | None = None
    uncertainty: float | None = None
    current_share: float | None = None
    # How long ago the fault began, where that is known.
    age_s: float = 0.0
    # The parts between which it cannot choose.
    suspects: tuple[str, ...] = ()
    # False while a fault that is only inferred rests on one witness. It is then no more than a warning.
    is_corroborated: bool = True

    @property
    def chance(self) -> float:
        return sum(self.probabilities.values())


class Account(NamedTuple):
    """What an alarm says was measured, against what was expected."""

    evidence: str
    channels: tuple[str, ...]
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None


class Part(Struct):
    """A kind of part. Its fields are its memory."""

    LABELS: ClassVar[tuple[Label, ...]]
    # Whether its faults are changes within a dive, which cannot be seen to end once its start is forgotten.
    IS_RELATIVE: ClassVar[bool] = False

    def names(self, setting: Setting) -> list[str]:
        """Of the parts of this kind that can be judged on this vehicle."""
        raise NotImplementedError

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        """The verdicts on those that can be judged now."""
        raise NotImplementedError

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        raise NotImplementedError

    def hear(self, time_s: float, readings: Mapping[str, float]) -> None:
        """For a part that needs each sample as it comes."""

    def interrupt(self) -> None:
        """What comes next does not follow on."""

    def distrusted(self, time_s: float) -> tuple[str, ...]:
        """The channels that the others must do without."""
        return ()

    def reset(self, alarm: Alarm, setting: Setting) -> None:
        """The part has been mended."""
        self.forget()

    def begin_dive(self) -> None:
        """The vehicle has been out of the water, and none of these parts has an alarm."""

    def figures(self) -> tuple[float, ...] | None:
        """What this dive has shown that a restarted daemon could not measure again."""
        return None

    def recall(self, figures: tuple[float, ...]) -> None:
        """Takes up the `figures` of an earlier run."""

    def resume(self, alarm: Alarm, setting: Setting) -> None:
        """This alarm stands from an earlier run."""

    def forget(self) -> None:
        fresh = type(self)()
        for name in self.__struct_fields__:
            setattr(self, name, getattr(fresh, name))


def below(limit: float, mean: float, sd: float) -> float:
    """The normal distribution function."""
    return math.erfc((mean - limit) / (math.sqrt(2) * sd + 1e-12)) / 2


def percent(share: float) -> str:
    """To the nearest five, which is as well as it is known."""
    return f"{5 * round(20 * max(share, 0.0))}%"
