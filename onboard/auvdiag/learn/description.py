"""What a baseline watches, its limits in units, and what it can and cannot name on this vehicle."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from auvdiag.channels import describe
from auvdiag.learn.injection import DEADLINE_S
from auvdiag.learn.selftest.outcome import thrusters
from auvdiag.models.card import Card
from auvdiag.models.self_test import Catch, SelfTest

MOTIONS = {"depth": "dive or climb", "yaw": "turn", "speed": "make way"}
CAUGHT = {
    "reversed": "a reversed thruster",
    "weak_thrust": "a thruster that has lost half its thrust or more",
}
# Thrusters that are named within this are told apart from slower ones.
PROMPT_S = 10.0


def describe_baseline(card: Card) -> Iterator[tuple[str, str]]:
    """Headings and sentences."""
    origin = card.origin
    yield "watches", f"{', '.join(card.channels)} at {card.rate_hz:g} Hz"
    states = [card.context] * (card.context != "any") + ["under water"] * card.submerged_only
    if states:
        yield "judges", f"while the vehicle is {' and '.join(states)}"
    if origin.get("follows_thrust"):
        yield "expects", "the response that the commands call for"
    if card.modes:
        yield "modes", f"{', '.join(card.modes)}; in any other its limits are wider"
    for name, (low, high) in card.healthy.items():
        unit = f" {describe(name).unit}".rstrip()
        within = origin.get("tolerances", {}).get(name)
        closer = f", and within about {within:.2g} of what is expected" if within else ""
        yield "limit", f"{name}: {low:.3g} to {high:.3g}{unit}{closer}"
    yield from origin.get("parts", ())
    for actuator in card.actuators:
        off = f"{actuator.tolerance:.2g} off its command for {actuator.for_s:.0f} s"
        yield "names", f"{actuator.channel}: not_following, when {off}"
    if card.propulsion:
        motions = " or ".join(MOTIONS[motion.channel] for motion in card.propulsion.motions)
        yield (
            "names",
            f"propulsion: stuck, when it should {motions} and lies still for {card.propulsion.for_s:.0f} s",
        )
    elif "tolerances" in origin:
        yield "cannot", "name stuck: no command in the logs foretells a change of depth, heading or speed"
    left_out = origin.get("left_out", {})
    for why in dict.fromkeys(left_out.values()):
        yield "left out", f"{', '.join(name for name in left_out if left_out[name] == why)}: {why}"
    if origin.get("outlier_seconds"):
        yield "left out", f"{origin['outlier_seconds']} s unlike the rest, which may alarm if they recur"
    for log, why in origin.get("unsound", {}).items():
        yield "left out", f"{log}: {why}"
    if card.self_test:
        yield from _self_test(card.self_test)


def _self_test(test: SelfTest) -> Iterator[tuple[str, str]]:
    for label, what in CAUGHT.items():
        if catches := [each for each in test.catches if each.label == label]:
            yield "catches", f"{what}: {_caught(catches)}"
    yield from (("to do", advice) for advice in test.advice)
    dives = "its one dive" if test.dives == 1 else f"{test.dives} dives"
    where = f"{test.seconds / 60:.1f} min of {dives}, each part judged by a model that had not learnt it"
    if test.passed:
        yield "self-test", f"PASSED on {where}: no thruster was blamed, and most reversals were named"
    else:
        rest = "Do not rely on it to name a thruster; its other checks still work"
        yield "self-test", f"FAILED{f' on {where}' * bool(test.seconds)}: {'; '.join(test.failures)}. {rest}"


def _caught(catches: list[Catch]) -> str:
    """Thrusters that fare alike are told of together."""
    alike = defaultdict(list)
    for each in catches:
        delay_s = median(each.delays_s) if 2 * len(each.delays_s) > each.injected else math.inf
        alike[bisect_left((PROMPT_S, DEADLINE_S), delay_s)].append(each)
    said = []
    for _, own in sorted(alike.items()):
        delays_s, injected = [it for each in own for it in each.delays_s], sum(each.injected for each in own)
        count = f"{len(delays_s)} of {injected} injected"
        if 2 * len(delays_s) > injected:
            fate = f"in about {max(median(delays_s), 1):.0f} s"
        else:
            fate = "only at times" if delays_s else "not at all"
        said.append(f"{thrusters(each.part for each in own)} {fate} ({count})")
    return "; ".join(said)
