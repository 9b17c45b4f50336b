"""Each vibration axis's RMS and nothing else: the control that shows what loudness alone gives away."""

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View

# Added to powers in g², so that silence has a logarithm. It is far below any sensor's noise.
SILENCE = np.float32(1e-18)


def summary_names(card: Card) -> tuple[str, ...]:
    return tuple(f"level of {axis}" for axis in card.channels)


def log_power(values: Floats) -> Floats:
    power: Floats = np.log(values.var(axis=1) + SILENCE)
    return power


def build(card: Card) -> Extractor:
    def extract(view: View) -> tuple[Floats, Floats]:
        power = log_power(view.values)
        return power, power

    return extract
