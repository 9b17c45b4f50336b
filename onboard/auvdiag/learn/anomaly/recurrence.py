"""What recurs throughout healthy logs is normal. What happened once, or on deck, is not."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The logs are cut into this many parts, and what recurs shows in this many that do not touch.
# So one event may fill a quarter of the logs and still count as one.
PARTS, TIMES = 12, 3


def recurring_peak(values: ArrayLike) -> NDArray[np.float64]:
    """The largest size that recurs along the first axis, which is time. Values are not negative."""
    rows = np.asarray(values, float)
    peaks = np.array([part.max(axis=0, initial=0) for part in np.array_split(rows, PARTS)])
    places = np.indices(peaks.shape)[0]
    for _ in range(TIMES - 1):
        peaks[np.abs(places - peaks.argmax(axis=0)) <= 1] = 0
    return np.asarray(peaks.max(axis=0))


def recurring_run(flags: ArrayLike) -> float:
    """The longest run of true flags that recurs."""
    steps = np.arange(1, np.size(flags) + 1)
    return float(recurring_peak(steps - np.maximum.accumulate(np.where(flags, 0, steps))))
