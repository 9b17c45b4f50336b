"""Training frames as another day might give them. Every architecture is trained on these."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from auvdiag.events import Floats
from auvdiag.models.features import View
from auvdiag_training.vibration.signals import FRAME, Signal

# Frames that are cut from one signal at a time, and share a change of speed.
BATCH = 8
# This share of the frames is left clean, and the rest have white noise in this span of SNR.
CLEAN_SHARE = 0.25
SNR_DB = (-6.0, 14.0)
# This share of the frames runs faster or slower, by up to this much.
SPEED_SHARE = 0.4
SPEED_CHANGE = 0.15
# Below about this bin lie the first shaft orders, and no resonance. They grow with the square of the
# speed, and the rest of the spectrum with this power of it.
ORDER_BINS = 32
BROADBAND_POWER = 1.5
# Spectral detail narrower than about this many bins is taken to move with the shaft.
RESONANCE_BINS = 8
# Standard deviations in nepers: of the gain, of each axis's own, and of a smooth curve over frequency.
GAIN, AXIS_GAIN, COLOUR = 0.15, 0.05, 0.2
# The first orders get only this share of those gains, since their size tells a fault's severity.
ORDER_GAIN_SHARE = 0.3

_BINS = np.arange(FRAME // 2 + 1, dtype=np.float32)
_GAIN_SHARES = 1 - (1 - ORDER_GAIN_SHARE) / (1 + (_BINS / ORDER_BINS) ** 2)
_OCTAVES = np.log(_BINS + 30)
_CURVES = np.cos(np.pi * np.outer(np.arange(1, 13), (_OCTAVES - _OCTAVES[0]) / np.ptp(_OCTAVES)))
_COLOURS = (_CURVES * COLOUR * np.sqrt(2 / len(_CURVES))).astype(np.float32)


def add_noise(values: Floats, snr_db: ArrayLike, random: np.random.Generator) -> Floats:
    """White Gaussian noise, sized by each axis's own power about its mean."""
    ratio: Floats = np.power(10, -np.asarray(snr_db, np.float32) / 20)
    size = values.std(axis=-1, keepdims=True) * ratio
    noisy: Floats = values + size * random.standard_normal(values.shape, np.float32)
    return noisy


def draw(signals: Sequence[Signal], count: int, random: np.random.Generator) -> Iterator[tuple[int, View]]:
    """About `count` frames, each with its signal's place. Labels get as many each, as do their recordings."""
    lengths: Counter[tuple[int, str]] = Counter()
    for signal in signals:
        lengths[signal.label, signal.recording.name] += signal.values.shape[1]
    recordings = Counter(label for label, _ in lengths)
    shares = [
        it.values.shape[1] / lengths[it.label, it.recording.name] / recordings[it.label] for it in signals
    ]
    batches = np.rint(np.cumsum([0, *shares]) * count / BATCH / len(recordings))
    for place in np.repeat(np.arange(len(signals)), np.diff(batches).astype(int)).tolist():
        frames, faster = _vary(signals[place].values, random)
        speed_rpm = signals[place].speed_rpm
        yield from ((place, View(frame, speed_rpm=speed_rpm and faster * speed_rpm)) for frame in frames)


def _vary(values: Floats, random: np.random.Generator) -> tuple[Floats, float]:
    """A batch of frames, and how many times faster their shaft turns."""
    length = FRAME
    if random.random() < SPEED_SHARE:
        wanted = FRAME * np.exp(random.uniform(-SPEED_CHANGE, SPEED_CHANGE))
        length = min(fft.next_fast_len(int(wanted)), values.shape[1])
    starts = random.integers(values.shape[1] - length + 1, size=BATCH)
    spectra = fft.rfft(sliding_window_view(values, length, 1)[:, starts].swapaxes(0, 1), norm="forward")
    spectra[..., 0] = 0
    if length != FRAME:
        spectra *= _speed_gains(np.square(np.abs(spectra)).mean(axis=0), length / FRAME)
    spectra = spectra[..., : FRAME // 2 + 1]

    axes = len(values)
    gains = random.standard_normal((BATCH, axes, len(_COLOURS)), np.float32) @ _COLOURS
    gains += random.normal(0, GAIN, (BATCH, 1, 1)) + random.normal(0, AXIS_GAIN, (BATCH, axes, 1))
    frames = fft.irfft(
        spectra * np.exp(gains * _GAIN_SHARES)[..., : spectra.shape[-1]], FRAME, norm="forward"
    )
    snr_db = np.where(random.random(BATCH) < CLEAN_SHARE, np.inf, random.uniform(*SNR_DB, BATCH))
    return add_noise(frames, snr_db[:, None, None], random), length / FRAME


def _speed_gains(power: Floats, speed: float) -> Floats:
    """Playing a signal faster moves its whole spectrum, but a faster shaft moves only the tones.

    These gains put the spectrum's smooth outline back where it was, and make it louder.
    """
    outline = gaussian_filter1d(power, RESONANCE_BINS) + 1e-20
    bins = np.arange(power.shape[1], dtype=np.float32)
    wanted = np.array([np.interp(bins * speed, bins, row) for row in outline], np.float32)
    orders = 1 / (1 + (bins / ORDER_BINS) ** 6)
    gains: Floats = orders * speed**2 + (1 - orders) * speed**BROADBAND_POWER * np.sqrt(wanted / outline)
    return gains
