"""Weight gained or lost: the steady vertical force that thrust, drag and inertia leave unexplained."""

import functools
import math
from typing import ClassVar

import numpy as np
from msgspec import field

from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults.fault import Label
from auvdiag.vehicle.hull import COLUMN, Terms
from auvdiag.vehicle.parameters import Buoyancy
from auvdiag.vehicle.parts.footing import Footing
from auvdiag.vehicle.parts.part import BLOCK_STEPS, Account, Block, Part, Setting, Verdict, below, percent
from auvdiag.vehicle.steps import Timing, filter_matrix

ADDED = Label("added_weight", 0.7, "Check buoyancy, and look for a leak or a snagged load.")
LOST = Label("lost_weight", 0.6, "Look for dropped ballast or payload, or a tether that pulls upward.")
# The force is a mean over this many blocks of about a second, which outlast a swell. So many at each extreme
# are cut down to the next, since a tug on the tether is no weight.
BLOCKS, TRIMMED = 15, 3
# Each dive is ballasted anew, so a change counts from the level of its first calm blocks. That level then
# stays, or it would follow a slow leak.
FIRST_BLOCKS = 20
# A leak only grows, and can lose the vehicle. So less than the limit is too heavy: what would sink the hull
# at this many m/s², but no less than this share of the limit.
HEAVY_M_S2, LEAST_HEAVY = 0.11, 0.4
# A level keeps this share of the doubt of the blocks that it is the mean of.
REFERENCE_DOUBT = 0.7
# Drag is known to about this share of itself, and the speed ahead to this many m/s a unit of `slope`.
DRAG_DOUBT, SPEED_DOUBT = 0.2, 0.5
# Beyond this roll or pitch, in degrees, the weight no longer bears on the vertical thrusters alone.
MAX_TILT = 30.0
# Any thruster may lift or sink the hull by this share of its thrust, through its wash or the speed that it
# gives.
LIFT_DOUBT = 0.04

# A force; the part of its doubt that has a sign, and so cancels over a swell; and the rest of its doubt.
Force = tuple[float, float, float]


def vertical_terms(terms: Terms, acceleration: Array, speed_scale: float) -> Array:
    """What vertical thrust goes into: net weight, inertia, and drag in proportion, downward and upward."""
    flow = terms["w"] - speed_scale * terms["slope"]
    down, up = np.maximum(flow, 0), np.minimum(flow, 0)
    return np.stack([terms["one"], acceleration, flow, down * down, -up * up], axis=-1)


def heavy_limit(buoyancy: Buoyancy) -> float:
    _, inertia, *_ = buoyancy.terms
    return min(max(HEAVY_M_S2 * inertia, LEAST_HEAVY * buoyancy.limit), buoyancy.limit)


@functools.cache
def _block_kernel(timing: Timing) -> Array:
    return np.asarray(filter_matrix(timing.kernel(), BLOCK_STEPS).mean(axis=0))


def _lift(buoyancy: Buoyancy, block: Block, acceleration: Array) -> Force:
    """The unexplained upward force over a block."""
    kernel, terms = _block_kernel(buoyancy.timing), block.terms
    effort = kernel @ block.commanded
    unsure = math.sqrt(float((effort * buoyancy.effects) ** 2 @ block.belief.variances[0]))
    unsure += LIFT_DOUBT * float(np.abs(effort).sum())
    known = vertical_terms(terms, acceleration, buoyancy.speed_scale).sum(axis=0) / BLOCK_STEPS
    forces = (known * buoyancy.terms).tolist()
    slope = SPEED_DOUBT * abs(float(terms["slope"].sum())) / BLOCK_STEPS
    _, _, linear, down, up = buoyancy.terms
    tilted = slope * (abs(linear) + max(down, up, 0) * (2 * abs(float(known[2])) + slope))
    # No acceleration lasts, so all of one that seems to may be an error of attitude.
    swing = DRAG_DOUBT * sum(forces[2:]) + forces[1]
    return float(kernel @ block.force @ buoyancy.effects) - sum(forces), swing, math.hypot(tilted, unsure)


