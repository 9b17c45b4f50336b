"""The spectrum that a report draws beside a thruster that is faulty from the start of its recording."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.features.spectrum import amplitude_spectrum

# The median of about this many frames is as smooth as a plot can show.
FRAMES = 400


def healthy_spectrum(frames: Iterable[Floats], count: int) -> dict[str, tuple[float, ...]]:
    """For a card's `scaling`, from `count` healthy frames."""
    sample = islice(frames, 0, None, 1 + count // FRAMES)
    spectrum = np.median(list(map(amplitude_spectrum, sample)), axis=0)
    return {"healthy_spectrum": tuple(float(f"{each:.3g}") for each in spectrum)}
