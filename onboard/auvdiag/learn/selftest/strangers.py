"""The logs that show no dive of this vehicle, each with the reason."""

from collections import defaultdict
from collections.abc import Collection

from auvdiag.channels import PWMS, SURFACE_M
from auvdiag.engine.learning import readings
from auvdiag.engine.monitors.other_motors import Frame
from auvdiag.learn.channel_choice import MIN_LOG_S
from auvdiag.learn.survey import BRIEF_S, Survey


def without_diving(survey: Survey) -> dict[str, str]:
    """A brief launch counts as a dive, however shallow."""
    seconds: dict[str, float] = defaultdict(float)
    reasons, launches = dict[str, str](), set()
    for log, diving in zip(survey.summaries, survey.diving, strict=True):
        seconds[log.name] += diving.seconds
        if 0 < log.seconds < BRIEF_S and log.thrusting:
            launches.add(log.name)
        if not log.seconds:
            reasons.setdefault(log.name, f"it lasts under {MIN_LOG_S:.0f} s, or the vehicle is never armed")
        elif "depth" in log.varied and "depth" not in survey.ignore:
            reasons[log.name] = f"the vehicle is not under way below {SURFACE_M} m for even {MIN_LOG_S:.0f} s"
        else:
            reasons[log.name] = "neither its depth nor its thrusters show the vehicle under way"
    return {
        name: f"it holds no diving: {why}"
        for name, why in reasons.items()
        if seconds[name] < MIN_LOG_S and name not in launches
    }


def of_other_vehicles(survey: Survey) -> dict[str, str]:
    """Those with other motors than most of the diving has. A lamp or a servo more or less is no matter."""
    outputs: dict[str, frozenset[str]] = defaultdict(frozenset)
    for log, diving in zip(survey.summaries, survey.diving, strict=True):
        outputs[log.name] |= diving.outputs.difference(survey.ignore)
    seconds: dict[frozenset[str], float] = defaultdict(float)
    # For each set of outputs, the recording with the most diving.
    longest: dict[frozenset[str], int] = {}
    for index in sorted(range(len(survey.diving)), key=lambda it: -survey.diving[it].seconds):
        if own := outputs[survey.summaries[index].name]:
            seconds[own] += survey.diving[index].seconds
            longest.setdefault(own, index)
    usual = max(seconds, key=seconds.__getitem__, default=frozenset[str]())
    reasons = {}
    for own in seconds.keys() - {usual}:
        shared = own & usual
        if more := _motors(survey, longest[own], shared, own - usual):
            reasons[own] = f"it has thrusters on {more}, and most of the diving has none there"
        elif fewer := _motors(survey, longest[usual], shared, usual - own):
            reasons[own] = f"it lacks the thrusters on {fewer} that most of the diving has"
    return {name: f"it is another vehicle: {reasons[own]}" for name, own in outputs.items() if own in reasons}


def _motors(survey: Survey, recording: int, shared: Collection[str], extra: Collection[str]) -> str:
    """Those of the `extra` outputs that the mixer drives, as the live monitor finds them."""
    frame, (thrusters, others) = Frame(), ([it for it in PWMS if it in each] for each in (shared, extra))
    if not (thrusters and others):
        return ", ".join(others)
    for reading in readings(survey.recordings[recording]):
        if found := frame.strangers(reading.values, thrusters, others, ()):
            return ", ".join(found)
    return ""
