"""Lays the faults out as the bank's hypotheses. Each is the vehicle's present condition with one change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from auvdiag.estimation.bank import NEVER
from auvdiag.estimation.store import Array
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.faults.fault import SOUND, Fault, Mode, Subject, as_commanded
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import STEP_S

# The log odds in a step that what has already happened to a subject turns out otherwise, or ends.
REVISION = -6.0
# Likewise, that an effector which runs by itself moves to another speed, as noise on its signal makes it.
WANDER = -3.0
# No change leads the present condition by more than this, so that its end is soon seen.
MAX_LEAD = 40.0
# The first hypothesis is that nothing has changed, and the last, which never wins, that no effector acts.
PRESENT, INERT = 0, -1
SIGNATURES = tuple(dict.fromkeys((as_commanded, *(mode.signature for it in FAULTS for mode in it.modes))))


class Change(NamedTuple):
    subject: Subject
    fault: Fault
    mode: Mode

    @property
    def is_loss(self) -> bool:
        """Whether it gives less and draws less, as an effector in the air does."""
        return self.mode.share >= 0 and self.mode.current <= 1 and not self.mode.crossed


def possible_changes(vehicle: Vehicle) -> list[Change]:
    found = []
    for fault in FAULTS:
        kinds = (kind for kind in vehicle.effectors if isinstance(kind, fault.effector))
        own = tuple(vehicle.commands.index(name) for kind in kinds for name in kind.channels)
        subjects = fault.subjects(vehicle, own) if own else []
        found += [Change(subject, fault, mode) for subject in subjects for mode in fault.modes]
    return found


class Hypotheses:
    """One for each possible change, between `PRESENT` and `INERT`. An adopted change's is its end."""

    def __init__(self, possible: list[Change], adopted: list[Change], vehicle: Vehicle) -> None:
        changes = [Change(it.subject, SOUND, SOUND.modes[0]) if it in adopted else it for it in possible]
        self._changes, self._failed = changes, [it.subject for it in adopted if it.fault.label]
        changed = [
            [*(it for it in adopted if it.subject != change.subject or change.mode.gain_sd), change]
            for change in changes
        ]
        self.conditions = [adopted, *changed, []]
        self._lay_out_effects(vehicle)
        self._lay_out_transitions(vehicle.caution)
        self.is_slight = self._each(lambda it: it.mode.gradual, False)
        self.is_loss = self._each(
            lambda it: it.is_loss and it.fault is not SOUND and not it.mode.gain_sd, False
        )
        self.gain_variances = self._each(lambda it: it.mode.gain_sd**2, 0.0)
        # Whether the current should show it. A failed effector upsets the motion, so a second loss also needs
        # the current's word.
        self.moves_current = np.abs(self.shares[1] - self.shares[1, PRESENT]).max(axis=1) > 0.1
        self.moves_current |= self._each(lambda it: not (it.mode.obeys or it.mode.crossed), False)
        self.moves_current |= self.comes_and_goes
        if self._failed:
            self.moves_current |= self._each(lambda it: self._is_news(it) and 0 <= it.mode.share < 1, False)
        # [hypothesis, rival]: those that the current would not show, filled up with `PRESENT`.
        unmetered = self.rivals & ~self.moves_current
        places = np.sort(unmetered * np.arange(len(unmetered)))
        self.unmetered_rivals = places[:, -max(unmetered.sum(axis=1).max(), 1) :]

    def _each(self, value: Callable[[Change], float], otherwise: float) -> np.ndarray:
        return np.array([otherwise, *map(value, self._changes), otherwise])

    def _is_news(self, change: Change) -> bool:
        return bool(change.fault.label) and change.subject not in self._failed

    def _lay_out_effects(self, vehicle: Vehicle) -> None:
        size, count, effects = len(self.conditions), len(vehicle.commands), vehicle.effects
        # [hypothesis, effector]: its output's place among those of every signature and effector; its shares
        # of thrust and current; those as published; and 1 if it is changed.
        self.outputs = np.tile(np.arange(count), (size, 1))
        self.shares, self.published = np.ones((2, 2, size, count))
        self.changed = np.zeros((size, count))
        self.shares[:, INERT] = 0.0
        for index, condition in enumerate(self.conditions):
            for subject, _, mode in condition:
                self.shares[:, index, subject] *= [[mode.thrust], [mode.current]]
                self.published[:, index, subject] *= [[mode.share], [mode.current]]
                if mode.crossed or mode.signature is not as_commanded:
                    obeyed = subject[::-1] if mode.crossed else subject
                    self.outputs[index, subject] = np.add(obeyed, count * SIGNATURES.index(mode.signature))
        for index, change in enumerate(self._changes, 1):
            self.changed[index, change.subject] = 1.0
        is_current = vehicle.among(("current",))
        weights = self.shares[is_current.astype(int)] * effects[:, None]
        chosen = np.eye(len(SIGNATURES) * count)[self.outputs]
        # [axis, signature and effector, hypothesis], to multiply the efforts by.
        self.weights = np.ascontiguousarray((weights.swapaxes(0, 1) @ chosen).transpose(1, 2, 0))
        is_main = np.abs(effects) > np.abs(effects).max(axis=1, keepdims=True) / 2
        # [hypothesis, axis]: whether its change is to one of that axis's main effectors.
        self.acts_on = (self.changed @ is_main.T > 0) & ~is_current

    def _lay_out_transitions(self, caution: float) -> None:
        subjects = self.changed @ 2.0 ** np.arange(self.changed.shape[1])
        self.rivals = subjects[:, None] == subjects
        self.rivals[INERT] = self.rivals[:, INERT] = False
        priors = np.log(self._each(lambda it: it.mode.prior, 1.0))
        wary = priors - caution * self._each(self._is_news, False)
        onsets = self._each(lambda it: REVISION if it.subject in self._failed else it.fault.onsets.dive, 0.0)
        self.at_launch = wary + self._each(lambda it: it.fault.onsets.launch, NEVER)
        self.at_launch[PRESENT] = 0.0
        # The chance in a step that a mode gives way to another of its fault.
        ending = STEP_S / self._each(lambda it: it.mode.lasts_s, np.inf)
        self.comes_and_goes = ending > 0
        switches = self.rivals & np.outer(self.comes_and_goes, self.comes_and_goes)
        # The log odds of each transition, [to, from]; and the same while the current is not known.
        self.entries: Array = np.where(self.rivals, priors[:, None] + REVISION, NEVER)
        self.entries[switches] = np.log(np.broadcast_to(ending, switches.shape)[switches])
        self.spreads = self._each(lambda it: it.mode.spread, 0.0)
        self.entries[self.rivals & np.outer(self.spreads > 0, self.spreads > 0)] = WANDER
        self.entries[:, PRESENT], self.entries[PRESENT] = wary + onsets, -MAX_LEAD
        self.entries[INERT] = -np.inf
        np.fill_diagonal(self.entries, np.log1p(-ending))
        needs_current = self._each(lambda it: it.fault.needs_current, False)
        self.unmetered_entries = np.where(needs_current[:, None], NEVER, self.entries)
        self.unmetered_entries[needs_current, PRESENT] = NEVER / 2
        # Whether each transition marks a jump, and is no second thought about what has been so all along.
        self.is_sudden = switches | np.eye(len(priors), dtype=bool)
        jumps = self._each(
            lambda it: it.fault is SOUND or not (it.mode.gradual or it.subject in self._failed), True
        )
        self.is_sudden[:, PRESENT], self.is_sudden[PRESENT] = jumps, True
        # Only its jump tells such a mode from a dead effector.
        self.is_sudden[self.spreads > 0] = True
