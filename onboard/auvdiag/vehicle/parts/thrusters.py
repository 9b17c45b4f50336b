"""Each thruster, and `propulsion` for all of them together, from the tracker's belief."""

import math
from typing import ClassVar

import numpy as np
from msgspec import field

from auvdiag.messages import Alarm
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.faults.fault import Label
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

TOGETHER = "propulsion"
# When the fault is surely on one of two thrusters, and this long has not told which, both are named.
EITHER, EITHER_S = 0.99, 20.0
# A thruster is too idle to judge once it has been asked for less than this share of full thrust for this
# long.
IDLE_LOAD, IDLE_S = 0.03, 15.0
# Of a peak of current, this share is remembered a block later.
PEAK_FADES = 0.95
# No share is known better than this, since the curves are not.
LEAST_SD = 0.03
# A smaller share of current is within the error of none at all.
AS_NONE = 0.2
# An explanation less likely than this is not worked through.
NEGLIGIBLE = 1e-4


class Thrust(Part):
    LABELS: ClassVar[tuple[Label, ...]] = tuple(
        fault.label for fault in FAULTS if fault.label and fault.effector is Thrusters
    )

    # When each was last in use, and the greatest current that it should lately have drawn.
    used_s: dict[str, float] = field(default_factory=dict)
    peak_amps: dict[str, float] = field(default_factory=dict)
    either_s: float = 0.0

    def names(self, setting: Setting) -> list[str]:
        return [*setting.effectors, TOGETHER]

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        names, belief, has_current = list(setting.effectors), block.belief, block.amps is not None
        faults: dict[str, dict[str, float]] = {name: {} for name in (*names, TOGETHER)}
        ages_s: dict[str, float] = {}
        for index in sorted(np.flatnonzero(belief.probabilities > NEGLIGIBLE), key=belief.probabilities.item):
            for subject, fault, _ in belief.hypotheses.conditions[index]:
                for name in [fault.part] if fault.part else (names[each] for each in subject):
                    if fault.label:
                        own, label = faults[name], fault.label.name
                        own[label] = own.get(label, 0.0) + belief.probabilities.item(index)
                        ages_s[name] = belief.ages_s.item(index) * belief.hypotheses.changed.item(
                            index, subject[0]
                        )
        (shares, drawn), sds = belief.shares.tolist(), np.sqrt(belief.variances[0] + LEAST_SD**2).tolist()
        loads, amps = (
            np.abs(block.commanded[HISTORY:]).max(axis=0),
            [] if block.amps is None else block.amps.tolist(),
        )
        self.peak_amps |= {
            name: max(now, PEAK_FADES * self.peak_amps.get(name, 0.0))
            for name, now in zip(names, amps, strict=False)
        }
        self.used_s |= {
            name: block.time_s for name, load in zip(names, loads, strict=True) if load > IDLE_LOAD
        }
        # Without power, nothing shows whether a thruster is sound.
        unpowered = faults[TOGETHER].get("no_power", 0.0) > SET_APART
        found = {}
        for name, share, sd, current in zip(names, shares, sds, drawn, strict=True):
            verdict = Verdict(
                faults[name], share, sd, current if has_current else None, ages_s.get(name, 0.0)
            )
            in_use = block.time_s < self.used_s.get(name, -math.inf) + IDLE_S
            if (in_use and not unpowered) or verdict.chance > SUSPECT:
                found[name] = verdict
        if found or faults[TOGETHER]:
            share, sd, current = np.median([shares, sds, drawn], axis=1).tolist()
            age_s = ages_s.get(TOGETHER, 0.0)
            together = Verdict(faults[TOGETHER], share, sd, current if has_current else None, age_s)
            found[TOGETHER] = self._either(found) or together
        return found

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        if verdict.suspects:
            said = f"it is {' or '.join(verdict.suspects)}, which the manoeuvres so far do not tell apart"
            return Account(said, tuple(setting.effectors[each] for each in verdict.suspects))
        if name == TOGETHER:
            measured_a, expected_a = block.current or (0.0, 0.0)
            said = f"no thruster draws current: {expected_a - measured_a:.1f} A less flows than expected"
            return Account(said, ("current",), {"current": measured_a}, {"current": expected_a})
        share, amps = verdict.estimate or 0.0, self.peak_amps.get(name, 0.0)
        if label == "reversed":
            said = f"it pushes the wrong way, with about {percent(-share)} of its thrust"
        else:
            said = f"it gives about {percent(share)} of its thrust"
        measured, expected = {"thrust_share": share}, {"thrust_share": 1.0}
        if verdict.current_share is not None:
            drawn = max(verdict.current_share, 0.0)
            draws = "no current" if drawn < AS_NONE else f"about {percent(drawn)} of its current"
            said += f", and draws {draws} (expected {amps:.2g} A)"
            measured["current"], expected["current"] = drawn * amps, amps
        return Account(said, (setting.effectors[name],), measured, expected)

    def reset(self, alarm: Alarm, setting: Setting) -> None:
        subject = _subject(alarm, setting)
        for each in (subject, *((index,) for index in subject if alarm.channels != ("current",))):
            setting.tracker.assume(each, None)

    def resume(self, alarm: Alarm, setting: Setting) -> None:
        share = (alarm.measured or {}).get("thrust_share", 0.0)
        setting.tracker.assume(_subject(alarm, setting), alarm.label, share)

    def _either(self, found: dict[str, Verdict]) -> Verdict | None:
        """Two thrusters of which one has surely failed, once waiting has not told which."""
        pair = sorted(
            (name for name in found if found[name].chance < SET_APART), key=lambda it: found[it].chance
        )[-2:]
        total = sum(found[name].chance for name in pair)
        self.either_s = self.either_s + BLOCK_S if total >= EITHER else 0.0
        if self.either_s < EITHER_S:
            return None
        first, second = (found[name].probabilities for name in pair)
        both = {
            label: (first.get(label, 0.0) + second.get(label, 0.0)) / max(total, 1.0)
            for label in first | second
        }
        return Verdict(both, suspects=tuple(sorted(pair)))


def _subject(alarm: Alarm, setting: Setting) -> tuple[int, ...]:
    """The thrusters that an alarm names, or else all."""
    commands = setting.vehicle.commands
    return tuple(commands.index(name) for name in commands if name in alarm.channels) or tuple(
        range(len(commands))
    )
