"""A vibration frame as a person reads it, for reports."""

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Floats
from auvdiag.models.features.cross_spectrum import SHAFT_HZ

# Padding a frame to this many times its length places a tone between the bins.
PADDING = 8
# A tone has this many times the amplitude of the median low bin. Noise alone reaches about three.
PROMINENCE = 4.0


def amplitude_spectrum(frame: Floats, padding: int = 1) -> NDArray[np.float64]:
    """In g RMS for each bin of the rfft, over all axes, under a Hann window."""
    taper = np.hanning(frame.shape[1])
    spectra = np.fft.rfft((frame - frame.mean(axis=1, keepdims=True)) * taper, padding * len(taper))
    return np.asarray(np.sqrt(2 * np.square(np.abs(spectra)).sum(axis=0)) / taper.sum())


def shaft_hz(frame: Floats, rate_hz: float) -> float | None:
    """The strongest low tone, favouring the slower of two that are alike. None if none stands out."""
    amplitudes = amplitude_spectrum(frame, PADDING)
    frequencies = np.fft.rfftfreq(PADDING * frame.shape[1], 1 / rate_hz)
    low = slice(PADDING, max(2 * PADDING, int(frequencies.searchsorted(SHAFT_HZ))))
    place = low.start + int(np.argmax(np.square(amplitudes[low]) / frequencies[low]))
    stands_out = amplitudes[place] > PROMINENCE * np.median(amplitudes[: 4 * low.stop])
    return float(frequencies[place]) if stands_out else None
