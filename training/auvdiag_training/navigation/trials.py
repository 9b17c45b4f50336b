"""Puts a held-out dive through the engine: whole, and in pieces that are cut, lossy or disturbed."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import onnx
from msgspec import structs

from auvdiag.channels import wrapped
from auvdiag.engine import learning
from auvdiag.engine.offline import last_diagnosis
from auvdiag.events import NavSample
from auvdiag.models.card import Card, Fill
from auvdiag.models.model import Model
from auvdiag.models.save import assemble
from auvdiag_training.dataset import Recording
from auvdiag_training.evaluation.trials import Scores, play, trial
from auvdiag_training.packet_loss import PATTERNS, SHARES, Pattern, lost

WHOLE, CLEAN, LOSS_GRID = "Whole recordings", "Clean", "Loss grid"
EARLY, ROLLED, LATE, TRIM = "Early", "Rolled", "Late start", "Trim"
# These trials' truth is what the model said of the undisturbed piece.
NUISANCE = "Verdicts unchanged by air pressure or heading"
# The rows of the tables, the one that stands for the model, and those whose alarms are shown.
CONDITIONS, HEADLINE, ALARM_CONDITIONS = (
    (CLEAN, LOSS_GRID, EARLY, ROLLED, LATE, TRIM, WHOLE),
    CLEAN,
    (WHOLE, LATE),
)
EARLY_STEPS, LATE_STEPS, AIR_PRESSURE_HPA, TRIM_DEG = 40, 4, 30.0, 2.0
FILLS: tuple[Fill, ...] = ("forward", "local_mean")


def score(recording: Recording, model: Model, random: np.random.Generator, quick: bool) -> Scores:
    """If `quick`, only as it was recorded. One seed loses the same packets for any model."""
    card, samples = model.card, recording.samples()
    half_s = 0.5 / card.rate_hz
    flights = [(it.at_s[0] - half_s, it.at_s[-1] + half_s) for it in learning.segments(samples, card)]
    flights = flights or [(samples[0].at, samples[-1].at + half_s)]
    played, outcomes = play(recording, samples, model, WHOLE)
    scores = Scores(
        [each for at, each in played if any(begin <= at < end for begin, end in flights)], outcomes
    )
    if quick:
        return scores
    scores.outcomes += play(
        recording, _between(samples, flights[0][0] + LATE_STEPS / card.rate_hz), model, LATE
    )[1]
    for span in recording.spans:
        parts = [(max(begin, span.from_s), min(end, span.to_s)) for begin, end in flights]
        pieces = [piece for part in parts for piece in _pieces(samples, *part, card)]
        said = [last_diagnosis(_steps(piece, 0, card.window, card), model) for piece in pieces]
        scores.trials += [trial(recording, span, CLEAN, each) for each in said]
        if not pieces:
            continue
        # Each disturbance takes one piece, so that a long mission costs little more than a short one.
        turns = itertools.cycle(random.permutation(len(pieces)).tolist())
        for pattern, share in itertools.product(PATTERNS, SHARES):
            lossy = lose(_steps(pieces[next(turns)], 0, card.window, card), pattern, share, card, random)
            for fill in FILLS:
                condition = LOSS_GRID if fill == card.fill else "Other fill"
                found = trial(recording, span, condition, last_diagnosis(lossy, filling(model, fill)))
                scores.trials.append(structs.replace(found, loss=(fill, pattern, share)))
        for (condition, first, last, offsets), turn in zip(_versions(card, random), turns, strict=False):
            version = _shifted(_steps(pieces[turn], first, last, card), offsets)
            found = trial(recording, span, condition, last_diagnosis(version, model))
            if condition == NUISANCE:
                found = structs.replace(found, label=str(found.label), truth=str(said[turn].label))
            scores.trials.append(found)
    return scores


@lru_cache(maxsize=2)
def filling(model: Model, fill: Fill) -> Model:
    return assemble(onnx.load_from_string(model.graph), structs.replace(model.card, fill=fill))


def lose(
    samples: list[NavSample], pattern: Pattern, share: float, card: Card, random: np.random.Generator
) -> list[NavSample]:
    marked = zip(samples, lost(len(samples), pattern, share, random), strict=True)
    if pattern != "channel":
        return [sample for sample, hit in marked if not hit]
    name = card.channels[int(random.random() * len(card.channels))]
    return [structs.replace(each, values=each.values | {name: None}) if hit else each for each, hit in marked]


def _between(samples: list[NavSample], from_at: float, to_at: float = np.inf) -> list[NavSample]:
    return samples[slice(*(bisect_left(samples, at, key=lambda it: it.at) for at in (from_at, to_at)))]


def _steps(samples: list[NavSample], first: int, last: float, card: Card) -> list[NavSample]:
    return _between(samples, *(samples[0].at + (step - 0.5) / card.rate_hz for step in (first, last)))


def _pieces(samples: list[NavSample], from_at: float, to_at: float, card: Card) -> list[list[NavSample]]:
    """As many as hold a window each, or else the one."""
    steps = (to_at - from_at) * card.rate_hz
    edges = np.linspace(from_at, to_at, 1 + max(int(steps / card.window), steps >= card.min_steps))
    return [piece for pair in itertools.pairwise(edges) if (piece := _between(samples, *pair))]


def _versions(card: Card, random: np.random.Generator) -> Iterator[tuple[str, int, float, dict[str, float]]]:
    """Each condition's first and last step, and the offsets that it adds to channels."""
    yield EARLY, 0, EARLY_STEPS, {}
    yield ROLLED, EARLY_STEPS, np.inf, {}
    yield LATE, LATE_STEPS, card.window, {}
    for sign in (1, -1):
        yield NUISANCE, 0, card.window, {"pressure": sign * AIR_PRESSURE_HPA}
        yield NUISANCE, 0, card.window, {"yaw": sign * random.uniform(0, 180)}
        yield TRIM, 0, card.window, {"roll": sign * TRIM_DEG, "pitch": TRIM_DEG}
        yield TRIM, 0, card.window, {"roll": sign * TRIM_DEG, "pitch": -TRIM_DEG}


def _shifted(samples: list[NavSample], offsets: dict[str, float]) -> list[NavSample]:
    shifted = []
    for sample in samples:
        values = dict(sample.values)
        for name, offset in offsets.items():
            if (value := values.get(name)) is not None:
                values[name] = wrapped(value + offset) if name == "yaw" else value + offset
        shifted.append(structs.replace(sample, values=values))
    return shifted
