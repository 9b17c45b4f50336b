import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.models.card import Card
from auvdiag.models.features import View, cross_spectrum, extractor
from auvdiag.models.features.spectrum import amplitude_spectrum, shaft_hz

MODULES = ("cross_spectrum", "waveform", "level")
TURN = 2 * np.pi * np.arange(2048) / 2048


def extract(module, values, scaling=None, **known):
    axes = tuple("xyz"[: len(values)])
    card = Card(
        name="test",
        kind="vibration",
        labels=("normal", "worn"),
        channels=axes,
        units=("g",) * len(axes),
        rate_hz=12_800,
        min_rate_hz=12_800,
        window=2048,
        features=module,
        scaling=scaling or {},
    )
    return extractor(card)(View(np.asarray(values, np.float32), **known))


def noise(axes, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, (axes, 2048))


@pytest.mark.parametrize("module", MODULES)
def test_gravity_changes_nothing(module):
    tilted = noise(3) + np.array([[0.5], [-1.0], [0.2]])
    for level, leaning in zip(extract(module, noise(3)), extract(module, tilted), strict=True):
        np.testing.assert_allclose(leaning, level, atol=1e-3)


@given(
    st.sampled_from(MODULES),
    st.integers(1, 3),
    st.sampled_from([0, 1e-30, 1e-12, 1e-6, 1, 1e5]),
    st.booleans(),
)
def test_any_frame_that_the_engine_admits_gives_finite_float32(module, axes, size_g, pure_tone):
    shape = np.tile(np.cos(1024 * TURN), (axes, 1)) if pure_tone else noise(axes)
    for part in extract(module, size_g * shape):
        assert part.dtype == np.float32
        assert np.isfinite(part).all()


@pytest.mark.parametrize(("lag", "expected"), [(0, 1), (np.pi / 2, 1j), (np.pi, -1)])
def test_the_phase_between_axes_is_read_through_noise(lag, expected):
    features, _ = extract("cross_spectrum", noise(2) + 0.1 * np.cos([2 * TURN, 2 * TURN - lag]))
    lowest_band = features[-2 * cross_spectrum.BANDS :].view(np.complex64)[0]
    assert abs(lowest_band - expected) < 0.15


def test_loudness_moves_only_the_levels():
    (quiet, quiet_summary), (loud, loud_summary) = (
        extract("cross_spectrum", gain * noise(3)) for gain in (1, 10)
    )
    assert np.count_nonzero(abs(loud - quiet) > 1e-2) == 10
    np.testing.assert_allclose(loud_summary - quiet_summary, [np.log(100)] * 3 + [0] * 4, atol=1e-3)


def test_repeated_knocks_stand_out_in_the_envelope():
    steady, _ = extract("cross_spectrum", noise(1))
    knocking, _ = extract("cross_spectrum", noise(1) * (1 + np.cos(10 * TURN)))
    rise = (knocking - steady)[-cross_spectrum.ENVELOPE_BANDS - 8 : -8]
    assert rise.argmax() == 2
    assert rise.max() > 3


@given(st.floats(2, 30))
def test_one_unbalance_has_one_size_at_every_speed(cycles):
    features, _ = extract("cross_spectrum", noise(1) / 100 + 0.02 * cycles**2 * np.cos(cycles * TURN + 1))
    speed, size = np.exp(features[-8:-6])
    assert speed == pytest.approx(cycles, rel=0.06)
    assert 2 * np.sqrt(size) == pytest.approx(0.02, rel=0.2)


def test_a_tone_is_read_in_g_rms_and_taken_for_the_shaft():
    frame = (noise(2) / 10 + 0.5 * np.cos(8 * TURN)).astype(np.float32)
    assert amplitude_spectrum(frame)[8] == pytest.approx(0.5, rel=0.02)
    assert shaft_hz(frame, 12_800) == pytest.approx(50, abs=1)
    assert shaft_hz(noise(2), 12_800) is None


@pytest.mark.parametrize("known", [{"speed_rpm": 1500}, {"command": 1700}])
def test_a_known_speed_is_taken_in_place_of_a_louder_tone(known):
    frame, scaling = (
        noise(1) / 100 + np.cos(12 * TURN) + 0.32 * np.cos(4 * TURN),
        {"commands": (1600, 1800), "speeds_rpm": (1000, 2000)},
    )
    *_, speed, size = np.exp(extract("cross_spectrum", frame, scaling, **known)[0][:-7])
    assert (speed, 2 * np.sqrt(size)) == pytest.approx((4, 0.02), rel=0.1)
    estimated = extract("cross_spectrum", frame, scaling, command=1900)[0]
    assert (np.exp(estimated[-9]), estimated[-1]) == pytest.approx((12, 0), rel=0.05)
    # A model that was trained without speeds computes what it always did.
    assert np.array_equal(extract("cross_spectrum", frame, **known)[0], estimated[:-1])
