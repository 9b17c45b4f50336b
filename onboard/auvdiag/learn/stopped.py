"""How weak a thruster's vibration is when it is stopped."""

import numpy as np
from numpy.typing import ArrayLike

# Frames under this share of the median healthy one were recorded at rest, and say nothing of turning.
AT_REST_SHARE = 0.1
# Leaves room for a thruster that turns more slowly than in any recording.
STOPPED_SHARE = 1 / 3


def stopped_rms_g(healthy_rms_g: ArrayLike) -> float:
    """A card's `stopped_rms_g`, from each healthy frame's RMS. Weaker frames are not to be learnt from."""
    levels = np.asarray(healthy_rms_g, float)
    if not levels.size:
        return 0.0
    return STOPPED_SHARE * float(levels[levels >= AT_REST_SHARE * np.median(levels)].min())
