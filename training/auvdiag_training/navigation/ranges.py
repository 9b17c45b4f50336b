"""How far a window may stray from the training data before the model declines to judge it."""

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card, Ranges
from auvdiag.models.features.window_stats import summary_names

# This share of the training windows at each end does not stretch the span.
TAIL = 0.01


def fit_ranges(summaries: Floats, card: Card, *, margin: float, tolerated: int) -> Ranges:
    """Each end moves outwards by `margin` times its distance from the median."""
    low, median, high = np.quantile(summaries.astype(float), [TAIL, 0.5, 1 - TAIL], axis=0)
    # A figure that never varied must still survive rounding to float32.
    slack = 1e-4 * (1 + np.abs(median))
    low, high = low - margin * (median - low) - slack, high + margin * (high - median) + slack
    return Ranges(summary_names(card), tuple(low.tolist()), tuple(high.tolist()), tolerated)
