"""How weak a thruster's vibration is when it is stopped."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

# Frames under this share of a turning thruster's were recorded at rest, and say nothing of turning.
AT_REST_SHARE = 0.1
# Noise at rest stays under this multiple of its median.
REST_MARGIN = 2.0
# A thruster turns for at least this many frames in a row, about a second. A knock is briefer.
TURNING_FRAMES = 12
# Leaves room for a thruster that turns more slowly than in any recording.
STOPPED_SHARE = 1 / 3


def stopped_rms_g(healthy_rms_g: ArrayLike) -> float:
    """A card's `stopped_rms_g`, from healthy frames' RMS in order. Weaker ones are not to be learnt from."""
    levels = np.asarray(healthy_rms_g, float)
    if not levels.size:
        return 0.0
    usual = np.median(levels)
    sustained = sliding_window_view(levels, min(TURNING_FRAMES, levels.size)).min(axis=1).max()
    # Where most of the time was spent at rest, the median is no measure of turning.
    resting = levels < (REST_MARGIN if usual < AT_REST_SHARE * sustained else AT_REST_SHARE) * usual
    noise = REST_MARGIN * np.median(levels[resting]) if resting.any() else 0.0
    turning = levels[~resting]
    return float(max(noise, STOPPED_SHARE * turning[turning >= AT_REST_SHARE * np.median(turning)].min()))
