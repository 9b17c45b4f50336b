"""A first pass over navigation logs: which channels a baseline can use, and at what rate."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median, median_high, median_low
from typing import NamedTuple

import numpy as np

from auvdiag.channels import CHANNELS, PWMS
from auvdiag.engine.streams.navigation.screen import Screen
from auvdiag.engine.streams.navigation.timeline import Timeline
from auvdiag.engine.streams.sequence import Arrival
from auvdiag.errors import AuvdiagError
from auvdiag.events import NavSample
from auvdiag.models.features.response import ATTITUDE, RATES
from auvdiag.text import printable

# Faster data tells a baseline little more, and each step costs a diagnosis.
MAX_RATE_HZ = 25.0
# Long enough to average out a manoeuvre, and short enough to notice a fault within ten seconds.
SPAN_S = 5.0
MIN_SPAN_STEPS = 12
# A channel must be read this many times in a span to be of use.
MIN_READINGS = 4
# Channels' periods are noted once in this many samples.
NOTE_EVERY = 25


@dataclass(frozen=True)
class Survey:
    channels: tuple[str, ...]
    # Why each of the others is not used.
    left_out: dict[str, str]
    rate_hz: float
    channel_rates_hz: dict[str, float]
    span: int
    pwm_stopped: float | None

    def min_rate_hz(self, channels: Iterable[str]) -> float:
        """Half the median channel's rate, which is the one that the engine holds to a model's least."""
        usual = min(self.rate_hz, median_low(self.channel_rates_hz[name] for name in channels))
        return float(f"{usual / 2:.3g}")


class _Log(NamedTuple):
    # Zero for a log that can teach nothing: too short, or never armed.
    seconds: float
    periods_s: dict[str, float]
    varied: set[str]
    pwm_stopped: float | None


def _look(samples: Iterable[NavSample]) -> _Log:
    timeline, screen, pwm_stopped = Timeline(), Screen(), None
    noted: defaultdict[str, list[float]] = defaultdict(list)
    for count, sample in enumerate(samples):
        arrival, time_s, sender = timeline.place(sample)
        if arrival is not Arrival.REPEAT:
            screen.admit(sample, time_s, sender)
        pwm_stopped = sample.pwm_stopped or pwm_stopped
        if count % NOTE_EVERY == 0:
            for name, track in screen.tracks.items():
                noted[name] += [track.period_s] if track.period_s else []
    tracks, armed = screen.tracks, screen.tracks.get("armed")
    idle = timeline.now_s < SPAN_S or (armed and not armed.varied and not armed.value)
    periods_s = {name: median(noted[name] or [track.period_s or math.inf]) for name, track in tracks.items()}
    varied = {name for name, track in tracks.items() if track.varied}
    return _Log(0.0 if idle else timeline.now_s, periods_s, varied, pwm_stopped)


def _usual_period_s(logs: Sequence[_Log], name: str) -> float:
    """The median over seconds, so that a brief log has little say."""
    periods_s, seconds = zip(
        *((log.periods_s[name], log.seconds or 1.0) for log in logs if name in log.periods_s), strict=True
    )
    return float(np.quantile(periods_s, 0.5, weights=seconds, method="inverted_cdf"))


def survey(recordings: Sequence[Iterable[NavSample]], ignore: Collection[str] = ()) -> Survey:
    logs = [log for log in map(_look, recordings) if log.periods_s]
    logs = [log for log in logs if log.seconds] or logs
    periods = {
        name: _usual_period_s(logs, name) for name in dict.fromkeys(chain(*(log.periods_s for log in logs)))
    }
    varied = {name for log in logs for name in log.varied}
    pwm_stopped = next((log.pwm_stopped for log in logs if log.pwm_stopped), None)

    if unknown := sorted(set(ignore) - set(periods)):
        raise AuvdiagError(f"there is no channel {unknown[0]} to ignore; the logs have {', '.join(periods)}")
    reasons = {
        "ignored": set(ignore),
        "says nothing about the response": {"voltage", "armed"},
        "not in every recording": {name for name in periods for log in logs if name not in log.periods_s},
        "constant": set(periods) - varied,
        "too few readings": {name for name, period_s in periods.items() if period_s == math.inf},
    }
    left_out = {name: why for why, names in reversed(reasons.items()) for name in periods if name in names}
    rates = {name: 1 / period_s for name, period_s in periods.items() if name not in left_out}
    return _choose(rates, left_out, pwm_stopped)


def _choose(rates: dict[str, float], left_out: dict[str, str], pwm_stopped: float | None) -> Survey:
    sensed = [rate for name, rate in rates.items() if name not in (*PWMS, "yaw")]
    if not sensed:
        found = printable("; ".join(f"{name}: {why}" for name, why in left_out.items()), 300)
        raise AuvdiagError(f"too little data: no sensor channel can be learnt from ({found or 'none found'})")
    # Keeping every second or third reading of faster data keeps them evenly spaced.
    rate_hz = median_high(sensed)
    rate_hz = float(f"{rate_hz / math.ceil(rate_hz / MAX_RATE_HZ - 0.01):.3g}")
    span = max(MIN_SPAN_STEPS, round(SPAN_S * rate_hz))
    left_out |= {name: "too slow" for name, rate in rates.items() if rate * span / rate_hz < MIN_READINGS}
    if "yaw" in rates and not {*ATTITUDE, *RATES} <= rates.keys() - left_out.keys():
        left_out["yaw"] = "of use only to check three gyros"
    channels = [name for name in (*CHANNELS, *sorted(rates.keys() - CHANNELS.keys())) if name in rates]
    channels = [name for name in channels if name not in left_out]
    return Survey(tuple(channels), left_out, rate_hz, rates, span, pwm_stopped)
