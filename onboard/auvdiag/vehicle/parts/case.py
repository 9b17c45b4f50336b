"""What is known against a suspected effector: which label it goes by, and whether that is borne out."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from auvdiag.vehicle.faults.fault import Mode, Subject
from auvdiag.vehicle.parts.part import BLOCK_S, SET_APART, Block, Verdict
from auvdiag.vehicle.steps import HISTORY
from auvdiag.vehicle.tracker import IN_USE

# A fault's shares lie within this of its mode's, so that its label and its figures agree.
NEAR = 0.12
# The motion and the current are each a witness once they have given this much log likelihood.
WITNESS = 3.0
# A part goes by the label that has fitted it best over about this long. A moment may look like any other.
LABEL_S = 20.0
# Another manoeuvre comes this long after the last, with commands that differ by this share of full thrust.
MANOEUVRE_S, MANOEUVRE = 5.0, 0.2
# The probability of a fault that comes and goes, while it is away.
BETWEEN_SPELLS = 0.99


class Charge(NamedTuple):
    """The likeliest hypothesis that a part has failed, and the likeliest mode of each label."""

    hypothesis: int
    subject: Subject
    modes: dict[str, Mode]


class Showing(Struct):
    """How a part has lately shown one fault: in how many blocks, and with the shares of which mode."""

    weight: float
    share: float
    current: float
    comes_and_goes: bool


class Case(Struct):
    subject: Subject = ()
    # When it was first believed, and the commands then.
    since_s: float = 0.0
    commanded: list[float] = field(default_factory=list)
    is_corroborated: bool = False
    showings: dict[str, Showing] = field(default_factory=dict)

    def judge(self, verdict: Verdict, charge: Charge | None, block: Block, is_held: bool) -> Verdict:
        """The verdict on this block alone, in the light of those before."""
        for each in self.showings.values():
            each.weight *= 1 - BLOCK_S / LABEL_S
        if charge is None or verdict.chance < SET_APART:
            return self._in_doubt(verdict, charge, block)
        if charge.subject != self.subject:
            self._open(charge.subject, block)
        for label, mode in charge.modes.items():
            weight = verdict.probabilities[label] + (
                self.showings[label].weight if label in self.showings else 0
            )
            self.showings[label] = Showing(weight, mode.share, mode.current, math.isfinite(mode.lasts_s))
        belief, (label, showing) = block.belief, self._likeliest()
        is_new = bool(belief.hypotheses.changed[charge.hypothesis, self.subject[0]])
        has_witnesses = is_new and bool(belief.witnesses[charge.hypothesis].min() > WITNESS)
        self.is_corroborated |= has_witnesses or (not is_held and self._is_another_manoeuvre(block))
        current = verdict.current_share
        return verdict._replace(
            probabilities={label: verdict.chance},
            estimate=_near(verdict.estimate or 0.0, showing.share),
            current_share=None if current is None else max(_near(current, showing.current), 0.0),
            age_s=belief.ages_s.item(charge.hypothesis) * is_new,
            is_corroborated=self.is_corroborated,
        )

    def _in_doubt(self, verdict: Verdict, charge: Charge | None, block: Block) -> Verdict:
        """A fault that comes and goes has not ended until it has stayed away for about a minute."""
        label, showing = self._likeliest() if self.showings else ("", None)
        if showing and showing.comes_and_goes and showing.weight > 1:
            return verdict._replace(
                probabilities={label: BETWEEN_SPELLS}, is_corroborated=self.is_corroborated
            )
        self._open(charge.subject if charge else (), block)
        return verdict._replace(is_corroborated=False)

    def _open(self, subject: Subject, block: Block) -> None:
        self.subject, self.since_s, self.is_corroborated = subject, block.time_s, False
        self.commanded = block.commanded[HISTORY:].mean(axis=0).tolist()

    def _likeliest(self) -> tuple[str, Showing]:
        return max(self.showings.items(), key=lambda it: it[1].weight)

    def _is_another_manoeuvre(self, block: Block) -> bool:
        commanded = block.commanded[HISTORY:].mean(axis=0)
        is_tried = bool(np.abs(commanded[list(self.subject)]).max() > IN_USE)
        is_later = block.time_s > self.since_s + MANOEUVRE_S
        return is_tried and is_later and math.dist(commanded, self.commanded) > MANOEUVRE


def _near(share: float, centre: float) -> float:
    reach = NEAR * max(1.0, 2 * abs(centre))
    return min(max(share, centre - reach), centre + (NEAR if 0 <= centre < 1 else reach))
