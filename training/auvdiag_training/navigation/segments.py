"""From training dives to the outline of a model, and the labelled segments that the engine makes of them."""

from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import structs

from auvdiag.channels import PWMS, describe, is_running
from auvdiag.engine import learning
from auvdiag.engine.streams.navigation.windowing import MIN_READINGS
from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats, NavSample
from auvdiag.learn.channel_choice import ChannelChoice, LogSummary, choose_channels, summarise
from auvdiag.learn.labels import NORMAL
from auvdiag.models.card import Card
from auvdiag_training.dataset import Dataset, Recording
from auvdiag_training.discriminants import Reals
from auvdiag_training.progress import note
from auvdiag_training.recipes import Choices

# The first paper's window, and the shortest that gives any statistics.
WINDOW, MIN_WINDOW = 196, 8
# Early enough to alarm within 3 s at 20 Hz. Fewer steps would miss the end of a launch's jolt.
MIN_STEPS = 32
# Used, as changes only, where the channel that says the same without an offset is absent.
STAND_INS = {"pressure": "depth", "yaw": "yaw_rate"}
# A window bears a fault's label once no more than this share of it lies before the onset.
BEFORE_ONSET = 0.75
# Folds share their recordings, and each pass through the engine costs more than the fit.
CACHED_RECORDINGS = 2048


class Segment(NamedTuple):
    """An unbroken part of a dive with one label: [channel, step], NaN where lost."""

    values: Floats
    label: int
    recording: Recording
    # The healthy steps that come first, where a fault began mid-dive.
    onset: int = 0


def outline(dataset: Dataset, choices: Choices, wanted: tuple[str, ...] = ()) -> tuple[Card, list[Segment]]:
    """`wanted` are the architecture's own channels, if it has such. The user's come before them.

    Commands are the card's last channels, and `scaling` holds the `neutral` and `reach` of each.
    """
    required = choices.channels or wanted
    logs = [_summary(each.name, each.packed, each.labels[0]) for each in dataset.recordings]
    choice = choose_channels(
        logs, lambda _: MIN_STEPS, required=required, declared_commands=dataset.commands, with_commands=True
    )
    sensed = [name for name in choice.channels if name not in choice.commands]
    sensed = [name for name in sensed if required or STAND_INS.get(name) not in sensed]
    if not sensed:
        raise AuvdiagError("--channels names only commands; a model needs a sensor too")
    commands = _commands(dataset, choice, bool(required))
    channels, context = (*sensed, *commands), choice.context
    if commands and context == "thrusting":
        # A model that sees the commands knows when the motors rest, and need not start again each time.
        context = "armed" if all("armed" in log.rates_hz for log in logs) else "any"
    card = Card(
        name=choices.arch,
        kind="navigation",
        labels=dataset.labels,
        channels=channels,
        units=tuple(describe(name).unit for name in channels),
        rate_hz=choice.rate_hz,
        min_rate_hz=choice.min_rate_hz(sensed),
        window=choices.window or WINDOW,
        fill=choices.fill or "forward",
        context=context,
        pwm_stopped=choice.pwm_stopped if context == "thrusting" else None,
        features="residuals",
        scaling={
            name: tuple(it[at] for it in commands.values()) for at, name in enumerate(("neutral", "reach"))
        },
        costs=dataset.costs,
    )
    segments = [segment for recording in dataset.recordings for segment in _labelled(recording, card)]
    window = _window(card, segments)
    min_steps = min(MIN_STEPS, window // 2)
    segments = [each for each in segments if each.values.shape[1] - each.onset >= min_steps]
    for name in sorted({log.name for log in logs} - {each.recording.name for each in segments}):
        note(f"{name}: left out, as it has under {min_steps} steps to diagnose")
    note(f"Using {', '.join(channels)}: windows of {window} steps at {card.rate_hz:g} Hz; context {context}.")
    means = np.nanmean(np.hstack([each.values for each in segments], dtype=float), axis=1)
    return structs.replace(card, window=window, min_steps=min_steps, means=tuple(means.tolist())), segments


def _commands(dataset: Dataset, choice: ChannelChoice, all_wanted: bool) -> dict[str, tuple[float, float]]:
    """Each one's neutral value and reach, if it moves more within recordings than between them.

    One that is set for a whole recording may have been set by its condition, and give the label away.
    """
    stopped = {name: choice.pwm_stopped for name in choice.commands if name in PWMS}
    levels: dict[str, list[Reals]] = {name: [] for name in choice.commands}
    for recording in dataset.recordings if levels else ():
        samples = recording.samples()
        for name, own in levels.items():
            asked = np.array([sample.values.get(name) for sample in samples], float)
            asked = asked[np.isfinite(asked)]
            # Even a fixed command begins at rest.
            asked = asked[is_running(asked, rest) if (rest := stopped.get(name)) else asked != asked[:1]]
            own += [np.quantile(asked, [0, 0.1, 0.5, 0.9, 1])] if len(asked) else []
    commands = {}
    for name, own in levels.items():
        least, low, usual, high, most = np.transpose(own or [np.zeros(5)])
        if all_wanted or np.median(high - low) > usual.std():
            neutral = stopped.get(name) or float(np.median(usual))
            commands[name] = (neutral, float(max(neutral - least.min(), most.max() - neutral)) or 1.0)
    return commands


@lru_cache(CACHED_RECORDINGS)
def _summary(name: str, packed: bytes, label: str) -> LogSummary:
    return summarise(name, msgspec.msgpack.decode(packed, type=list[NavSample]), label)


@lru_cache(CACHED_RECORDINGS)
def _segments(packed: bytes, card: bytes) -> list[learning.Segment]:
    samples = msgspec.msgpack.decode(packed, type=list[NavSample])
    return list(learning.segments(samples, msgspec.json.decode(card, type=Card)))


def _labelled(recording: Recording, card: Card) -> list[Segment]:
    found = []
    for whole in _segments(recording.packed, msgspec.json.encode(structs.replace(card, scaling={}))):
        healthy = range(0)
        for span in recording.spans:
            # A segment's first steps may be stamped just before the recording's first sample.
            begin, end = whole.at_s.searchsorted(np.array([span.from_s, span.to_s]) - 0.5 / card.rate_hz)
            onset = min(len(healthy), int(BEFORE_ONSET * card.window)) if healthy.stop == begin else 0
            healthy = range(begin, end) if span.label == NORMAL else range(0)
            own = whole.values[:, begin:end]
            if end - begin >= MIN_WINDOW and np.isfinite(own).sum(axis=1).min() >= MIN_READINGS:
                values = whole.values[:, begin - onset : end]
                found.append(Segment(values, card.labels.index(span.label), recording, onset))
    return found


def _window(card: Card, segments: list[Segment]) -> int:
    """No longer than every label has been seen for, lest length itself should tell a label."""
    window = card.window
    for number, label in enumerate(card.labels):
        steps = max((it.values.shape[1] - it.onset for it in segments if it.label == number), default=0)
        if not steps:
            raise AuvdiagError(
                f"no recording of {label!r} is long enough: one needs {MIN_WINDOW} steps at "
                f"{card.rate_hz:g} Hz, with {MIN_READINGS} readings of each channel"
            )
        window = min(window, steps)
    return window
