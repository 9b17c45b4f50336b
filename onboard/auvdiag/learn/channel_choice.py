"""Which channels a navigation model learns from, on what time grid, and in what context."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from statistics import median, median_high, median_low
from typing import Literal

import numpy as np
from msgspec import Struct

from auvdiag.channels import CHANNELS, describe, is_command
from auvdiag.engine.context import Context
from auvdiag.engine.learning import Reading, readings
from auvdiag.engine.streams.navigation.windowing import MIN_READINGS
from auvdiag.engine.tracks import Track
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event
from auvdiag.learn.labels import NORMAL
from auvdiag.text import printable

# Faster data is thinned by a whole factor: it tells a model little more, and each step costs a diagnosis.
MAX_RATE_HZ = 25.0
# A briefer log has no say in the choice, unless all are as brief.
MIN_LOG_S = 5.0
# With this share of its time under thrust, a model is taken to know nothing of a drifting vehicle.
UNDER_THRUST = 0.9
# Rates and levels are noted this often at first, and half as often whenever there are too many notes.
NOTE_EVERY_S, MAX_NOTES = 0.25, 400
# A channel goes one way if, over a log's twentieths, its rises outnumber its falls by this share of both,
# or its falls its rises. Their sizes do not count, or one descent would make a counter of an altimeter.
ONE_WAY_SHARE, ONE_WAY_POINTS = 0.8, 20
# The battery's charge tells when a log was made, which can give a label away.
CHARGE = re.compile("volt|remaining|charge|consumed|batt.*(percent|pct|level)|(^|_)(soc|m?ah|wh)$", re.I)
# The water differs from day to day and with depth.
WEATHER = re.compile("(water_?)?temp(erature)?|salinity|conductivity|turbidity", re.I)
# Their own checks watch these, and they say nothing of how the vehicle moves.
CHECKED_APART = ("hull", "arming")
# The autopilot's own wish, of which the thrusters' commands are the result.
WISHES = ("climb_command",)

Activity = Literal["any", "armed", "thrusting"]


class LogSummary(Struct, frozen=True, kw_only=True):
    """What one pass over a log shows. It is small, whatever the log's length."""

    name: str
    label: str
    # Zero for a log that can teach nothing: too brief, or never armed.
    seconds: float
    # Zero for a channel with too few readings to tell.
    rates_hz: dict[str, float]
    varied: tuple[str, ...]
    # For each of the user's own channels: its rises less its falls, and the number of both.
    travel: dict[str, tuple[float, float]]
    pwm_stopped: float | None
    # Samples while armed from the first thrust to the last, and those of them under thrust.
    flown: int
    thrusting: int


class ChannelChoice(Struct, frozen=True, kw_only=True):
    channels: tuple[str, ...]
    # Those of the channels that the vehicle is told, and does not measure.
    commands: tuple[str, ...]
    # Why each other channel is not used.
    left_out: dict[str, str]
    rate_hz: float
    channel_rates_hz: dict[str, float]
    context: Activity
    pwm_stopped: float | None

    def min_rate_hz(self, channels: Iterable[str]) -> float:
        """Half the median channel's rate, which is the one that the engine holds to a model's least."""
        usual = min(self.rate_hz, median_low(self.channel_rates_hz[name] for name in channels))
        return float(f"{usual / 2:.3g}")


