"""The first paper's input: [step, channel], scaled by median and IQR, padded with its last row."""

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View, window_stats


def build(card: Card) -> Extractor:
    median, iqr = (np.array(card.scaling[name], np.float32) for name in ("median", "iqr"))
    statistics = window_stats.build(card)
    steps = np.arange(card.window)

    def extract(view: View) -> tuple[Floats, Floats]:
        rows = view.values.T.take(steps, axis=0, mode="clip")
        # This model does see air pressure, so its levels are bounded as they are.
        summary = statistics(view)[1]
        summary[-len(median) :] = view.values.mean(axis=1)
        return (rows - median) / iqr, summary

    return extract
