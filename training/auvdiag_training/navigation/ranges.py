"""How far a window may stray from the training data before the model declines to judge it."""

import numpy as np

from auvdiag.events import Floats
from auvdiag.features.window_stats import summary_names
from auvdiag.models.card import Card, Ranges

# The span leaves out this share of the training windows at each end, and is then widened.
TAIL = 0.002


def fit_ranges(summaries: Floats, card: Card, *, margin: float, tolerated: int) -> Ranges:
    """`margin` is added on each side, as a share of the span."""
    low, high = np.quantile(summaries.astype(float), [TAIL, 1 - TAIL], axis=0)
    extra = margin * (high - low) + 1e-6
    return Ranges(
        summary_names(card), tuple((low - extra).tolist()), tuple((high + extra).tolist()), tolerated
    )
