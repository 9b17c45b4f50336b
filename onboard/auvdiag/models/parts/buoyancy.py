"""Weight gained or lost: the steady vertical force that thrust, drag and inertia leave unexplained."""

import math

import numpy as np
from msgspec import Struct

from auvdiag.models.parts import physics
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.jumps import Belief
from auvdiag.models.parts.parameters import Buoyancy

# The force is a mean over this many blocks of about a second, which outlast a swell. So many at each extreme
# are cut down to the next, since a tug on the tether is no weight.
BLOCKS, TRIMMED = 15, 3
# Each dive is ballasted anew, so a change counts from the level of its first calm blocks. That level then
# follows the paying out of a tether, over this many.
FIRST_BLOCKS, FOLLOWING_BLOCKS = 20, 2000
# A level keeps this share of the doubt of the blocks that it is the mean of.
REFERENCE_DOUBT = 0.7
# Drag is known to about this share of itself, and the speed ahead to this many m/s a unit of `slope`.
DRAG_DOUBT, SPEED_DOUBT = 0.2, 0.5
# Beyond this roll or pitch, in degrees, the weight no longer bears on the vertical thrusters alone.
MAX_TILT = 30.0
# Any thruster may lift or sink the hull by this share of its thrust, through its wash or the speed that it
# gives.
LIFT_DOUBT = 0.04
# Lift that the bottom gives moves nothing. A vehicle that is lighter rises by this much, or sinks on by that.
RISEN_M, SUNK_M = 0.06, 0.25

# A force; the part of its doubt that has a sign, and so cancels over a swell; and the rest of its doubt.
Force = tuple[float, float, float]


def lift(buoyancy: Buoyancy, efforts: Array, belief: Belief, terms: Array, acceleration: Array) -> Force:
    """The unexplained upward force over some steps."""
    effort, (shares, share_variances) = efforts.sum(axis=0) / len(terms), belief.thrust()
    pushes = effort * buoyancy.effects
    unsure = math.sqrt(float(pushes**2 @ share_variances)) + LIFT_DOUBT * float(np.abs(effort).sum())
    known = physics.vertical_terms(terms, acceleration, buoyancy.speed_scale).sum(axis=0) / len(terms)
    forces = (known * buoyancy.terms).tolist()
    slope = SPEED_DOUBT * abs(float(terms[:, physics.SLOPE].sum())) / len(terms)
    _, _, linear, down, up = buoyancy.terms
    tilted = slope * (abs(linear) + max(down, up, 0) * (2 * abs(float(known[2])) + slope))
    # No acceleration lasts, so all of one that seems to may be an error of attitude.
    swing = DRAG_DOUBT * sum(forces[2:]) + forces[1]
    return float(pushes @ shares) - sum(forces), swing, math.hypot(tilted, unsure)


class Balance(Struct):
    """Forces are upward, in vertical thrusters, against the learnt dives."""

    recent: list[Force] = []
    # While there is more lift than usual: for how many blocks, and the depths between which it may be the
    # bottom's.
    lifted: int = 0
    bottom_m: tuple[float, float] | None = None
    # The mean of the recent forces, with its standard deviation. None until there are enough.
    estimate: float | None = None
    uncertainty: float = 0.0
    # This dive's level and its doubt, the weight of the blocks that it rests on, and their number.
    reference: float = 0.0
    reference_doubt: float = 0.0
    settled: float = 0.0
    blocks: int = 0

    @classmethod
    def about(cls, reference: float, doubt: float) -> "Balance":
        """With a level that was found earlier in the dive."""
        settled = FIRST_BLOCKS * (REFERENCE_DOUBT / doubt) ** 2
        return cls(reference=reference, reference_doubt=doubt, settled=settled, blocks=FIRST_BLOCKS)

    @property
    def change(self) -> float:
        return 0.0 if self.estimate is None else self.estimate - self.reference

    @property
    def is_landed(self) -> bool:
        return self.bottom_m is not None and self.lifted > TRIMMED

    def add(self, force: Force, depth_m: float, limit: float) -> None:
        self.lifted = self.lifted + 1 if force[0] - self.reference > limit / 2 else 0
        sinks_on = self.lifted and self.bottom_m and depth_m >= self.bottom_m[1]
        if (self.lifted == 1 or sinks_on) and self.change < limit:
            self.lifted, self.bottom_m = 1, (depth_m - RISEN_M, depth_m + SUNK_M)
        elif self.lifted and self.bottom_m and self.bottom_m[0] < depth_m < self.bottom_m[1]:
            self.bottom_m = max(self.bottom_m[0], depth_m - RISEN_M), self.bottom_m[1]
        else:
            self.bottom_m = None
        if self.is_landed:
            return
        self.recent = [*self.recent[1 - BLOCKS :], force]
        if len(self.recent) < BLOCKS:
            return
        # A block that is cut down to another takes that one's doubts too.
        ranks, calm = np.arange(BLOCKS).clip(TRIMMED, BLOCKS - 1 - TRIMMED), limit / 4
        forces, swings, doubts = np.array(sorted(self.recent))[ranks].T
        weights = 1 / (calm**2 + doubts**2 + (swings / 2) ** 2)
        weights /= weights.sum()
        low, high = float(forces[0]), float(forces[-1])
        self.estimate = float(weights @ forces)
        scatter = (high - low) / 2 * math.sqrt(float(weights @ weights))
        # These errors are the same from block to block, so they do not average out.
        self.uncertainty = math.hypot(float(weights @ doubts), float(weights @ swings), scatter, calm / 4)
        self._follow(limit)

    def _follow(self, limit: float) -> None:
        self.blocks += 1
        # A level from a rough start gives way to a much surer one that agrees with it.
        agrees = abs(self.change) < limit / 2 + 2 * self.reference_doubt
        if self.blocks <= FIRST_BLOCKS or (agrees and self.uncertainty < self.reference_doubt):
            self.settled += self.uncertainty**-2
            share = self.uncertainty**-2 / self.settled
            self.reference += self.change * share
            self.reference_doubt += (REFERENCE_DOUBT * self.uncertainty - self.reference_doubt) * share
        elif abs(self.change) < limit / 2:
            self.reference += self.change / FOLLOWING_BLOCKS
