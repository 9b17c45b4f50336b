"""The spectrum behind each vibration alarm, beside a healthy one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features.spectrum import amplitude_spectrum, shaft_hz
from auvdiag.replay.clock import Clock
from auvdiag.replay.summary import Summary
from auvdiag.report.history import History
from auvdiag.report.vibration import Clip, Evidence


def spectra(history: History, summary: Summary, cards: Mapping[str, Card]) -> dict[str, Any]:
    """By the alarm's id, for alarms that a model raised."""
    return {
        alarm_id: _compare(evidence, cards[episode.alarm.source], summary.clock)
        for vibration in history.vibration.values()
        for alarm_id, evidence in vibration.evidence.items()
        if (episode := summary.episodes.get(alarm_id)) and episode.alarm.source in cards
    }


def _compare(evidence: Evidence, card: Card, clock: Clock) -> dict[str, Any]:
    """The same thruster a moment earlier is the fairer comparison. Failing that, it is the model's."""
    faulty, healthy = evidence
    step_hz = card.rate_hz / card.window
    lines = {f"at {clock.time(faulty.seconds)}": _spectrum(faulty, card)}
    if healthy:
        lines[f"healthy, at {clock.time(healthy.seconds)}"] = _spectrum(healthy, card)
    elif "healthy_spectrum" in card.scaling:
        lines["healthy, as the model learnt it"] = np.array(card.scaling["healthy_spectrum"], np.float32)
    bins = min(map(len, lines.values()))
    return {
        "step_hz": step_hz,
        "shaft_hz": shaft_hz(_signal(faulty, card), faulty.rate_hz),
        "lines": [
            {"name": name, "values": [float(f"{value:.3g}") for value in np.nan_to_num(values[:bins])]}
            for name, values in lines.items()
        ],
    }


def _signal(clip: Clip, card: Card) -> Floats:
    return np.concatenate(clip.blocks, axis=1)[: len(card.channels)].astype(np.float32)


def _spectrum(clip: Clip, card: Card) -> Floats:
    """The median over frames as long as the model's, so that a knock or a lost packet counts for little."""
    signal, length = _signal(clip, card), max(2, round(card.window * clip.rate_hz / card.rate_hz))
    signal = np.pad(signal, ((0, 0), (0, max(0, length - signal.shape[1]))), "mean")
    starts = range(0, signal.shape[1] - length + 1, length // 2)
    median: Floats = np.median([amplitude_spectrum(signal[:, at : at + length]) for at in starts], axis=0)
    return median
