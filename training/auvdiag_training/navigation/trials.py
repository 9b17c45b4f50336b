"""Puts held-out dives through the engine: whole, cut, lossy and disturbed."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
from msgspec import Struct, structs

from auvdiag.engine.offline import diagnose, last_diagnosis
from auvdiag.events import NavSample
from auvdiag.messages import AlarmChange, Diagnosis
from auvdiag.models.card import Card, Fill
from auvdiag.models.model import Model
from auvdiag.models.save import assemble
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.loss import PATTERNS, SHARES, Pattern, lost

EARLY_STEPS = 40
AIR_PRESSURE_HPA = 30.0
TRIM_DEG = 2.0
# A healthy dive shows what happens past the window only if it is this many windows long.
LONG_WINDOWS = 1.25
FILLS: tuple[Fill, ...] = ("forward", "local_mean")


class Trial(Struct, frozen=True):
    """The last diagnosis of one version of one dive."""

    dive: str
    truth: str
    # clean, early, rolled, nuisance, trim or loss.
    row: str
    # None where the engine gave no verdict.
    label: str | None
    probabilities: dict[str, float] | None
    same_as_clean: bool
    loss: tuple[Fill, Pattern, float] | None = None


class Mission(Struct, frozen=True):
    """What the daemon would have said over one whole dive."""

    dive: str
    truth: str
    # Seconds from launch to the model's alarm, and the label that it had at the end.
    alarm_s: float | None
    alarm_label: str | None
    other_alarms: bool
    # Whether each diagnosis after the launch had rolled out was right. Empty for a short dive.
    past_window: list[bool]


class Scores(Struct):
    trials: list[Trial] = []
    missions: list[Mission] = []

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.trials + other.trials, self.missions + other.missions)

    def row(self, name: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.row == name]

    def lossy(self, fill: Fill, pattern: Pattern | None = None, share: float | None = None) -> list[Trial]:
        return [
            trial
            for trial in self.trials
            if trial.loss
            and trial.loss[0] == fill
            and pattern in (None, trial.loss[1])
            and share in (None, trial.loss[2])
        ]


def score(graph: bytes, dives: Sequence[Dive], seed: int, whole: bool = True) -> Scores:
    """Unless `whole`, only the clean and the lossy rows. One seed loses the same packets for any model."""
    model = Model(graph)
    card = model.card
    filling = {
        fill: assemble(onnx.load_from_string(graph), structs.replace(card, fill=fill)) for fill in FILLS
    }
    scores = Scores()
    for dive in dives:
        random = np.random.default_rng([seed, zlib.crc32(dive.name.encode())])
        flight = max(dive.stretches(card), key=len, default=dive.samples())
        first = flight[: _count(flight, card.window, card)]
        clean = last_diagnosis(first, model)
        found: list[tuple[str, Diagnosis, tuple[Fill, Pattern, float] | None]] = [("clean", clean, None)]
        for pattern in PATTERNS:
            for share in SHARES:
                samples = _lose(first, pattern, share, card, random)
                found += [
                    ("loss", last_diagnosis(samples, filling[fill]), (fill, pattern, share)) for fill in FILLS
                ]
        if whole:
            found += [
                (row, last_diagnosis(each, model), None)
                for row, each in _versions(flight, first, card, random)
            ]
            scores.missions.append(_fly(dive, flight, model))
        scores.trials += [
            Trial(dive.name, dive.label, row, said.label, said.probabilities, said.label == clean.label, loss)
            for row, said, loss in found
        ]
    return scores


def _count(samples: list[NavSample], steps: int, card: Card) -> int:
    """How many samples lie in the first steps of the model's grid."""
    return int(np.searchsorted([each.at for each in samples], samples[0].at + (steps - 0.5) / card.rate_hz))


def _lose(
    samples: list[NavSample], pattern: Pattern, share: float, card: Card, random: np.random.Generator
) -> list[NavSample]:
    marked = zip(samples, lost(len(samples), pattern, share, random), strict=True)
    if pattern != "channel":
        return [sample for sample, hit in marked if not hit]
    name = card.channels[int(random.random() * len(card.channels))]
    return [structs.replace(each, values=each.values | {name: None}) if hit else each for each, hit in marked]


def _versions(
    flight: list[NavSample], first: list[NavSample], card: Card, random: np.random.Generator
) -> Iterator[tuple[str, list[NavSample]]]:
    early = _count(flight, EARLY_STEPS, card)
    yield "early", flight[:early]
    yield "rolled", flight[early:]
    for sign in (1, -1):
        yield "nuisance", _shifted(first, pressure=sign * AIR_PRESSURE_HPA)
        yield "nuisance", _shifted(first, yaw=sign * random.uniform(0, 180))
        yield "trim", _shifted(first, roll=sign * TRIM_DEG, pitch=TRIM_DEG)
        yield "trim", _shifted(first, roll=sign * TRIM_DEG, pitch=-TRIM_DEG)


def _shifted(samples: list[NavSample], **offsets: float) -> list[NavSample]:
    shifted = []
    for sample in samples:
        values = dict(sample.values)
        for name, offset in offsets.items():
            if (value := values.get(name)) is not None:
                values[name] = (value + offset + 180) % 360 - 180 if name == "yaw" else value + offset
        shifted.append(structs.replace(sample, values=values))
    return shifted


def _fly(dive: Dive, flight: list[NavSample], model: Model) -> Mission:
    card, launch_t = model.card, flight[0].t
    window_s = card.window / card.rate_hz
    is_long = flight[-1].t - launch_t >= LONG_WINDOWS * window_s
    alarm_s, alarm_label, other_alarms = None, None, False
    past_window: dict[float, bool] = {}
    for _, body in diagnose(dive.samples(), model):
        since_s = (body.t or 0.0) - launch_t
        if isinstance(body, AlarmChange) and body.label not in card.labels:
            other_alarms = True
        elif isinstance(body, AlarmChange):
            alarm_s, alarm_label = max(0.0, since_s) if alarm_s is None else alarm_s, body.label
        elif (
            isinstance(body, Diagnosis) and is_long and window_s - 1e-6 <= since_s <= flight[-1].t - launch_t
        ):
            past_window[since_s] = body.label == dive.label
    return Mission(dive.name, dive.label, alarm_s, alarm_label, other_alarms, list(past_window.values()))
