"""The spectrum behind each vibration alarm, beside a healthy one."""

from typing import Any

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features.spectrum import amplitude_spectrum, shaft_hz
from auvdiag.replay.clock import Clock
from auvdiag.replay.summary import Summary
from auvdiag.report.history import History
from auvdiag.report.vibration import Clip, Evidence
from auvdiag.report.watched import Watched

# Most faults of a thruster show within this many multiples of its shaft's speed.
ORDERS = 16
# Below any accelerometer's noise. A logarithmic axis cannot show zero.
FLOOR_G = 1e-5
# A healthy spectrum is shifted to line its orders up. A speed further off than this may be another order.
MAX_SPEED_RATIO = 1.4


def spectra(history: History, summary: Summary, watched: Watched) -> dict[str, Any]:
    """By the alarm's id, for alarms that a model raised."""
    return {
        alarm_id: _compare(evidence, watched.cards[episode.alarm.source], summary.clock)
        for vibration in history.vibration.values()
        for alarm_id, evidence in vibration.evidence.items()
        if (episode := summary.episodes.get(alarm_id)) and episode.alarm.source in watched.cards
    }


def _compare(evidence: Evidence, card: Card, clock: Clock) -> dict[str, Any]:
    """The same thruster a moment earlier is the fairer comparison. Failing that, it is the model's."""
    faulty, healthy = evidence
    shaft = _shaft_hz(faulty, card)
    whole = {f"at {clock.time(faulty.seconds)}": _spectrum(faulty, card)}
    if not healthy and "healthy_spectrum" in card.scaling:
        whole["healthy, as the model learnt it"] = np.array(card.scaling["healthy_spectrum"], np.float32)
    by_order = dict(whole)
    if healthy:
        name, values = f"healthy, at {clock.time(healthy.seconds)}", _spectrum(healthy, card)
        whole[name] = values
        earlier = _shaft_hz(healthy, card)
        if shaft and earlier and 1 / MAX_SPEED_RATIO < earlier / shaft < MAX_SPEED_RATIO:
            places = np.arange(len(values))
            values = np.interp(places * earlier / shaft, places, values).astype(np.float32)
            name += f", shifted from {earlier * 60:.0f} r/min"
        by_order[name] = values
    step_hz, bins = card.rate_hz / card.window, min(map(len, whole.values()))
    order_bins = min(bins, round((ORDERS + 0.5) * (shaft or 0) / step_hz))
    return {
        "step_hz": step_hz,
        "shaft_hz": shaft,
        "orders": _lines(by_order, order_bins),
        "whole": _lines(whole, bins),
    }


def _lines(spectra: dict[str, Floats], bins: int) -> list[dict[str, Any]]:
    return [
        {"name": name, "values": [float(f"{g:.3g}") for g in np.nan_to_num(values[:bins]).clip(FLOOR_G)]}
        for name, values in spectra.items()
    ]


def _shaft_hz(clip: Clip, card: Card) -> float | None:
    """A stated speed counts if its orders are at least a bin apart."""
    stated = abs(clip.speed_rpm or 0) / 60
    if card.rate_hz / card.window <= stated < clip.rate_hz:
        return stated
    return shaft_hz(_signal(clip, card), clip.rate_hz)


def _signal(clip: Clip, card: Card) -> Floats:
    return np.concatenate(clip.blocks, axis=1)[: len(card.channels)].astype(np.float32)


def _spectrum(clip: Clip, card: Card) -> Floats:
    """The RMS over frames as long as the model's, so that its bins are the model's too."""
    signal, length = _signal(clip, card), max(2, round(card.window * clip.rate_hz / card.rate_hz))
    signal = np.pad(signal, ((0, 0), (0, max(0, length - signal.shape[1]))), "mean")
    starts = range(0, signal.shape[1] - length + 1, length // 2)
    each = [amplitude_spectrum(signal[:, at : at + length]) for at in starts]
    rms: Floats = np.sqrt(np.square(each, dtype=float).mean(axis=0)).astype(np.float32)
    return rms
