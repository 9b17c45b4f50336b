"""What a baseline watches, its limits in units, and what it can and cannot name on this vehicle."""

from collections.abc import Iterator

from auvdiag.channels import describe
from auvdiag.models.card import Card

MOTIONS = {"depth": "dive or climb", "yaw": "turn", "speed": "make way"}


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
