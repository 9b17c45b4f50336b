from collections import Counter

import numpy as np
import pytest

from auvdiag_training.dataset import Recording
from auvdiag_training.vibration.augment import add_noise, draw
from auvdiag_training.vibration.signals import FRAME, Signal


def signal(values, label=0, name="0"):
    return Signal(values, label, Recording(name=name, spans=()), 1000.0)


def tone(length, cycles_per_frame=200):
    return np.sin(2 * np.pi * cycles_per_frame * np.arange(length)[None] / FRAME).astype(np.float32)


@pytest.mark.parametrize("snr_db", [50, 2, -4])
def test_noise_is_sized_by_each_axis_and_not_by_gravity(snr_db):
    clean = np.vstack([tone(50_000), 0.1 * tone(50_000) + 1])
    added = add_noise(clean, snr_db, np.random.default_rng(0)) - clean
    np.testing.assert_allclose(10 * np.log10(clean.var(axis=1) / added.var(axis=1)), snr_db, atol=0.1)


def test_labels_are_drawn_equally_however_much_was_recorded():
    signals = [signal(tone(FRAME)), signal(tone(9_000), 1, "1"), signal(tone(90_000), 1, "2")]
    drawn = list(draw(signals, 160, np.random.default_rng(0)))
    assert Counter(place for place, _ in drawn) == {0: 80, 1: 40, 2: 40}
    assert {(view.values.shape, view.values.dtype.name) for _, view in drawn} == {((1, FRAME), "float32")}


def test_a_change_of_speed_moves_tones_but_not_resonances():
    random = np.random.default_rng(0)
    hiss = np.fft.rfft(random.normal(size=40_960))
    bins = np.arange(len(hiss)) / 20
    ringing = np.fft.irfft(hiss * (0.3 + 10 * np.exp(-(((bins - 700) / 40) ** 2))))
    views = [view for _, view in draw([signal((ringing + tone(40_960, 60)).astype(np.float32))], 400, random)]
    frames = np.array([view.values[0] for view in views])
    power = (abs(np.fft.rfft(frames)) ** 2).reshape(50, 8, -1).mean(axis=1)
    tones = power[:, :200].argmax(axis=1) / 60
    resonances = (
        np.array([np.convolve(row, np.hanning(81), "same")[300:].argmax() + 300 for row in power]) / 700
    )
    assert np.ptp(tones) > 0.12
    np.testing.assert_allclose(tones * 1000, [view.speed_rpm for view in views[::8]], rtol=0.02)
    assert np.ptp(resonances) < 0.06
