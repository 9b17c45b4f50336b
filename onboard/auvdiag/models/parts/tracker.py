"""Tracks each thruster's share of its healthy thrust and current, through sudden changes too.

A Kalman filter holds the shares, which may wear slowly, beside each axis's disturbances. For a few recent
moments, it also follows how a jump in each thruster's shares at that moment would have shown since (Willsky
and Jones's likelihood ratio). `jumps` weighs these, and one that has become certain joins the filter.

The subjects are the thrusters, and last all of them together: the power, or a vehicle that is held.
"""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from auvdiag.models.parts import jumps
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.jumps import Belief
from auvdiag.models.parts.parameters import Parts
from auvdiag.models.parts.physics import STEP_S

# Of the Student's t by which one wild step is discounted.
FREEDOM = 5.0
# Tugs and lights are so common that no single error counts for more than this chi-squared.
WILDEST = 12.0
# This share of a wild error is expected to last.
LASTING = 0.7
# For each subject, the moments at which a change may have begun. The least likely makes way for each new
# step, but not before it has had a few steps in which to show.
ONSETS, YOUNG_STEPS = 7, 2
# How far a sound thruster, and the response of a whole axis, differ from the learnt ones when a dive starts.
SHARE_SPREAD, GAIN_SPREAD = 0.05, 0.06
# Likewise, all thrusters together; and one whose alarm stands from before this run.
COMMON_SPREAD, UNKNOWN_SPREAD = 0.08, 0.6
# Likewise the curves, in each way of `physics.reshapings`.
CURVE_SPREADS = np.array([0.08, 0.04, 0.007])
# A current sensor may rest anywhere within about this many amperes of zero, and elsewhere on another day.
OFFSET_SPREAD_A = 100.0
# The time in which they may wander as far again.
WANDER_S = 1200.0
# The noise follows the weather with this time constant, but is never taken for less than was learnt.
WEATHER_S = 8.0
# A jump joins the filter once it has been this likely for this long.
CERTAIN, CERTAIN_S = 0.999, 5.0
# Its size is then left open by this much, since the first seconds of a fault are the roughest.
SETTLING_SPREAD = 0.1


def surprise(squared: Array) -> Array:
    """What an error's variance gains, as a multiple, so that it weighs as it would under Student's t."""
    counted = np.minimum((FREEDOM + 1) * np.log1p(squared / FREEDOM), WILDEST) + 1e-9
    return np.maximum(squared / counted - 1, 0)


def weathered(weather: Array, squared: Array) -> Array:
    """The noise as a multiple of the learnt, after one more error."""
    felt = (FREEDOM + 1) * squared / (FREEDOM + squared)
    return np.maximum(weather * (1 + (felt - 1) * (STEP_S / WEATHER_S)), 1.0)


class TrackerState(Struct):
    # Every array of `Tracker`, as float64.
    numbers: bytearray = bytearray()
    steps: int = 0
    # The subject whose jump has lately been certain, and for how many steps.
    leader: int = -1
    led: int = 0


