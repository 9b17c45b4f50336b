"""Weighs each hypothesis by how well its own filters predict every axis, and adopts one that is certain."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from auvdiag.estimation.bank import NEVER, Bank, Indices
from auvdiag.estimation.store import Array, Mask, Store, stored
from auvdiag.vehicle.disturbance import ECHO, WILDEST
from auvdiag.vehicle.faults.fault import Subject
from auvdiag.vehicle.filters import Filters
from auvdiag.vehicle.hold import Hold
from auvdiag.vehicle.hypotheses import INERT, PRESENT, Hypotheses, possible_changes
from auvdiag.vehicle.noise import NoiseModel, Variances
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.shares import Shares
from auvdiag.vehicle.steps import STEP_S

# Steps are less independent than the filters take them to be, so evidence counts for this share.
TRUST = 0.8
# While its effectors give this share of full, a change must gain this much log likelihood in each step,
# which a slight misfit of the model does not.
IN_USE, DRIFT = 0.03, 0.02
# For a change that the current should show, the motion counts for no more than this, and so many times what
# the current has counted for.
UNMETERED, METERED = 8.0, 3.0
# It may always count for what it does for a rival that the current would not show, less this.
RIVAL = 3.0
# Once the motion has counted this much against a change, the current alone cannot carry it.
REFUTED = 5.0
MOTION, CURRENT = range(2)
# A change that something innocent may explain cannot rise above these log odds.
EXCUSED = -4.0
# While the vehicle may be held, the motion counts for this share, since the model of a hold is crude.
HELD_TRUST = 0.8
# Waves and hands move a vehicle at the surface, so there an effector is judged only when first used.
LAUNCH_S = 15.0
# A change becomes the present condition once it has been this likely for this long.
CERTAIN, CERTAIN_S = 0.999, 5.0


class TrackerState(Struct):
    store: Store = {}
    # Among the possible changes.
    adopted: list[int] = []
    certain_steps: int = 0


class Belief(NamedTuple):
    hypotheses: Hypotheses
    # Of each hypothesis: its probability; how long ago its change began; and the log likelihood that it has
    # gained since then by the motion, and by the current.
    probabilities: Array
    ages_s: Array
    witnesses: Array
    # [thrust or current, effector], as shares of healthy.
    shares: Array
    variances: Array


class Tracker:
    def __init__(self, vehicle: Vehicle, state: TrackerState, steps: int) -> None:
        self._vehicle, self._state, self._possible = vehicle, state, possible_changes(vehicle)
        self._effects, self._is_current = vehicle.effects, vehicle.among(("current",))
        (axes, count), size, store = self._effects.shape, len(self._possible) + 2, state.store
        is_new = len(store.get("log_weights", b"")) != 8 * size
        self._noise, self._bank, self._indices = NoiseModel(vehicle), Bank(size, store), np.arange(size)
        self.filters = Filters(vehicle, self._noise, size, store)
        self._hold = Hold(vehicle, self.filters, store)
        self._shares = Shares(len(self.filters.jacobian), self._is_current, count, store)
        self._witness_of = np.array([~self._is_current, self._is_current], float).T
        self._witnesses = stored(store, "witnesses", (size, 2))
        self._driven_s = stored(store, "driven_s", (count,))
        self._recent = stored(store, "recent", (axes, ECHO + 1 + steps, count))
        if is_new:
            state.adopted = []
        self._lay_out()
        if is_new:
            self._begin()

    @property
    def leader(self) -> int:
        """The likeliest hypothesis."""
        return int(self._bank.log_weights.argmax())

    @property
    def is_held(self) -> bool:
        """Whether some axis does not answer its commands, under the likeliest hypothesis."""
        return bool(self._hold.are_held()[self.leader])

    def state_of(self, name: str) -> Array:
        """For each axis, under the likeliest hypothesis."""
        return np.asarray(self.filters.state(name)[self.leader])

    def likeliest_force(self, outputs: Array) -> Array:
        """[row, effector], from [row, signature, effector]."""
        obeyed, shares = self.hypotheses.outputs[self.leader], self.hypotheses.shares[0, self.leader]
        return np.asarray(outputs.reshape(len(outputs), -1)[:, obeyed] * shares)

    def launch(self) -> None:
        """The vehicle may have been worked on, so what can be wrong from the start has its odds again."""
        self._driven_s[:] = 0.0
        self._adopt(self._state.adopted, PRESENT)
        self._bank.restart(self.hypotheses.at_launch)

    def resume(self, efforts: Array) -> None:
        """After a time unseen."""
        self._recent[:] = efforts[:, :1, 0]
        self.filters.resume()

    def release(self) -> None:
        """The vehicle is plainly free."""
        self._hold.release()

    def assume(self, subject: Subject, label: str | None, share: float = 1.0) -> None:
        """Takes these effectors to have this fault, at its nearest size; or with no label, to be sound."""
        sizes = {
            index: abs(it.mode.share - share)
            for index, it in enumerate(self._possible)
            if it.subject == subject and it.fault.label and it.fault.label.name == label
            if math.isinf(it.mode.lasts_s)
        }
        self._adopt(self._without(subject) + sorted(sizes, key=sizes.__getitem__)[:1], PRESENT)

    def update(
        self, measured: Array, passive: Array, efforts: Array, gaps_s2: Array, in_air: Mask, is_tumbling: bool
    ) -> Belief:
        """Arrays are [axis, step, ...], and `measured` is NaN where it was not."""
        (axes, steps), hypotheses = measured.shape, self.hypotheses
        self._recent[:, :-steps] = self._recent[:, steps:]
        self._recent[:, -steps:] = efforts[:, :, 0]
        # The noise is the same under every hypothesis, so that none can win by claiming less.
        white, fading, level = self._noise.beyond_calm(self._recent, passive, gaps_s2)
        outputs, residuals = efforts.reshape(axes, steps, -1), (measured - passive).T
        predicted = (outputs @ hypotheses.weights).transpose(1, 2, 0).copy()
        regressors = (outputs[..., hypotheses.outputs[PRESENT]] * self._effects[:, None]).swapaxes(0, 1)
        has_current = bool(self._is_current[-1] and np.isfinite(measured[-1]).all())
        entries, before = self._entries(has_current), self._leads()
        self.filters.set_in_air(bool(in_air.any()))
        with np.errstate(all="ignore"):
            for at in range(steps):
                added = Variances(white[at], fading[at], level[at] + self._transit(entries))
                self._weigh(residuals[at], predicted[at], added, regressors[at], has_current)
        in_use = np.abs(efforts[0, -1, 0]) > IN_USE
        self._driven_s += steps * STEP_S * in_use
        self._bank.weigh(-steps * DRIFT * (hypotheses.changed @ in_use > 0))
        if (excused := self._excused(in_air, is_tumbling, int(before.argmax()))).any():
            self._bank.weigh(np.minimum(np.maximum(before, EXCUSED) - self._leads(), 0) * excused)
        # Readings beyond all reason can cost the filters their precision. They must not stay lost.
        if not math.isfinite(self._bank.log_weights.sum() + self._shares.bias.score.sum()):
            self._begin()
        probabilities, ages = self._probabilities(), self._bank.ages
        shares = self._shares.estimate(hypotheses, probabilities, ages, steps)
        belief = Belief(hypotheses, probabilities, ages * STEP_S, self._witnesses.copy(), *shares)
        self._adopt_if_certain(probabilities, steps)
        return belief

    def _transit(self, entries: Array) -> Array:
        """Each hypothesis goes on along its likeliest path. Returns the variance that its levels gain."""
        sources = self._bank.branch(entries)
        self._branch(sources)
        entered = self.hypotheses.acts_on & (sources != self._indices)[:, None]
        self._hold.enter(entered, self.hypotheses.moves_current)
        return self.filters.enter(self.hypotheses, sources, entered)

    def _weigh(
        self, residual: Array, predicted: Array, added: Variances, regressors: Array, has_current: bool
    ) -> None:
        filters = self.filters
        step = filters.step(residual, predicted, added, has_current)
        likelihoods = (step.log_variance + np.minimum(step.deviance, WILDEST)) / -2
        self._hold.update(likelihoods)
        is_held = self._hold.are_held()
        gained = TRUST * (likelihoods - likelihoods[PRESENT]) @ self._witness_of
        if is_held[PRESENT]:
            gained[:, MOTION] *= HELD_TRUST * ~is_held
        # A fault must explain every axis, and a normal current counts against one that would change it.
        witnesses = self._witnesses + gained
        metered = UNMETERED + METERED * witnesses[:, CURRENT].clip(0)
        unmetered = witnesses[self.hypotheses.unmetered_rivals, MOTION].max(axis=1) - RIVAL
        metered = np.maximum(metered, unmetered)
        most = np.where(has_current & self.hypotheses.moves_current, metered, np.inf)
        # A hypothesis that needs a hold too gains no more by the motion, and in the end loses its gains.
        kept = self._witnesses[:, MOTION].clip(0) * ~self._hold.are_held(surely=True)
        witnesses[:, MOTION] = np.minimum(witnesses[:, MOTION], np.where(is_held, kept, most))
        self._bank.weigh((witnesses - self._witnesses).sum(axis=1))
        self._witnesses[:] = witnesses

        found, counted = step.innovation, self._is_current | (not is_held[PRESENT])
        present = filters.transition[:, 0], filters.jacobian[:, PRESENT], step.gain[:, PRESENT]
        weight = counted * found.measured[PRESENT] / found.variance[PRESENT]
        self._shares.bias.update(regressors, *present, found.value[PRESENT], weight)

    def _excused(self, in_air: Mask, is_tumbling: bool, leader: int) -> Mask:
        """These could owe their gains to the air, a hold, another load, or a fault that upset the vehicle."""
        hypotheses = self.hypotheses
        excused = hypotheses.is_loss & (hypotheses.changed @ in_air > 0)
        if in_air.all():
            excused |= hypotheses.changed @ (self._driven_s > LAUNCH_S) > 0
        excused |= hypotheses.is_slight & self.is_held
        excused |= self._witnesses[:, MOTION] < -REFUTED
        if is_tumbling and any(change.fault.label for change in hypotheses.conditions[leader]):
            excused |= ~hypotheses.rivals[leader]
        return np.asarray(excused)

    def _leads(self) -> Array:
        return np.asarray(self._bank.log_weights - self._bank.log_weights[PRESENT])

    def _entries(self, has_current: bool) -> Array:
        """A second thought costs what it makes of the levels."""
        filters, hypotheses = self.filters, self.hypotheses
        levels = filters.level[self.leader] + filters.predicted[self.leader] - filters.predicted
        costs = filters.implausibility(levels)
        entries = hypotheses.entries if has_current else hypotheses.unmetered_entries
        return np.asarray(entries - np.maximum(costs[:, None] - costs, 0) * ~hypotheses.is_sudden)

    def _probabilities(self) -> Array:
        """The levels choose among rivals, but are no evidence that anything has changed."""
        found, rivals = self._bank.probabilities(), self.hypotheses.rivals
        weights = found * np.exp(-self.filters.implausibility(self.filters.level))
        return np.asarray(weights * (rivals @ found) / (rivals @ weights + 1e-300))

    def _branch(self, sources: Indices) -> None:
        self.filters.branch(sources)
        self._hold.branch(sources)
        self._witnesses[:] = self._witnesses[sources]

    def _adopt_if_certain(self, probabilities: Array, steps: int) -> None:
        state, leader = self._state, int(probabilities.argmax())
        is_lasting = leader != PRESENT and not self.hypotheses.comes_and_goes[leader]
        is_certain = is_lasting and probabilities @ self.hypotheses.rivals[leader] > CERTAIN
        state.certain_steps = state.certain_steps + steps if is_certain else 0
        if state.certain_steps * STEP_S >= CERTAIN_S:
            change, index = self._possible[leader - 1], leader - 1
            adopted = self._without(change.subject) + [index] * (index not in state.adopted)
            # Contact changes the filters alone.
            self._adopt(state.adopted if change.mode.gain_sd else adopted, leader)

    def _without(self, subject: Subject) -> list[int]:
        return [index for index in self._state.adopted if self._possible[index].subject != subject]

    def _adopt(self, adopted: list[int], source: int) -> None:
        if adopted != self._state.adopted:
            self._state.adopted = adopted
            self._lay_out()
            self._shares.restart()
        self._state.certain_steps = 0
        self._branch(np.r_[np.full(len(self._indices) - 1, source), INERT])
        self._bank.restart(np.where(self._indices == PRESENT, 0.0, NEVER))
        self._witnesses[:] = self.filters.predicted[:] = 0.0

    def _begin(self) -> None:
        self.filters.begin()
        self._hold.release()
        self._shares.restart()
        self.launch()

    def _lay_out(self) -> None:
        adopted = [self._possible[index] for index in self._state.adopted]
        self.hypotheses = Hypotheses(self._possible, adopted, self._vehicle)
