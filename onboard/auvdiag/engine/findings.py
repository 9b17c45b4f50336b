"""What checks and monitors return. To return nothing says that nothing is known either way."""

from typing import Literal, NamedTuple

from auvdiag.messages import Alarm, Severity

# What failed must be seen to work for this long, so that an alarm does not chatter.
RECOVERED_S = 3.0


class Finding(NamedTuple):
    """Something is wrong. Source, part, label and channels say which condition it is."""

    source: str
    label: str
    severity: Severity
    # A sentence for a person, less its full stop: what was measured, against what, in units.
    evidence: str
    advice: str
    part: str | None = None
    channels: tuple[str, ...] = ()
    # How long ago it began.
    ago_s: float = 0.0
    # It is an alarm once it has been found for this long without a break.
    for_s: float = 0.0
    risk: float | None = None
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None
    # Whether the source's labels for this part are rivals, so that a new one relabels the alarm.
    exclusive: bool = False
    # Models do without channels that are missing, and also forget what they saw of wrong ones.
    distrust: Literal["missing", "wrong"] | None = None
    # The parts between which it cannot choose, likeliest first.
    suspects: tuple[str, ...] | None = None


class Recovery(NamedTuple):
    """What an alarm is about has been seen to work: all of it, or one of its channels."""

    alarm: Alarm
    channel: str | None = None
    for_s: float = RECOVERED_S
    # Whether the alarm stays until an operator has acknowledged it, though its condition has ended.
    latched: bool = False


Outcome = Finding | Recovery
