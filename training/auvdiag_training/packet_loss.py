"""The three ways in which readings go missing, for training and for evaluation."""

from typing import Literal

import numpy as np

from auvdiag.events import Mask

# Scattered readings of one channel; scattered whole packets; one block of whole packets.
Pattern = Literal["channel", "packets", "block"]
PATTERNS: tuple[Pattern, ...] = ("channel", "packets", "block")
SHARES = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8)


def lost(length: int, pattern: Pattern, share: float, random: np.random.Generator) -> Mask:
    """Which packets are hit: exactly that share, and never the first or the last."""
    mask = np.zeros(length, bool)
    count = min(round(share * length), length - 2)
    if count <= 0:
        return mask
    if pattern == "block":
        start = random.integers(1, length - count)
        mask[start : start + count] = True
    else:
        mask[1 + random.permutation(length - 2)[:count]] = True
    return mask
