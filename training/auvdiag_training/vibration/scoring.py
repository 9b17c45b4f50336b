"""Plays held-out signals, with noise added, through the engine and an exported model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auvdiag.engine import offline
from auvdiag.events import Floats, Mask, VibPacket
from auvdiag.messages import AlarmChange, Diagnosis
from auvdiag.models.model import Model
from auvdiag_training.metrics import NO_VERDICT, Classes
from auvdiag_training.vibration.augment import add_noise
from auvdiag_training.vibration.signals import Signal

CLEAN = "clean"
# The paper's levels, and one at which the noise is stronger than the signal.
LEVELS = {CLEAN: np.inf, **{f"{snr_db} dB": float(snr_db) for snr_db in (150, 100, 50, 10, 2, -4)}}


class Scores(NamedTuple):
    # One of each for every frame. With no verdict, all labels are equally probable.
    truth: Classes
    sources: Classes
    verdicts: Classes
    probabilities: Floats
    # One of each for every signal. The delay is NaN where no alarm was raised.
    faulty: Mask
    alarm_s: Floats


def join(parts: Sequence[Scores]) -> Scores:
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def score(graph: bytes, signals: list[Signal]) -> dict[str, Scores]:
    """By noise level. Each signal's label must be a place in the model's labels."""
    model = Model(graph)
    return {
        name: join([_play(model, signal, snr_db) for signal in signals]) for name, snr_db in LEVELS.items()
    }


def _play(model: Model, signal: Signal, snr_db: float) -> Scores:
    labels = model.card.labels
    # Every model meets the same noise.
    noisy = add_noise(signal.values, snr_db, np.random.default_rng([signal.source, signal.values.size]))
    diagnoses, alarm_s = [], np.nan
    for event, messages in offline.run(offline.packets(noisy, signal.rate_hz), offline.setup_for(model)):
        if not isinstance(event, VibPacket):
            continue
        for _, body in messages:
            if isinstance(body, Diagnosis) and body.input_seq is not None:
                diagnoses.append(body)
            elif isinstance(body, AlarmChange) and body.label in labels and np.isnan(alarm_s):
                alarm_s = event.t + event.counts().shape[1] / event.rate_hz
    undecided = dict.fromkeys(labels, 1 / len(labels))
    probabilities = [list((each.probabilities or undecided).values()) for each in diagnoses]
    return Scores(
        truth=np.full(len(diagnoses), signal.label),
        sources=np.full(len(diagnoses), signal.source),
        verdicts=np.array(
            [labels.index(each.label) if each.label else NO_VERDICT for each in diagnoses], int
        ),
        probabilities=np.array(probabilities, np.float32).reshape(-1, len(labels)),
        faulty=np.array([signal.label != model.card.normal]),
        alarm_s=np.array([alarm_s], np.float32),
    )
