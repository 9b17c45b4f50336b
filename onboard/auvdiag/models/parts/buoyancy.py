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
FIRST_BLOCKS, FOLLOWING_BLOCKS = 25, 2000
# Drag is known to about this share of itself, and the speed ahead to this many m/s a unit of `slope`.
DRAG_DOUBT, SPEED_DOUBT = 0.2, 0.5
# No acceleration lasts, so one that seems to comes from an error of attitude.
INERTIA_DOUBT = 0.7
# Beyond this roll or pitch, in degrees, the weight no longer bears on the vertical thrusters alone.
MAX_TILT = 30.0
# Any thruster may lift or sink the hull by this share of its thrust, through its wash or the speed that it
# gives.
LIFT_DOUBT = 0.04
# A vehicle has landed if it sank this far, and then stopped with the bottom bearing it. It leaves by as much.
LANDING_M, STILL_M_S = 0.1, 0.05


def lift(
    buoyancy: Buoyancy, efforts: Array, belief: Belief, terms: Array, acceleration: Array
) -> tuple[float, float]:
    """The unexplained upward force over some steps, and how far it may be wrong."""
    effort, (shares, share_variances) = efforts.sum(axis=0) / len(terms), belief.thrust()
    pushes = effort * buoyancy.effects
    unsure = math.sqrt(float(pushes**2 @ share_variances)) + LIFT_DOUBT * float(np.abs(effort).sum())
    known = physics.vertical_terms(terms, acceleration, buoyancy.speed_scale).sum(axis=0) / len(terms)
    forces = (known * buoyancy.terms).tolist()
    slope = SPEED_DOUBT * abs(float(terms[:, physics.SLOPE].sum())) / len(terms)
    _, _, linear, down, up = buoyancy.terms
    tilted = slope * (abs(linear) + max(down, up, 0) * (2 * abs(float(known[2])) + slope))
    return float(pushes @ shares) - sum(forces), math.hypot(
        DRAG_DOUBT * sum(forces[2:]), INERTIA_DOUBT * forces[1], tilted, unsure
    )


class Balance(Struct):
    """Forces are upward, in vertical thrusters, against the learnt dives."""

    # Each block's force and its doubt.
    recent: list[tuple[float, float]] = []
    depths_m: list[float] = []
    landed_m: float | None = None
    # The mean of the recent forces, with its standard deviation. None until there are enough.
    estimate: float | None = None
    uncertainty: float = 0.0
    # This dive's level, and the weight of the blocks that it rests on.
    reference: float = 0.0
    settled: float = 0.0

    @property
    def change(self) -> float:
        return 0.0 if self.estimate is None else self.estimate - self.reference

    def add(self, force: float, doubt: float, depth_m: float, sinking_m_s: float, limit: float) -> None:
        self.depths_m = [*self.depths_m[1 - BLOCKS :], depth_m]
        if self.landed_m is not None and abs(depth_m - self.landed_m) < LANDING_M:
            return
        borne = force - self.reference > limit / 2 > self.change and abs(sinking_m_s) < STILL_M_S
        sank = max(self.depths_m) - LANDING_M < depth_m > self.depths_m[0] + LANDING_M
        self.landed_m = depth_m if borne and sank else None
        if self.landed_m is not None:
            return
        self.recent = [*self.recent[1 - BLOCKS :], (force, doubt)]
        if len(self.recent) < BLOCKS:
            return
        forces, doubts = np.array(self.recent).T
        ordered, calm = np.sort(forces), limit / 4
        weights = 1 / (1 + (doubts / calm) ** 2)
        total = float(weights.sum())
        self.estimate = float(weights @ forces.clip(ordered[TRIMMED], ordered[-1 - TRIMMED])) / total
        scatter = float(ordered[-1 - TRIMMED] - ordered[TRIMMED]) / math.sqrt(total)
        # An error of drag is the same from block to block, so it does not average out.
        self.uncertainty = math.hypot(float(weights @ doubts) / total, scatter / 2, calm / 4)
        if abs(self.change) < limit / 2 + self.uncertainty or self.settled < BLOCKS / 3:
            weight = total / BLOCKS
            self.settled += weight
            self.reference += (
                self.change * weight / (self.settled if self.settled < FIRST_BLOCKS else FOLLOWING_BLOCKS)
            )
