"""Student's t in place of the normal distribution, so that one outlier counts for little.

Each function takes the normalised innovation squared: the innovation's square over its variance.
"""

import numpy as np

from auvdiag.estimation.store import Array

DEGREES_OF_FREEDOM = 5.0


def deviance(squared: Array) -> Array:
    """Minus twice the log density, but for a constant. Under a normal distribution it is `squared`."""
    return (DEGREES_OF_FREEDOM + 1) * np.log1p(squared / DEGREES_OF_FREEDOM)


def inflation(squared: Array, counted: Array) -> Array:
    """What the variance must gain, as a multiple of itself, for the innovation to count as `counted`."""
    return np.maximum(squared / (counted + 1e-9) - 1, 0)


def adapted_scale(scale: Array, squared: Array, rate: float) -> Array:
    """One step of the maximum-likelihood estimate of the noise's scale, which never falls below 1."""
    weighted = (DEGREES_OF_FREEDOM + 1) * squared / (DEGREES_OF_FREEDOM + squared)
    return np.maximum(scale * (1 + (weighted - 1) * rate), 1.0)
