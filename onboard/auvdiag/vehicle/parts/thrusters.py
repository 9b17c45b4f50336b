"""Each thruster, and `propulsion` for several together, from the tracker's belief."""

import math
from typing import ClassVar

import numpy as np
from msgspec import Struct, field

from auvdiag.messages import Alarm
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.faults.fault import Label, Mode, Subject
from auvdiag.vehicle.hypotheses import Change
from auvdiag.vehicle.parts.part import (
    BLOCK_S,
    SET_APART,
    SUSPECT,
    Account,
    Block,
    Part,
    Setting,
    Verdict,
    percent,
)
from auvdiag.vehicle.steps import HISTORY
from auvdiag.vehicle.tracker import IN_USE

TOGETHER = "propulsion"
# When the fault is surely on one of two thrusters, and this long has not told which, both are named.
EITHER, EITHER_S = 0.99, 15.0
# A thruster is too idle to judge once it has not been in use for this long.
IDLE_S = 15.0
# Of a peak of current, this share is remembered a block later.
PEAK_FADES = 0.95
# No share is known better than this, since the curves are not.
LEAST_SD = 0.03
# A fault's shares lie within this of its mode's, so that its label and its figures agree. So a thruster is
# not called sound below the second.
NEAR, LEAST_SOUND = 0.12, 0.7
# An explanation less likely than this is not worked through.
NEGLIGIBLE = 1e-4
# The motion and the current are each a witness once they have given this much log likelihood.
WITNESS = 3.0
# A part goes by the label that has fitted it best over about this long. A moment may look like any other.
LABEL_S = 20.0
# Another manoeuvre comes this long after the last, with commands that differ by this share of full thrust.
MANOEUVRE_S, MANOEUVRE = 5.0, 0.2


class Case(Struct):
    """What is known against a part that is believed to have failed."""

    subject: Subject
    # When it was first believed, and the commands then.
    since_s: float
    commanded: list[float]
    is_corroborated: bool = False


class Showing(Struct):
    """How a part has lately shown one fault: its weight, and the shares of thrust and current of its mode."""

    weight: float
    share: float
    current: float


