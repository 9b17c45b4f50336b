"""Weighs each hypothesis by how well its own filters predict every axis, and adopts one that is certain."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from auvdiag.estimation.bank import NEVER, Bank, Indices
from auvdiag.estimation.bias import BiasEstimator
from auvdiag.estimation.store import Array, Store, stored
from auvdiag.vehicle.disturbance import ECHO, WILDEST, Disturbances, activity, curve_errors
from auvdiag.vehicle.faults.fault import Subject
from auvdiag.vehicle.hypotheses import INERT, PRESENT, SIGNATURES, Hypotheses, possible_changes
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import STEP_S

# Steps are less independent than the filters take them to be, so evidence counts for this share.
TRUST = 0.8
# Standard deviations of an axis's gain, which a skid or a battery moves, and of the current sensor's; and the
# time in which they may wander as far again.
GAIN_SD, CURRENT_GAIN_SD, GAIN_S = 0.2, 0.1, 300.0
# Of the current that a changed effector draws about its mode's, as a share of that.
DRAW_SD = 0.12
# A current sensor may rest anywhere within about this many amperes of zero, and elsewhere on another day.
OFFSET_SD_A = 100.0
# Lights and payloads switch about this many on and off. All that can be switched off draws no more than this.
LOAD_SD_A, LOADS_A = 1.5, 4.0
# Dead bands and start-up leave this share of an effector's full effect unknown, however calm the water.
LEAST_NOISE = 0.01
# A change may fall anywhere between two readings. Each squared second of gap beyond the usual adds these
# multiples of the step's squared change, and of its noise.
GAP_DOUBT, GAP_NOISE = 1.0, 5.0
# Page's test that an axis is held: that it is better predicted with no effector acting, by this much log
# likelihood in a step, and by this much in all. The sum stops at the last.
HELD_DRIFT, HELD, MAX_HELD = 0.1, 3.0, 12.0
# A change becomes the present condition once it has been this likely for this long.
CERTAIN, CERTAIN_S = 0.999, 5.0
# How far a sound effector's shares and a changed one's lie from their mode's, and for how long.
SHARE_SD, CHANGED_SD, SHARE_S = 0.1, 0.12, 300.0


class TrackerState(Struct):
    store: Store = {}
    # Among the possible changes.
    adopted: list[int] = []
    certain_steps: int = 0
    # The current's level cannot fall below this, so a thruster's missing current cannot pass for a load.
    least_level_a: float | None = None


class Belief(NamedTuple):
    hypotheses: Hypotheses
    # Of each hypothesis; and how long ago its change began.
    probabilities: Array
    ages_s: Array
    # [thrust or current, effector], as shares of healthy.
    shares: Array
    variances: Array


class Tracker:
    """Filters are [hypothesis, axis]. Beside its disturbances, each has the error of its gain."""

    def __init__(self, vehicle: Vehicle, state: TrackerState, steps: int) -> None:
        self._state, store, self._possible = state, state.store, possible_changes(vehicle)
        self._vehicle = vehicle
        self._effects = np.array([response.effects for response in vehicle.responses])
        axes, count = self._effects.shape
        size = len(self._possible) + 2
        self._is_current = is_current = np.array([axis == "current" for axis in vehicle.axes])
        self._curves = np.array([~is_current, is_current], float)
        noises = [response.noise for response in vehicle.responses]
        self._white, self._fresh, memory, self._drift = np.array(
            [(each.white, each.disturbance, each.memory, each.drift) for each in noises]
        ).T
        self._growth = np.array([(each.white_growth, each.disturbance_growth) for each in noises])
        self._curve_growth, self._hull_growth = np.array(
            [(it.curve_growth, it.hull_growth) for it in noises]
        ).T
        self._usual_gaps = np.array([[response.gaps_s2] for response in vehicle.responses])
        self._constants = np.array([[response.terms.get("one", 0.0)] for response in vehicle.responses])
        full = np.abs(self._effects).max(axis=1)
        self._least = (LEAST_NOISE * full * ~is_current) ** 2 * (1 - memory**2)
        gain_variance, gain_memory = np.where(is_current, CURRENT_GAIN_SD, GAIN_SD) ** 2, 1 - STEP_S / GAIN_S
        usual = self._fresh / (1 - memory**2 + 1e-3)
        # Ballast, trim and the lights differ by dive, by up to about what one effector can do.
        self._prior = {"level": np.where(is_current, OFFSET_SD_A, full) ** 2 + usual, "fading": usual}
        self._prior |= {"gain": gain_variance}

        is_new = len(store.get("log_weights", b"")) != 8 * size
        self._bank, self._disturbances = (
            Bank(size, store),
            Disturbances(("gain",), (size, axes), store, np.where(is_current, LOAD_SD_A**2, np.inf)),
        )
        self._filter, self._at = self._disturbances.filter, self._disturbances.filter.index
        self._transition, self._process = np.ones((len(self._at), 1, axes)), np.zeros_like(self._filter.mean)
        self._transition[self._at["fading"]], self._transition[self._at["gain"]] = memory, gain_memory
        self._process[self._at["gain"]] = gain_variance * (1 - gain_memory**2)
        self._jacobian = np.ones_like(self._filter.mean)
        self._held, self._predicted = (stored(store, name, (size, axes)) for name in ("held", "predicted"))
        self._recent = stored(store, "recent", (axes, ECHO + 1 + steps, count))
        self._bias = BiasEstimator(len(self._at), axes, count, store)
        self._departures = stored(store, "departures", (2, count))
        if is_new:
            state.adopted = []
        self._lay_out()
        if is_new:
            self._begin()

    @property
    def is_held(self) -> bool:
        """Whether every hypothesis leaves some axis that does not answer. Motion then proves nothing."""
        return bool(self._held[:INERT].max(axis=1).min() > HELD)

    def present(self, outputs: Array) -> Array:
        """[..., effector]: of [..., signature, effector] outputs, those that the present condition obeys."""
        return outputs[..., self.hypotheses.signatures[PRESENT], np.arange(outputs.shape[-1])]

    def state_of(self, name: str) -> Array:
        """For each axis, under the likeliest hypothesis."""
        return np.asarray(self._filter.mean[self._at[name], self._bank.log_weights.argmax()])

    def resume(self, efforts: Array) -> None:
        """After a time unseen, in which the water and the load may have changed."""
        self._recent[:] = efforts[:, :1, 0]
        known = self._filter.variance[self._at["level"]] + LOAD_SD_A**2
        self._filter.restart("level", np.where(self._is_current, known, self._prior["level"]))
        self._filter.restart("fading", self._prior["fading"])

    def rest(self, current_a: float) -> None:
        """This is the current with every effector at rest, read while there was no motion to judge."""
        level, axis = self._at["level"], self._is_current
        self._filter.mean[level][:, axis] = current_a - self._constants[axis, 0]
        self._filter.restart("level", self._prior["level"] * ~axis)
        self._state.least_level_a = None

    def assume(self, subject: Subject, label: str | None, share: float = 1.0) -> None:
        """Takes these effectors to have this fault, at its nearest size; or with no label, to be sound."""
        own = {index: it for index, it in enumerate(self._possible) if it.subject == subject}
        sizes = {
            index: abs(it.mode.thrust * it.mode.obeys - share)
            for index, it in own.items()
            if it.fault.label and it.fault.label.name == label
        }
        kept = [index for index in self._state.adopted if index not in own]
        self._adopt(kept + sorted(sizes, key=sizes.__getitem__)[:1], PRESENT)

    def update(self, measured: Array, passive: Array, efforts: Array, gaps_s2: Array) -> Belief:
        """Arrays are [axis, step, ...]. `measured` is NaN where it was not."""
        (axes, steps), residuals = measured.shape, measured - passive
        self._recent[:, :-steps] = self._recent[:, steps:]
        self._recent[:, -steps:] = efforts[:, :, 0]
        # The noise is the same under every hypothesis, so that none can win by claiming less.
        causes = activity(self._recent * self._effects[:, None])
        white, fresh = (self._growth @ causes.transpose(0, 2, 1)).swapaxes(0, 1)
        doubt = GAP_DOUBT * causes[..., :2].max(axis=-1) + GAP_NOISE * (self._white + self._fresh)[:, None]
        white += np.maximum(gaps_s2 - self._usual_gaps, 0) * doubt
        white += self._hull_growth[:, None] * (passive - self._constants) ** 2
        drift = self._drift + self._curve_growth * curve_errors(self._recent, self._effects[:, None]).T
        draws = (np.diff(self._recent[:, ECHO:], axis=1) * self._effects[:, None]) ** 2 @ self._draw_variance
        drift = drift[:, None] + draws.transpose(1, 2, 0) * self._is_current
        predicted = (efforts.reshape(axes, steps, -1) @ self._weights).transpose(1, 2, 0).copy()
        regressors = (self.present(efforts) * self._effects[:, None]).swapaxes(0, 1)
        by_step = (residuals.T, predicted, white.T, fresh.T, drift, regressors)
        with np.errstate(all="ignore"):
            for step in zip(*by_step, strict=True):
                self._step(*step)
        # Readings beyond all reason can cost the filters their precision. They must not stay lost.
        if not math.isfinite(self._bank.log_weights.sum() + self._bias.score.sum()):
            self._begin()
        belief = self._belief(steps)
        leader = int(belief.probabilities.argmax())
        is_certain = leader != PRESENT and belief.probabilities @ self.hypotheses.rivals[leader] > CERTAIN
        self._state.certain_steps = self._state.certain_steps + steps if is_certain else 0
        if self._state.certain_steps * STEP_S >= CERTAIN_S:
            adopted, subject = self._state.adopted, self._possible[leader - 1].subject
            kept = [index for index in adopted if self._possible[index].subject != subject]
            self._adopt(kept + [leader - 1] * (leader - 1 not in adopted), leader)
        return belief

    def _step(
        self, residual: Array, predicted: Array, white: Array, fresh: Array, drift: Array, regressors: Array
    ) -> None:
        has_current = not math.isnan(residual[self._is_current].sum()) and self._is_current.any()
        sources = self._bank.branch(self.hypotheses.entries if has_current else self._entries_unmetered)
        self._branch(sources)
        # Unless it marks a jump, a hypothesis takes over with the level at which it predicts as its source.
        shift = (self._predicted[sources] - self._predicted) * (1 + self._filter.mean[self._at["gain"]])
        shift[self.hypotheses.is_sudden & (sources == PRESENT)] = shift[PRESENT] = 0.0
        self._filter.mean[self._at["level"]] += shift
        self._predicted[:] = predicted
        scale, jacobian = self._disturbances.noise_scale, self._jacobian
        jacobian[self._at["gain"]], self._process[self._at["level"]] = predicted, drift
        self._process[self._at["fading"]] = scale * self._fresh + fresh + self._least
        step = self._disturbances.step(
            residual - predicted, jacobian, self._transition, self._process, scale * self._white + white
        )
        if has_current:
            self._bound_level()
        likelihoods = (step.log_variance + np.minimum(step.deviance, WILDEST)) / -2
        self._held += (likelihoods[INERT] - likelihoods - HELD_DRIFT) * ~self._is_current
        self._held.clip(0, MAX_HELD, out=self._held)
        counted = self._is_current | (not self.is_held)
        self._bank.weigh(TRUST * (likelihoods @ counted))
        found = step.innovation
        weight = counted * found.measured[PRESENT] / found.variance[PRESENT]
        self._bias.update(
            regressors,
            self._transition[:, 0],
            jacobian[:, PRESENT],
            step.gain[:, PRESENT],
            found.value[PRESENT],
            weight,
        )

    def _bound_level(self) -> None:
        state, at = self._state, (self._at["level"], ..., int(self._is_current.argmax()))
        levels = self._filter.mean[at]
        if state.least_level_a is None:
            state.least_level_a = (
                levels.item(PRESENT) - 3 * math.sqrt(self._filter.variance[at][PRESENT]) - LOADS_A
            )
        np.maximum(levels, state.least_level_a, out=levels)

    def _branch(self, sources: Indices) -> None:
        """Each hypothesis takes over the filters of the one that its path now comes from."""
        for each in (self._filter.mean, self._filter.covariance, self._disturbances.noise_scale, self._held):
            each[:] = each.take(sources, axis=-2)

    def _belief(self, steps: int) -> Belief:
        """The bank's shares are coarse. They are the prior for those that the innovations give."""
        hypotheses, probabilities, ages = self.hypotheses, self._bank.probabilities(), self._bank.ages
        # What was seen before a change says nothing of the shares after it.
        self._bias.forget(
            1 - steps * (STEP_S / SHARE_S + float(probabilities[1:] @ (1 / (ages[1:] + 2 * steps))))
        )
        published, present = hypotheses.published, hypotheses.published[:, PRESENT]
        means, signs = probabilities @ published, np.where(present < 0, -1, 1)
        variances = np.maximum(probabilities @ published**2 - means**2, 0) + self._share_variance
        variances += (probabilities @ hypotheses.changed) * CHANGED_SD**2
        # Each one's prior widens with its own departure, so that one worn effector does not move the others.
        found, variances = self._bias.posterior(
            self._curves, signs * (means - present), variances + self._departures**2
        )
        shares = present + signs * found
        self._departures[:] = shares - means
        return Belief(hypotheses, probabilities, ages * STEP_S, shares, variances)

    def _adopt(self, adopted: list[int], source: int) -> None:
        self._state.adopted, self._state.certain_steps = adopted, 0
        self._lay_out()
        self._branch(np.r_[np.full(len(self._held) - 1, source), INERT])
        self._bank.restart(np.where(np.arange(len(self._held)) == PRESENT, 0.0, NEVER))
        self._bias.restart()
        self._departures[:] = self._predicted[:] = 0.0

    def _begin(self) -> None:
        for each in (
            self._filter.mean,
            self._filter.covariance,
            self._held,
            self._predicted,
            self._departures,
        ):
            each[:] = 0.0
        self._disturbances.noise_scale[:] = 1.0
        for name, variance in self._prior.items():
            self._filter.restart(name, variance)
        self._state.least_level_a = None
        self._bias.restart()
        self._bank.restart(self.hypotheses.at_launch)

    def _lay_out(self) -> None:
        axes, count = self._effects.shape
        adopted = [self._possible[index] for index in self._state.adopted]
        self.hypotheses = hypotheses = Hypotheses(self._possible, adopted, self._vehicle)
        self._entries_unmetered = np.where(hypotheses.needs_current[:, None], NEVER, hypotheses.entries)
        self._entries_unmetered[hypotheses.needs_current, PRESENT] = NEVER / 2
        # [axis, signature and effector, hypothesis], to multiply the efforts by.
        weights = hypotheses.shares[self._is_current.astype(int)] * self._effects[:, None]
        obeyed = np.eye(len(SIGNATURES))[hypotheses.signatures]
        self._weights = np.einsum("ahe,hes->aseh", weights, obeyed).reshape(axes, len(SIGNATURES) * count, -1)
        self._draw_variance = (DRAW_SD * hypotheses.shares[1] * (hypotheses.shares[1] != 1)).T ** 2
        is_changed = (hypotheses.published[:, PRESENT] != 1).any(axis=0)
        self._share_variance = np.where(is_changed, CHANGED_SD, SHARE_SD) ** 2
