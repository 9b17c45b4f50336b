"""Puts a navigation baseline's evidence into words and units: what was measured against what was expected."""

import math

import numpy as np

from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card
from auvdiag.models.features.response import CROSS_CHECKS, Response

# A channel is mentioned if its evidence is this share of the strongest, as for blame.
MENTIONED_SHARE, MAX_MENTIONED = 1 / 3, 3
# By figure: the key's suffix and the sentence. Levels keep the channel's own name.
WORDS = {
    "level": ("", "{name} is {measured}"),
    "rest": ("", "{name} was {measured} at rest"),
    "gyro": ("", "{name} reads {measured}"),
    "gravity": ("", "{name} reads {measured}"),
    "trend": (" trend", "{name} changes by {measured} a second"),
    "spread": (" spread", "{name} swings by {measured}"),
    "roughness": (" roughness", "{name} jumps by {measured} between readings"),
}


class Explainer:
    def __init__(self, card: Card) -> None:
        self._figures = Response(card).figures
        self._judged = [int(column) for column in card.scaling["judged"]]
        self._units = dict(zip(card.channels, card.units, strict=True))
        self._quiet = dict(zip(card.channels, card.scaling["quiet"], strict=True))

    def __call__(
        self, features: Floats, evidence: Floats, residuals: Floats, unknown: Mask | None = None
    ) -> tuple[str, dict[str, float], dict[str, float], bool]:
        """The sentence, the measured and expected values, and whether the IMU contradicts itself."""
        if unknown is not None:
            evidence = evidence * ~unknown[self._judged]
        # Every phase's block is zero but the present one's.
        figures = features.reshape(-1, len(self._figures)).sum(axis=0).tolist()
        sentences: dict[str, str] = {}
        measured, expected = {}, {}
        for place in np.argsort(-evidence):
            kind, name = self._figures[self._judged[place]]
            if len(sentences) == MAX_MENTIONED or evidence[place] < MENTIONED_SHARE * evidence.max():
                break
            if name in sentences:
                continue
            value, excess = figures[self._judged[place]], float(residuals[place])
            if kind in CROSS_CHECKS:
                value = figures[self._figures.index(("level", name))]
            pair = (value, value - excess)
            if kind in ("spread", "roughness"):
                pair = (self._size(pair[0], name), self._size(pair[1], name))
            suffix, words = WORDS[kind]
            measured[name + suffix], expected[name + suffix] = (float(f"{each:.3g}") for each in pair)
            now, usual = (f"{each:.3g} {self._units[name]}".rstrip() for each in pair)
            sentences[name] = f"{words.format(name=name, measured=now)} (expected {usual})"
        leading, _ = self._figures[self._judged[evidence.argmax()]]
        return "; ".join(sentences.values()), measured, expected, leading in CROSS_CHECKS

    def _size(self, logarithm: float, name: str) -> float:
        return max(0.0, math.exp(min(logarithm, 100.0)) - self._quiet[name])