class Thrust(Part):
    LABELS: ClassVar[tuple[Label, ...]] = tuple(
        dict.fromkeys(fault.label for fault in FAULTS if fault.label and fault.effector is Thrusters)
    )

    # When each was last in use, and the greatest current that it should lately have drawn.
    used_s: dict[str, float] = field(default_factory=dict)
    peak_amps: dict[str, float] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)
    either_s: float = 0.0
    # By part and label.
    showings: dict[str, dict[str, Showing]] = field(default_factory=dict)

    def names(self, setting: Setting) -> list[str]:
        return [*setting.effectors, TOGETHER]

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        names, belief, is_held = list(setting.effectors), block.belief, setting.tracker.is_held
        faults: dict[str, dict[str, float]] = {name: {} for name in (*names, TOGETHER)}
        likeliest: dict[str, tuple[int, Change]] = {}
        modes: dict[tuple[str, str], Mode] = {}
        chances = belief.probabilities.tolist()
        for chance, index in sorted((it, index) for index, it in enumerate(chances) if it > NEGLIGIBLE):
            for change in belief.hypotheses.conditions[index]:
                if label := change.fault.label:
                    whole = change.fault.part
                    for name in [whole] if whole else (names[it] for it in change.subject):
                        faults[name][label.name] = faults[name].get(label.name, 0.0) + chance
                        likeliest[name], modes[name, label.name] = (index, change), change.mode
        self._remember(faults, modes)
        loads = np.abs(block.commanded[HISTORY:]).max(axis=0).tolist()
        self.used_s |= {name: block.time_s for name, load in zip(names, loads, strict=True) if load > IN_USE}
        for name, amps in zip(names, [] if block.amps is None else block.amps.tolist(), strict=False):
            self.peak_amps[name] = max(amps, PEAK_FADES * self.peak_amps.get(name, 0.0))

        figures = np.array([belief.shares[0], np.sqrt(belief.variances[0] + LEAST_SD**2), belief.shares[1]]).T
        common = np.median(
            figures[list(likeliest[TOGETHER][1].subject)] if TOGETHER in likeliest else figures, axis=0
        )
        found = {}
        for name, (share, sd, current) in zip(faults, [*figures.tolist(), common.tolist()], strict=True):
            verdict = Verdict(faults[name], share, sd, None if block.amps is None else current)
            if verdict.chance > SUSPECT:
                found[name] = self._suspect(name, verdict, *likeliest[name], block, is_held)
                continue
            self.cases.pop(name, None)
            in_use = (
                bool(found) if name == TOGETHER else block.time_s < self.used_s.get(name, -math.inf) + IDLE_S
            )
            # Nothing shows that a thruster is sound while the vehicle is held, or all of them fail together.
            if in_use and not is_held and (share > LEAST_SOUND or name == TOGETHER):
                found[name] = verdict
        if either := self._either(found):
            found[TOGETHER] = either
        return found

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        if verdict.suspects:
            said = f"it is {' or '.join(verdict.suspects)}, which the manoeuvres so far do not tell apart"
            return Account(said, tuple(setting.effectors[each] for each in verdict.suspects))
        names, share = list(setting.effectors), verdict.estimate or 0.0
        involved = [names[index] for index in self.cases[name].subject]
        words = next(each.words for each in self.LABELS if each.name == label)
        said = words.format(
            share=percent(abs(share)), others=" and ".join(it for it in involved if it != name)
        )
        if name == TOGETHER and len(involved) < len(names):
            said = f"each of {', '.join(involved)}{said.removeprefix('it')}"
        elif name == TOGETHER:
            said = f"every thruster{said.removeprefix('it')}"
        measured, expected = {"thrust_share": share}, {"thrust_share": 1.0}
        if verdict.current_share is not None:
            amps = sum(self.peak_amps.get(it, 0.0) for it in (involved if name == TOGETHER else [name]))
            measured["current"], expected["current"] = verdict.current_share * amps, amps
            if "{share}" in words:
                draws = (
                    f"about {percent(verdict.current_share)} of its" if verdict.current_share > NEAR else "no"
                )
                said += f", and draws {draws} current (expected {amps:.2g} A)"
        channels = [setting.effectors[it] for it in sorted(involved, key=lambda it: it != name)]
        return Account(said, tuple(channels), measured, expected)

    def reset(self, alarm: Alarm, setting: Setting) -> None:
        subject = _subject(alarm, setting)
        self.showings.pop(alarm.part or "", None)
        for each in (subject, *((index,) for index in subject if alarm.suspects)):
            setting.tracker.assume(each, None)

    def resume(self, alarm: Alarm, setting: Setting) -> None:
        share = (alarm.measured or {}).get("thrust_share", 0.0)
        setting.tracker.assume(_subject(alarm, setting), alarm.label, share)

    def _suspect(
        self, name: str, verdict: Verdict, index: int, change: Change, block: Block, is_held: bool
    ) -> Verdict:
        """A fault is corroborated by two witnesses, or by outlasting another manoeuvre."""
        belief, commanded = block.belief, block.commanded[HISTORY:].mean(axis=0)
        case = self.cases.get(name)
        if case is None or verdict.chance < SET_APART or case.subject != change.subject:
            case = self.cases[name] = Case(change.subject, block.time_s, commanded.tolist())
        is_tried = np.abs(commanded[list(change.subject)]).max() > IN_USE and not is_held
        is_another = (
            block.time_s > case.since_s + MANOEUVRE_S and math.dist(commanded, case.commanded) > MANOEUVRE
        )
        is_its_own = bool(belief.hypotheses.changed[index, change.subject[0]])
        if (is_tried and is_another) or (is_its_own and belief.witnesses[index].min() > WITNESS):
            case.is_corroborated = True
        verdict = verdict._replace(
            age_s=belief.ages_s.item(index) * is_its_own, is_corroborated=case.is_corroborated
        )
        if verdict.chance < SET_APART:
            return verdict
        share, current, showings = verdict.estimate or 0.0, verdict.current_share, self.showings[name]
        label = max(showings, key=lambda it: showings[it].weight)
        return verdict._replace(
            probabilities={label: verdict.chance},
            estimate=_near(share, showings[label].share),
            current_share=None if current is None else max(_near(current, showings[label].current), 0.0),
        )

    def _remember(self, faults: dict[str, dict[str, float]], modes: dict[tuple[str, str], Mode]) -> None:
        for showings in self.showings.values():
            for each in showings.values():
                each.weight *= 1 - BLOCK_S / LABEL_S
        for (name, label), mode in modes.items():
            if sum(faults[name].values()) >= SET_APART:
                showings, chance = self.showings.setdefault(name, {}), faults[name][label]
                weight = showings[label].weight if label in showings else 0.0
                showings[label] = Showing(weight + chance, mode.share, mode.current)

    def _either(self, found: dict[str, Verdict]) -> Verdict | None:
        """Two thrusters of which one has surely failed, once waiting has not told which."""
        unsure = (name for name in found if found[name].chance < SET_APART and name != TOGETHER)
        pair = sorted(unsure, key=lambda it: -found[it].chance)[:2]
        total = sum(found[name].chance for name in pair)
        # Two that may have been swapped are no rivals: their chances are one and the same.
        is_torn = total >= EITHER and all(len(self.cases[it].subject) == 1 for it in pair if it in self.cases)
        self.either_s = self.either_s + BLOCK_S if is_torn else 0.0
        if self.either_s < EITHER_S:
            return None
        first, second = (found[name].probabilities for name in pair)
        both = {
            label: (first.get(label, 0.0) + second.get(label, 0.0)) / max(total, 1.0)
            for label in first | second
        }
        return Verdict(both, suspects=tuple(pair), is_corroborated=False)


def _near(share: float, centre: float) -> float:
    reach = NEAR * max(1.0, 2 * abs(centre))
    return min(max(share, centre - reach), centre + (NEAR if 0 <= centre < 1 else reach))


def _subject(alarm: Alarm, setting: Setting) -> Subject:
    """The thrusters that an alarm names, or else all."""
    commands = setting.vehicle.commands
    return tuple(index for index, name in enumerate(commands) if name in alarm.channels) or tuple(
        range(len(commands))
    )
