"""A first pass over navigation logs: which channels a baseline can use, and at what rate."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import median, median_high, median_low

from auvdiag.channels import CHANNELS, PWMS
from auvdiag.engine.screen import Screen
from auvdiag.engine.sequence import Arrival
from auvdiag.engine.timeline import Timeline
from auvdiag.errors import AuvdiagError
from auvdiag.events import NavSample
from auvdiag.features.response import ATTITUDE, RATES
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


def survey(recordings: Sequence[Iterable[NavSample]], ignore: Collection[str] = ()) -> Survey:
    periods: defaultdict[str, list[float]] = defaultdict(list)
    varied: set[str] = set()
    pwm_stopped, heard = None, 0
    for samples in recordings:
        timeline, screen = Timeline(), Screen()
        noted: defaultdict[str, list[float]] = defaultdict(list)
        for count, sample in enumerate(samples):
            arrival, time_s, sender = timeline.place(sample)
            if arrival is not Arrival.REPEAT:
                screen.admit(sample, time_s, sender)
            pwm_stopped = sample.pwm_stopped or pwm_stopped
            if count % NOTE_EVERY == 0:
                for name, track in screen.tracks.items():
                    noted[name] += [track.period_s] if track.period_s else []
        heard += bool(screen.tracks)
        for name, track in screen.tracks.items():
            periods[name].append(median(noted[name] or [track.period_s or math.inf]))
            varied |= {name} if track.varied else set()

    if unknown := sorted(set(ignore) - set(periods)):
        raise AuvdiagError(f"there is no channel {unknown[0]} to ignore; the logs have {', '.join(periods)}")
    reasons = {
        "ignored": set(ignore),
        "says nothing about the response": {"voltage", "armed"},
        "not in every recording": {name for name, seen in periods.items() if len(seen) < heard},
        "constant": set(periods) - varied,
        "too few readings": {name for name, seen in periods.items() if median(seen) == math.inf},
    }
    left_out = {name: why for why, names in reversed(reasons.items()) for name in periods if name in names}
    rates = {name: 1 / median(seen) for name, seen in periods.items() if name not in left_out}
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
