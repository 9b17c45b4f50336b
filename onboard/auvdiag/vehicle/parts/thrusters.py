"""Each thruster, and `propulsion` for several together, from the tracker's belief."""

import math
from typing import ClassVar

import numpy as np
from msgspec import field

from auvdiag.messages import Alarm
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.faults.fault import Label, Subject
from auvdiag.vehicle.parts.case import NEAR, Case, Charge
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
from auvdiag.vehicle.tracker import IN_USE, Belief

TOGETHER = "propulsion"
# When the fault is surely on one of two thrusters, and this long has not told which, both are named.
EITHER, EITHER_S = 0.99, 15.0
# A thruster is too idle to judge once it has not been in use for this long.
IDLE_S = 15.0
# Of a peak of current, this share is remembered a block later.
PEAK_FADES = 0.95
# No share is known better than this, since the curves are not.
LEAST_SD = 0.03
# A thruster is not called sound below this share.
LEAST_SOUND = 0.7
# An explanation less likely than this is not worked through.
NEGLIGIBLE = 1e-4


class Thrust(Part):
    LABELS: ClassVar[tuple[Label, ...]] = tuple(
        dict.fromkeys(fault.label for fault in FAULTS if fault.label and fault.effector is Thrusters)
    )

    # When each was last in use, and the greatest current that it should lately have drawn.
    used_s: dict[str, float] = field(default_factory=dict)
    peak_amps: dict[str, float] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)
    either_s: float = 0.0

    def names(self, setting: Setting) -> list[str]:
        return [*setting.effectors, TOGETHER]

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        names, belief, is_held = list(setting.effectors), block.belief, setting.tracker.is_held
        faults, charges = _charges(belief, names)
        loads = np.abs(block.commanded[HISTORY:]).max(axis=0).tolist()
        self.used_s |= {name: block.time_s for name, load in zip(names, loads, strict=True) if load > IN_USE}
        for name, amps in zip(names, [] if block.amps is None else block.amps.tolist(), strict=False):
            self.peak_amps[name] = max(amps, PEAK_FADES * self.peak_amps.get(name, 0.0))

        figures = np.array([belief.shares[0], np.sqrt(belief.variances[0] + LEAST_SD**2), belief.shares[1]]).T
        common = np.median(
            figures[list(charges[TOGETHER].subject)] if TOGETHER in charges else figures, axis=0
        )
        found = {}
        for name, (share, sd, current) in zip(faults, [*figures.tolist(), common.tolist()], strict=True):
            verdict = Verdict(faults[name], share, sd, None if block.amps is None else current)
            if verdict.chance > SUSPECT or name in self.cases:
                verdict = self.cases.setdefault(name, Case()).judge(
                    verdict, charges.get(name), block, is_held
                )
            if verdict.chance > SUSPECT:
                found[name] = verdict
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
        self.cases.pop(alarm.part or "", None)
        for each in (subject, *((index,) for index in subject if alarm.suspects)):
            setting.tracker.assume(each, None)

    def resume(self, alarm: Alarm, setting: Setting) -> None:
        share = (alarm.measured or {}).get("thrust_share", 0.0)
        setting.tracker.assume(_subject(alarm, setting), alarm.label, share)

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


def _charges(belief: Belief, names: list[str]) -> tuple[dict[str, dict[str, float]], dict[str, Charge]]:
    """By part: the probability of each label, and the likeliest hypotheses behind them."""
    faults: dict[str, dict[str, float]] = {name: {} for name in (*names, TOGETHER)}
    charges: dict[str, Charge] = {}
    likely = ((it, index) for index, it in enumerate(belief.probabilities.tolist()) if it > NEGLIGIBLE)
    for chance, index in sorted(likely, reverse=True):
        for subject, fault, mode in belief.hypotheses.conditions[index]:
            if fault.label:
                for name in [fault.part] if fault.part else (names[it] for it in subject):
                    faults[name][fault.label.name] = faults[name].get(fault.label.name, 0.0) + chance
                    charges.setdefault(name, Charge(index, subject, {})).modes.setdefault(
                        fault.label.name, mode
                    )
    return faults, charges


def _subject(alarm: Alarm, setting: Setting) -> Subject:
    """The thrusters that an alarm names, or else all."""
    commands = setting.vehicle.commands
    return tuple(index for index, name in enumerate(commands) if name in alarm.channels) or tuple(
        range(len(commands))
    )
