"""Plays a held-out recording through the engine, as it is and with white noise added."""

from itertools import groupby

import numpy as np
from msgspec import structs

from auvdiag.events import VibPacket
from auvdiag.models.model import Model
from auvdiag_training.dataset import Recording
from auvdiag_training.evaluation.trials import Scores, play
from auvdiag_training.vibration.augment import add_noise

CLEAN, NO_SPEED = "Clean", "Speed estimated"
# The paper's levels, and one at which the noise is stronger than the signal.
LEVELS_DB = {f"{snr_db} dB": snr_db for snr_db in (150, 100, 50, 10, 2, -4)}
# The rows of the tables, the one that stands for the model, and those whose alarms are shown.
CONDITIONS, HEADLINE, ALARM_CONDITIONS = (CLEAN, *LEVELS_DB, NO_SPEED), CLEAN, (CLEAN, "2 dB")


def score(recording: Recording, model: Model, random: np.random.Generator, quick: bool) -> Scores:
    """If `quick`, only as it was recorded. One seed adds the same noise for any model."""
    packets, scores = recording.packets(), Scores()
    for condition in CONDITIONS[: 1 if quick else None]:
        version = packets
        if condition in LEVELS_DB:
            version = with_noise(packets, LEVELS_DB[condition], random)
        elif condition == NO_SPEED:
            version = [
                structs.replace(it, speed_rpm=None) for it in packets if "speeds_rpm" in model.card.scaling
            ]
        played, outcomes = play(recording, version, model, condition)
        scores += Scores([each for _, each in played], outcomes)
    return scores


def with_noise(packets: list[VibPacket], snr_db: float, random: np.random.Generator) -> list[VibPacket]:
    noisy = []
    for _, alike in groupby(packets, lambda it: (it.axes, it.dtype, it.scale)):
        run = list(alike)
        counts = np.hstack([packet.counts() for packet in run], dtype=np.float32)
        values, dtype = add_noise(counts, snr_db, random), "<f4"
        # Noise too faint to move a whole count leaves whole counts, which the engine judges as such.
        if run[0].dtype == "<i2" and np.array_equal(values.round(), counts):
            values, dtype = counts, "<i2"
        parts = np.split(
            values.T.astype(dtype), np.cumsum([packet.counts().shape[1] for packet in run[:-1]], dtype=int)
        )
        noisy += [
            structs.replace(it, dtype=dtype, data=part.tobytes()) for it, part in zip(run, parts, strict=True)
        ]
    return noisy
