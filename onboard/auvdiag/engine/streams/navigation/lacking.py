"""Which channels of a window a baseline must do without, and whether enough are left."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from auvdiag.channels import PWMS, is_command
from auvdiag.models.card import Card
from auvdiag.models.features import View

# A channel has dropped out if others went on without it for this many of its usual gaps, since what is
# filled in would contradict them. That is at least, and at most, these shares of the span that is judged.
DROP_OUT_GAPS, LEAST_SHARE, MOST_SHARE = 4, 0.1, 1 / 3
# A verdict needs this many sensed channels, or else half of the model's.
ENOUGH_CHANNELS = 3


def dropped_out(view: View, card: Card, min_readings: int) -> set[str]:
    """The channels that have too few readings in the window, or too long a gap."""
    if view.real is None or view.counts is None:
        return set()
    span = int(card.scaling["span"][0])
    real = view.real[:, -span:]
    # Steps that every channel lost are no channel's own gap.
    real = real[:, real.any(axis=0)]
    steps = np.arange(1, real.shape[1] + 1)
    longest = (steps - np.maximum.accumulate(real * steps, axis=1)).max(axis=1, initial=0)
    usual = len(steps) / np.maximum(real.sum(axis=1), 1)
    gapped = longest > np.clip(DROP_OUT_GAPS * usual, LEAST_SHARE * span, MOST_SHARE * span)
    return set(compress(card.channels, gapped | (np.array(view.counts) < min_readings)))


def is_enough(card: Card, lacking: Collection[str]) -> bool:
    """Whether what is left can be judged. The heading alone says nothing."""
    if card.scaling.get("launch_ages") and any(name == "depth" or name in PWMS for name in lacking):
        # These tell a launch from cruising.
        return False
    sensed = [name for name in card.channels if not (is_command(name) or name in (*card.commands, "yaw"))]
    return sum(name not in lacking for name in sensed) >= min(ENOUGH_CHANNELS, len(sensed) / 2)