def summarise(
    name: str, events: Iterable[Event], label: str = NORMAL, listener: Callable[[Reading], None] | None = None
) -> LogSummary:
    """`listener` is given each reading, for another learner to share the pass."""
    tracks: dict[str, Track] = {}
    notes: list[dict[str, tuple[float | None, float | None]]] = []
    context, every_s, due_s, now_s = Context(), NOTE_EVERY_S, 0.0, 0.0
    ever_armed, flown, thrusting, resting = False, 0, 0, 0
    for reading in readings(events):
        context, tracks, now_s = reading.context, reading.tracks, max(now_s, reading.time_s)
        if listener:
            listener(reading)
        ever_armed = ever_armed or context.armed is True
        if context.thrusting:
            flown, thrusting, resting = flown + resting + 1, thrusting + 1, 0
        elif flown and context.armed is not False:
            resting += 1
        if now_s >= due_s:
            notes.append({channel: (track.period_s, track.value) for channel, track in tracks.items()})
            if len(notes) > MAX_NOTES:
                notes, every_s = notes[::2], 2 * every_s
            due_s = now_s + every_s
    notes.append({channel: (track.period_s, track.value) for channel, track in tracks.items()})
    rates_hz, travel = {}, {}
    for channel in tracks:
        periods_s, levels = zip(*(note[channel] for note in notes if channel in note), strict=True)
        rates_hz[channel] = 1 / median([each for each in periods_s if each] or [math.inf])
        if channel not in CHANNELS:
            levels = tuple(level for level in levels if level is not None)
            moves = np.sign(np.diff([*levels[:: 1 + len(levels) // ONE_WAY_POINTS], *levels[-1:]]))
            travel[channel] = (float(moves.sum()), float(np.abs(moves).sum()))
    idle = now_s < MIN_LOG_S or (context.armed is False and not ever_armed)
    return LogSummary(
        name=name,
        label=label,
        seconds=0.0 if idle else now_s,
        rates_hz=rates_hz,
        varied=tuple(channel for channel, track in tracks.items() if track.varied),
        travel=travel,
        pwm_stopped=context.pwm_stopped,
        flown=flown,
        thrusting=thrusting,
    )


def choose_channels(
    logs: Sequence[LogSummary],
    min_steps: Callable[[float], int],
    *,
    required: Sequence[str] = (),
    ignore: Collection[str] = (),
    declared_commands: Collection[str] = (),
    with_commands: bool = False,
    with_gaps: bool = False,
) -> ChannelChoice:
    """`min_steps` gives the model's shortest window at a rate. `required` channels are taken as they are.

    Commands follow the operator's choices, which can give a label away, so a classifier goes without.
    A model that can do without a channel is learnt `with_gaps`: from sensors that some logs lack, too.
    """
    for log in logs if required else ():
        if absent := [name for name in required if not log.rates_hz.get(name)]:
            raise FileError(log.name, f"has no channel {absent[0]!r}; it has {', '.join(log.rates_hz)}")
    logs = [log for log in logs if log.seconds] or [log for log in logs if log.rates_hz]
    seen = set(chain(*(log.rates_hz for log in logs)))
    names = [name for name in (*CHANNELS, *sorted(seen - CHANNELS.keys())) if name in seen]
    if unknown := sorted(set(ignore) - seen):
        raise AuvdiagError(f"there is no channel {unknown[0]} to ignore; the logs have {', '.join(names)}")
    commands = {name for name in names if is_command(name) or name in declared_commands}
    unwanted = set() if with_commands else commands
    left_out = {} if required else _unfit(logs, names, ignore, unwanted, commands, with_gaps)
    rates_hz = {name: _usual_rate_hz(logs, name) for name in required or names if name not in left_out}
    sensed = [rate for name, rate in rates_hz.items() if rate and (required or name not in commands)]
    if not sensed:
        found = printable("; ".join(f"{name}: {why}" for name, why in left_out.items()), 300)
        raise AuvdiagError(f"too little data: no sensor channel can be learnt from ({found or 'none found'})")
    usual_hz = median_high(sensed)
    rate_hz = float(f"{usual_hz / math.ceil(0.99 * usual_hz / MAX_RATE_HZ):.3g}")
    if not required:
        least_hz = MIN_READINGS * rate_hz / min_steps(rate_hz)
        left_out |= {name: "too slow" for name, rate in rates_hz.items() if rate < least_hz}
    channels = tuple(name for name in rates_hz if name not in left_out)
    return ChannelChoice(
        channels=channels,
        commands=tuple(name for name in channels if name in commands),
        left_out=left_out,
        rate_hz=rate_hz,
        channel_rates_hz=rates_hz,
        context=_context(logs),
        pwm_stopped=next((log.pwm_stopped for log in logs if log.pwm_stopped), None),
    )


def _unfit(
    logs: Sequence[LogSummary],
    names: list[str],
    ignore: Collection[str],
    unwanted: set[str],
    commands: set[str],
    with_gaps: bool,
) -> dict[str, str]:
    varied = set(chain(*(log.varied for log in logs)))
    left_out = {}
    for name in names:
        lacking = [log.name for log in logs if name not in log.rates_hz]
        net, moved = np.sum([log.travel.get(name, (0.0, 0.0)) for log in logs], axis=0)
        if name in ignore:
            left_out[name] = "ignored"
        elif name in unwanted or name in WISHES:
            left_out[name] = "a command"
        elif describe(name).sensor in CHECKED_APART:
            left_out[name] = "watched by the checks"
        elif CHARGE.search(name):
            left_out[name] = "follows the battery's charge"
        elif WEATHER.fullmatch(name):
            left_out[name] = "follows the water, not the vehicle"
        elif lacking and (name in commands or not with_gaps):
            left_out[name] = f"not in {lacking[0]}"
        elif name not in varied:
            left_out[name] = "constant"
        elif moved and abs(net) >= ONE_WAY_SHARE * moved and name not in commands:
            left_out[name] = "only rises or falls, as a counter does"
    return left_out


def _usual_rate_hz(logs: Sequence[LogSummary], name: str) -> float:
    """The median over seconds, in the slowest label, lest the logger's settings should tell a label."""
    by_label = defaultdict(list)
    for log in logs:
        if name in log.rates_hz:
            by_label[log.label].append((log.rates_hz[name], log.seconds or 1.0))
    columns = (np.transpose(own) for own in by_label.values())
    return min(float(np.quantile(hz, 0.5, weights=seconds, method="inverted_cdf")) for hz, seconds in columns)


def _context(logs: Sequence[LogSummary]) -> Activity:
    if all(log.flown for log in logs):  # noqa: SIM102
        if sum(log.thrusting for log in logs) >= UNDER_THRUST * sum(log.flown for log in logs):
            return "thrusting"
    return "armed" if all("armed" in log.rates_hz for log in logs) else "any"