class Balance(Part):
    """Forces are upward, in vertical thrusters, against the learnt dives."""

    LABELS: ClassVar[tuple[Label, ...]] = (ADDED, LOST)
    IS_RELATIVE: ClassVar[bool] = True

    recent: list[Force] = field(default_factory=list)
    footing: Footing = field(default_factory=Footing)
    # The mean of the recent forces, with its standard deviation. None until there are enough.
    estimate: float | None = None
    uncertainty: float = 0.0
    # This dive's level and its doubt, the weight of the blocks that it rests on, and their number.
    reference: float = 0.0
    reference_doubt: float = 0.0
    settled: float = 0.0
    blocks: int = 0

    def names(self, setting: Setting) -> list[str]:
        return ["buoyancy"] if setting.vehicle.buoyancy else []

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        if not (buoyancy := setting.vehicle.buoyancy):
            return {}
        depth_m, roll, pitch = (block.rows.item(-1, COLUMN[name]) for name in ("depth", "roll", "pitch"))
        is_felt = "heave" in setting.vehicle.axes and not math.isnan(block.measured["heave"].sum())
        acceleration = block.measured["heave" if is_felt else "sink"]
        if math.isnan(acceleration.sum() + depth_m):
            return {}
        footing, limit = self.footing, buoyancy.limit
        footing.follow(depth_m)
        if max(abs(roll), abs(pitch)) > MAX_TILT or footing.is_awash:
            return {}
        force = _lift(buoyancy, block, acceleration)
        is_changed = abs(self.change) > limit / 2
        if footing.breaks_free(setting.tracker.is_held, is_changed) and is_changed:
            self.recent, self.estimate = [], None
        footing.feel(force[0] - self.reference > limit / 2, self.change > limit / 2)
        self._add(force, limit)
        if self.estimate is None or (is_changed and footing.is_anchored):
            return {}
        if self.change > limit / 2 and not footing.is_afloat:
            return {}
        self._settle(limit)
        sd = math.hypot(self.uncertainty, self.reference_doubt)
        # The lesser limit lies within the doubt of a sound vehicle, so it holds only for one that is past it.
        heavy = heavy_limit(buoyancy) if self.change < -heavy_limit(buoyancy) else limit
        faults = {
            ADDED.name: below(-heavy, self.change, sd),
            LOST.name: below(-limit, -self.change, sd),
        }
        return {"buoyancy": Verdict(faults, self.estimate, self.uncertainty)}

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        said = f"the vehicle is {'lighter' if self.change > 0 else 'heavier'} than earlier in the dive"
        said += f", by about {percent(abs(self.change))} of one vertical thruster's full thrust"
        return Account(
            said, ("depth",), {"buoyancy": self.reference + self.change}, {"buoyancy": self.reference}
        )

    def begin_dive(self) -> None:
        self.forget()

    def figures(self) -> tuple[float, ...] | None:
        return (self.reference, self.reference_doubt) if self.blocks else None

    def recall(self, figures: tuple[float, ...]) -> None:
        self.reference, self.reference_doubt = figures
        self.settled, self.blocks = FIRST_BLOCKS * (REFERENCE_DOUBT / self.reference_doubt) ** 2, FIRST_BLOCKS

    @property
    def change(self) -> float:
        return 0.0 if self.estimate is None else self.estimate - self.reference

    def _add(self, force: Force, limit: float) -> None:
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

    def _settle(self, limit: float) -> None:
        self.blocks += 1
        # A level from a rough start gives way to a much surer one that agrees with it.
        agrees = abs(self.change) < limit / 2 + 2 * self.reference_doubt
        if self.blocks <= FIRST_BLOCKS or (agrees and self.uncertainty < self.reference_doubt):
            self.settled += self.uncertainty**-2
            share = self.uncertainty**-2 / self.settled
            self.reference += self.change * share
            self.reference_doubt += (REFERENCE_DOUBT * self.uncertainty - self.reference_doubt) * share
