"""A simulated dive as an array for each channel."""

import numpy as np


def traces(samples):
    samples = list(samples)
    return {name: np.array([each.values[name] for each in samples]) for name in samples[0].values}