class Tracker:
    """The states are departures from health.

    They are each subject's thrust, then each one's current; the shapes of the two curves; the errors of the
    learnt effects; and each axis's drifting level and fading disturbance.
    """

    def __init__(self, parts: Parts, state: TrackerState) -> None:
        self.state = state
        subjects, axes = len(parts.thrusters) + 1, len(parts.responses)
        shares = 2 * subjects
        count = subjects - 1
        ends = np.cumsum([0, shares, 2 * len(CURVE_SPREADS), axes * count, axes, axes]).tolist()
        self._shares, self._curves, self._misses, self._levels, self._fading = map(slice, ends[:-1], ends[1:])
        size = ends[-1]
        self._effects = np.array([response.effects for response in parts.responses])
        noises = [response.noise for response in parts.responses]
        self._white, self._fresh, memory, drift = np.array(
            [(each.white, each.disturbance, each.memory, each.drift) for each in noises]
        ).T
        self._growth = np.array([(each.white_growth, each.disturbance_growth) for each in noises])
        is_current = np.array([response.axis == "current" for response in parts.responses])
        # [axis, thrust or current, 1]
        self._shows = np.stack([~is_current, is_current], axis=1)[..., None].astype(float)
        self._start = np.zeros(size)
        self._start[self._shares], self._start[self._curves] = SHARE_SPREAD**2, np.tile(CURVE_SPREADS, 2) ** 2
        self._start[[count, shares - 1]] = COMMON_SPREAD**2
        self._wander = self._start * STEP_S / WANDER_S
        self._wander[self._levels] = drift
        # Ballast, trim and the lights differ by dive, by up to about what one thruster can do.
        usual = self._fresh / (1 - memory**2 + 1e-3)
        full = np.array([np.abs(response.effects).max() for response in parts.responses])
        full[is_current] = OFFSET_SPREAD_A
        self._start[self._levels], self._start[self._fading] = full**2 + usual, usual
        self._memory = np.ones(size)
        self._memory[self._fading] = memory
        self._sensing = np.zeros((axes, size))
        self._sensing[:, self._levels] = self._sensing[:, self._fading] = np.eye(axes)
        self._miss_cells = np.arange(axes)[:, None], np.arange(size)[self._misses].reshape(axes, count)
        self._subjects = np.arange(subjects)
        self._unit_jumps = np.eye(size, shares).reshape(size, 2, subjects)

        onsets = (subjects, ONSETS)
        shapes = [
            (size,),
            (size, size),
            (axes,),
            (size,),
            (size, 2, *onsets),
            (2, 2, *onsets),
            (3, 2, *onsets),
        ]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        is_new = len(state.numbers) != 8 * ends[-1]
        if is_new:
            state.numbers = bytearray(8 * int(ends[-1]))
        pieces = np.split(np.frombuffer(state.numbers), ends[:-1])
        arrays = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        # `_pending` is what the likely jumps would add to the mean.
        self._mean, self._covariance, self._weather, self._pending = arrays[:4]
        # For each onset: the part of a unit jump that the filter has not absorbed, the information on the
        # jump, its score, the shares before it, the step at which it was, and its weight.
        self._unabsorbed, self._information, (self._score, self._before, (self._born, self._weight)) = arrays[
            4:
        ]
        self._variances = self._covariance.reshape(-1)[:: size + 1]
        self._prior = np.diag(self._start)
        for cells, effects, response in zip(self._miss_cells[1], self._effects, parts.responses, strict=True):
            self._prior[np.ix_(cells, cells)] = response.covariance + GAIN_SPREAD**2 * np.outer(
                effects, effects
            )
        if is_new:
            self._begin()

    def _begin(self) -> None:
        self._mean[:], self._covariance[:], self._weather[:] = 0.0, self._prior, 1.0
        self._forget_onsets()

    def resume(self) -> None:
        """After a time unseen, in which the water and the load may have changed."""
        outside = slice(self._levels.start, None)
        self._covariance[outside], self._covariance[:, outside] = 0.0, 0.0
        self._variances[outside] = self._start[outside]

    def reopen(self, subject: int, unknown: bool) -> None:
        """Takes a subject for sound again, or for one of which nothing is known."""
        self.assume(subject, (1.0, 1.0), UNKNOWN_SPREAD if unknown else SHARE_SPREAD)

    def assume(self, subject: int, shares: tuple[float, float], spread: float = SETTLING_SPREAD) -> None:
        """Takes a subject to have these shares of its thrust and current."""
        states = [subject, len(self._subjects) + subject]
        self._covariance[states], self._covariance[:, states] = 0.0, 0.0
        self._mean[states], self._variances[states] = np.subtract(shares, 1), spread**2
        self._forget_onsets()

    def shares(self) -> Array:
        """[thrust or current, thruster], as now seems likeliest."""
        shares = 1 + (self._mean + self._pending)[self._shares].reshape(2, -1)
        return np.asarray(shares[:, :-1] * shares[:, -1:])

    def level(self, axis: int) -> float:
        """What an axis shows besides thrust, such as the current of the lights."""
        return float(self._mean[self._levels][axis] + self._mean[self._fading][axis])

    def update(
        self, remainder: Array, efforts: Array, reshaped: Array, activity: Array, doubt: Array
    ) -> Belief:
        """Arrays are [axis, step, ...]. `remainder` is measured less healthy, and NaN where not measured.

        `effects` has each thruster's, `activity` is `physics.activity`'s, and `doubt` is the variance that
        gaps between the readings add.
        """
        grown = self._growth @ activity.transpose(0, 2, 1)
        grown[:, 0] += doubt
        seen = remainder == remainder
        sensing, overlap = self._sense(efforts.swapaxes(0, 1), reshaped.swapaxes(0, 1))
        targets = np.where(seen.T, remainder.T + overlap, 0.0)
        with np.errstate(all="ignore"):
            for step in zip(
                targets, sensing * seen.T[..., None], seen.T, *grown.transpose(1, 2, 0), strict=True
            ):
                self._filter(*step)
        self._covariance[:] = (self._covariance + self._covariance.T) / 2
        # Readings beyond all reason can cost the filter its precision. It must not stay lost.
        if not (self._variances.min() >= 0 and math.isfinite(self._mean.sum() + self._information.sum())):
            self._begin()
        return self._weigh(remainder.shape[1])

    def _filter(
        self, target: Array, sensing: Array, seen: NDArray[np.bool_], white: Array, fresh: Array
    ) -> None:
        mean, covariance, variances = self._mean, self._covariance, self._variances
        white, fresh = white + self._weather * self._white, fresh + self._weather * self._fresh
        mean *= self._memory
        covariance[self._fading] *= self._memory[self._fading, None]
        covariance[:, self._fading] *= self._memory[self._fading]
        unabsorbed = self._unabsorbed.reshape(len(mean), -1)
        unabsorbed[self._fading] *= self._memory[self._fading, None]
        variances += self._wander
        variances[self._fading] += fresh
        self._open_onsets()

        error = target - sensing @ mean
        spread = ((sensing @ covariance) * sensing).sum(axis=1) + white
        squared = np.minimum(error**2, (error - sensing @ self._pending) ** 2) / spread
        # What is wild may be a bump, a tug or a new level; the steps that follow tell which.
        extra = spread * surprise(squared)
        lasting = extra * LASTING
        variances[self._fading] += lasting / 2
        variances[self._levels] += lasting / 2
        np.copyto(self._weather, weathered(self._weather, squared), where=seen)

        shared = sensing @ covariance
        precision = np.linalg.inv(shared @ sensing.T + np.diag(white + extra - lasting))
        gain = shared.T @ precision
        mean += gain @ error
        covariance -= gain @ shared
        shown = sensing @ unabsorbed
        unabsorbed -= gain @ shown
        weighted = precision @ shown
        self._score += (error @ weighted).reshape(self._score.shape)
        paired = weighted.reshape(len(error), 2, 1, -1) * shown.reshape(len(error), 1, 2, -1)
        self._information += paired.sum(axis=0).reshape(self._information.shape)

    def _sense(self, efforts: Array, reshaped: Array) -> tuple[Array, Array]:
        """[step, axis, ...]: how each state shows, and what that counts twice since some of them multiply."""
        mean, (steps, axes, _) = self._mean, efforts.shape
        shares = 1 + self._shows[..., 0] @ mean[self._shares].reshape(2, -1)
        own, common = shares[:, :-1], shares[:, -1:]
        effects = efforts * (self._effects + mean[self._misses].reshape(axes, -1))
        total = (effects * own).sum(axis=-1, keepdims=True)
        shown = np.concatenate([effects * common, total], axis=-1)
        sensing = self._sensing[None].repeat(steps, axis=0)
        sensing[..., self._shares] = (shown[:, :, None] * self._shows).reshape(steps, axes, -1)
        sensing[:, *self._miss_cells] = efforts * (own * common)
        linear = sensing[..., : self._levels.start] @ mean[: self._levels.start]
        sensing[..., self._curves] = (reshaped[:, :, None] * self._shows).reshape(steps, axes, -1)
        return sensing, linear - (total * common)[..., 0] + (efforts * self._effects).sum(axis=-1)

    def _open_onsets(self) -> None:
        self.state.steps += 1
        is_young = self._born >= self.state.steps - YOUNG_STEPS
        slots = (..., self._subjects, np.where(is_young, np.inf, self._weight).argmin(axis=1))
        self._unabsorbed[slots], self._information[slots], self._score[slots] = self._unit_jumps, 0.0, 0.0
        self._before[slots], self._born[slots] = 1 + self._mean[self._shares].reshape(2, -1), self.state.steps

    def _forget_onsets(self) -> None:
        self._information[:], self._score[:], self._unabsorbed[:], self._pending[:] = 0.0, 0.0, 0.0, 0.0
        self._before[:] = 1 + self._mean[self._shares].reshape(2, -1, 1)
        self._weight[:], self._born[:], self.state.led = -1.0, self.state.steps - YOUNG_STEPS - 1, 0

    def _weigh(self, steps: int) -> Belief:
        state = self.state
        found = jumps.weigh(self._information, self._score, self._before)
        self._weight[:] = found.probability
        # [state, subject]: what each one's jump would add to the mean, by its probability.
        moves = np.einsum("nksw,ksw->ns", self._unabsorbed, found.probability * found.size)
        self._pending[:] = moves.sum(axis=1)
        # If one has not jumped, it gives back what it took up of another's jump.
        by_subject = moves[self._shares].reshape(2, len(self._subjects), -1)
        others = by_subject.sum(axis=2) - by_subject.diagonal(axis1=1, axis2=2)
        unchanged = self._mean[self._shares].reshape(2, -1) + others / (
            1 + 1e-9 - found.probability.sum(axis=1)
        )
        shares = 1 + unchanged, self._variances[self._shares].reshape(2, -1)
        belief = jumps.believe(found, self._before, (state.steps + 1 - self._born) * STEP_S, *shares)
        leader = int(belief.probability[1].argmax())
        state.led = (
            state.led + steps if belief.probability[1, leader] > CERTAIN and leader == state.leader else 0
        )
        state.leader = leader
        if state.led * STEP_S >= CERTAIN_S:
            onset = (..., leader, found.probability[leader].argmax())
            unabsorbed = self._unabsorbed[onset]
            self._mean += unabsorbed @ found.size[onset]
            self._covariance += (unabsorbed * (found.variance[onset] + SETTLING_SPREAD**2)) @ unabsorbed.T
            self._forget_onsets()
        return belief
