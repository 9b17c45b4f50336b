"""Lays the faults out as the bank's hypotheses. Each is the vehicle's present condition with one change."""

from typing import NamedTuple

import numpy as np

from auvdiag.estimation.bank import NEVER
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.faults.fault import SOUND, Fault, Mode, Subject, as_commanded
from auvdiag.vehicle.parameters import Vehicle

# The log odds in a step that what has already happened to a subject turns out otherwise, or ends.
REVISION = -6.0
# A change must gain this much log likelihood in each step, which a slight misfit of the model does not.
DRIFT = 0.015
# No change leads the present condition by more than this, so that its end is soon seen.
MAX_LEAD = 40.0
# The first hypothesis is that nothing has changed, and the last, which never wins, that no effector acts.
PRESENT, INERT = 0, -1
SIGNATURES = tuple(dict.fromkeys((as_commanded, *(mode.signature for it in FAULTS for mode in it.modes))))


class Change(NamedTuple):
    subject: Subject
    fault: Fault
    mode: Mode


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
        count = len(vehicle.commands)
        self.changes = [Change(it.subject, SOUND, SOUND.modes[0]) if it in adopted else it for it in possible]
        others = ([it for it in adopted if it.subject != change.subject] for change in self.changes)
        self.conditions = [adopted, *([*rest, it] for rest, it in zip(others, self.changes, strict=True)), []]
        size = len(self.conditions)
        # [hypothesis, effector]: its signature, its shares of thrust and current, and those as published.
        self.signatures = np.zeros((size, count), int)
        self.shares, self.published = np.ones((2, 2, size, count))
        self.shares[:, INERT] = 0.0
        for index, condition in enumerate(self.conditions):
            for subject, _, mode in condition:
                self.shares[:, index, subject] *= [[mode.thrust], [mode.current]]
                self.published[:, index, subject] *= [[mode.thrust * mode.obeys], [mode.current]]
                if mode.signature is not as_commanded:
                    self.signatures[index, subject] = SIGNATURES.index(mode.signature)
        # [hypothesis, effector]: 1 for those that it changes.
        self.changed = np.zeros((size, count))
        for index, change in enumerate(self.changes, 1):
            self.changed[index, change.subject] = 1.0
        self.rivals = (self.changed[:, None] == self.changed).all(axis=-1)
        self.rivals[INERT] = self.rivals[:, INERT] = False

        failed = [it.subject for it in adopted if it.fault.label]
        priors = np.log([it.mode.prior for it in self.changes])
        onsets = [REVISION if it.subject in failed else it.fault.onsets.dive for it in self.changes]
        is_news = np.array([bool(it.fault.label) and it.subject not in failed for it in self.changes])
        cautious = priors - vehicle.caution * is_news
        self.at_launch = np.r_[0.0, cautious + [it.fault.onsets.launch for it in self.changes], NEVER]
        # [to, from]
        self.entries = np.where(self.rivals, np.r_[0.0, priors + REVISION, NEVER][:, None], NEVER)
        self.entries[1:INERT, PRESENT], self.entries[PRESENT, 1:INERT] = cautious + onsets, -MAX_LEAD
        self.entries[INERT] = -np.inf
        np.fill_diagonal(self.entries, np.r_[0.0, np.full(size - 2, -DRIFT), 0.0])
        # Whether a path that comes to it from the present condition marks a jump, and is no second thought.
        is_sudden = (
            it.fault is SOUND or not (it.mode.gradual or it.subject in failed) for it in self.changes
        )
        self.is_sudden = np.array([True, *is_sudden, True])
        self.needs_current = np.array([False, *(it.fault.needs_current for it in self.changes), False])
