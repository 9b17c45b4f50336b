"""From the held-out diving: the evidence that a fault needs, whether the model passes, and what to do."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from auvdiag.channels import ACCELERATIONS, RATES
from auvdiag.learn.injection import IN_USE_US
from auvdiag.learn.parts import Learnt
from auvdiag.learn.parts.stretches import Piece
from auvdiag.learn.selftest.folds import CrossValidation
from auvdiag.learn.selftest.hearing import ALARM_ODDS, SURE_ODDS, Blame
from auvdiag.learn.selftest.injected import inject
from auvdiag.models.self_test import Catch, SelfTest
from auvdiag.vehicle.effectors import Thrusters

# The keenest that a model gets; and the most caution, beyond which it would name nothing.
LEAST_CAUTION, MAX_CAUTION = -2.0, 20.0
# Log odds pass x about e^-x of the time, so their peak grows with the logarithm of the time watched. The
# margin carries it on to this long.
QUIET_S = 10 * 3600.0
# Another day differs more than the minutes of one dive do. This much margin is divided by the dives left out.
OTHER_DAY = 2.0
# A lower peak earns no more. With less than a minute judged, one of zero is assumed.
CALM_ODDS, LEAST_S = -5.5, 60.0
# What is advised: this many dives, this much diving, and commands and motion at about this rate.
AMPLE_DIVES, AMPLE_S, AMPLE_HZ = 3, 600.0, 10.0


class Calibration(NamedTuple):
    caution: float
    # The diving that was judged.
    seconds: float
    dives: int
    # The highest log odds in it, and what they were of.
    peak: float
    worst: str | None


def calibrate(validation: CrossValidation) -> Calibration:
    folds = validation.folds
    judged = [(fold, each) for fold in folds for each in fold.hearings if each.judged_s]
    seconds, dives, apart = 0.0, 0, 0
    for dive in validation.dives:
        own = [(fold, each) for fold, each in judged if each.piece.recording in dive]
        name = validation.logs[dive[0]].name
        seconds += sum(it.judged_s for _, it in own if validation.logs[it.piece.recording].name == name)
        dives, apart = dives + bool(own), apart + any(fold.is_whole for fold, _ in own)
    peak, worst = _peak(validation)
    return Calibration(caution_for(peak, seconds, apart), seconds, dives, peak, worst)


def conclude(validation: CrossValidation, calibration: Calibration) -> SelfTest:
    learnt = validation.survey.parts.whole
    assert isinstance(learnt, Learnt)
    caution, seconds, dives, peak, worst = calibration
    catches = inject(validation, caution)
    failures = list(_failures(learnt, catches, seconds))
    advice = list(_advice(validation, learnt, catches, seconds))
    if worst and peak > ALARM_ODDS:
        if peak > ALARM_ODDS + MAX_CAUTION:
            failures.insert(0, f"it blames {worst}, however cautious it is made")
        advice.append(
            f"it is slower for having suspected {worst}; if the vehicle was snagged or faulty there, "
            "mark that time `ignore` in labels.csv"
        )
    return SelfTest(
        passed=not failures,
        dives=dives,
        seconds=round(seconds),
        catches=tuple(catches),
        failures=tuple(failures),
        advice=tuple(advice),
    )


def caution_for(peak: float, seconds: float, dives: int) -> float:
    """From the peak log odds at no caution in so much held-out diving, and the dives left out whole."""
    margin = math.log(max(QUIET_S / max(seconds, LEAST_S), 1.0)) + OTHER_DAY / max(dives, 1)
    wanted = max(peak - ALARM_ODDS, CALM_ODDS if seconds >= LEAST_S else -ALARM_ODDS) + margin
    return round(min(max(wanted, LEAST_CAUTION), MAX_CAUTION), 1)


def thrusters(parts: Iterable[str], last: str = "and") -> str:
    """As "thrusters 1, 2 and 5". Any other part keeps its name."""
    *others, final = names = list(parts)
    if not final.startswith("thruster"):
        return ", ".join(names)
    numbers = ", ".join(it.removeprefix("thruster") for it in others) + f" {last} " * bool(others)
    return f"thruster{'s' * (bool(others) and last == 'and')} {numbers}{final.removeprefix('thruster')}"


def moment(validation: CrossValidation, piece: Piece, blame: Blame) -> str:
    return f"{max(blame.at - validation.logs[piece.recording].start_at, 0):.0f} s"


def _peak(validation: CrossValidation) -> tuple[float, str | None]:
    """The highest log odds, and what they were of. Those off the scale are measured with more caution."""
    highest, worst = -SURE_ODDS, None
    for fold in validation.folds:
        for hearing in fold.hearings:
            caution, peak = 0.0, hearing.peak
            while peak:
                if peak.suspicion.log_odds + caution > highest:
                    log = validation.logs[hearing.piece.recording]
                    highest = peak.suspicion.log_odds + caution
                    worst = (
                        f"{thrusters([peak.part])} at {moment(validation, hearing.piece, peak)} of {log.name}"
                    )
                if peak.suspicion.log_odds < SURE_ODDS or caution >= MAX_CAUTION:
                    break
                caution += MAX_CAUTION / 2
                peak = validation.hear(replace(fold.vehicle, caution=caution), hearing.piece).peak
            if highest > ALARM_ODDS + MAX_CAUTION:
                return highest, worst
    return highest, worst


def _failures(learnt: Learnt, catches: Sequence[Catch], seconds: float) -> Iterator[str]:
    reversals = [each for each in catches if each.label == "reversed"]
    named, injected = sum(len(each.delays_s) for each in reversals), sum(each.injected for each in reversals)
    if not seconds:
        yield "there is too little diving to hold any out"
    elif not injected:
        yield "no thruster is driven hard or long enough to test"
    elif 2 * named <= injected:
        yield f"it names only {named} of {injected} injected reversals"
    if learnt.dark:
        yield f"next to no current flows in {thrusters(map(Thrusters.part, learnt.dark))}, which may be dead"


def _advice(
    validation: CrossValidation, learnt: Learnt, catches: Sequence[Catch], seconds: float
) -> Iterator[str]:
    if len(validation.dives) < AMPLE_DIVES or seconds < AMPLE_S:
        yield f"give it {AMPLE_S / 60:.0f} min of diving or more, in {AMPLE_DIVES} dives on different days"
    caught = {it.part for it in catches if it.label == "reversed" and 2 * len(it.delays_s) > it.injected}
    if seconds and (rest := [it for it in learnt.vehicle.part_names({}) if it not in caught]):
        yield (
            f"work {thrusters(rest)} harder: in open water, fly ahead and astern, sideways, up and down, "
            f"and turn, in bursts of a few seconds, {2 * IN_USE_US:.0f} µs or more from stopped"
        )
    groups = {"thrust commands": learnt.vehicle.commands, "turn rates": RATES, "accelerations": ACCELERATIONS}
    slow = []
    for what, channels in (groups | {"current": ("current",)}).items():
        rates_hz = [hz for log in validation.survey.summaries if (hz := log.rates_hz.get(channels[0]))]
        if rates_hz and median(rates_hz) < AMPLE_HZ / 2:
            slow.append(f"{what} (now {median(rates_hz):.0f} Hz)")
    if slow:
        yield f"ask for {AMPLE_HZ:.0f} Hz of {', '.join(slow)}; over MAVLink, set request_rates = true"
