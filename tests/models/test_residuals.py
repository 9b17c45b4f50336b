import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.models.card import Card
from auvdiag.models.features import extractor, residuals

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(3, 196)).astype(np.float32)
PWM = RANDOM.uniform(1100, 1900, (2, 196)).astype(np.float32)


def extract(values, commands=0, **scaling):
    """Each command turns the vehicle by ten times its share of full scale."""
    response = np.zeros((3, 4 + commands * residuals.LAGS * residuals.CURVE_TERMS))
    response[2, 4 :: residuals.LAGS * residuals.CURVE_TERMS] = 10
    scaling |= {
        "neutral": (1500,) * commands,
        "reach": (400,) * commands,
        "lowest": (-1e30,) * 3,
        "highest": (1e30,) * 3,
    }
    card = Card(
        name="test",
        kind="navigation",
        labels=("normal", "leak"),
        channels=("pressure", "yaw", "yaw_rate", "pwm1", "pwm2")[: 3 + commands],
        units=(),
        rate_hz=20,
        min_rate_hz=10,
        window=196,
        features="residuals",
        scaling=scaling | {"response": tuple(response.ravel()), "noise": (1, 1, 1)},
    )
    return extractor(card)(fill(np.asarray(values, np.float32), card))[0]


@given(st.floats(-30, 1000), st.floats(-180, 180))
def test_air_pressure_and_heading_change_nothing(pressure, heading):
    moved = NOISE + np.float32([[pressure], [heading], [0]])
    moved[1] = (moved[1] + 180) % 360 - 180
    assert extract(moved, launch=()) == pytest.approx(extract(NOISE, launch=()), abs=1e-3)


def test_one_jolt_hardly_moves_the_roughness():
    jolted = NOISE.copy()
    jolted[2, 100] = 1500
    assert extract(jolted)[5] == pytest.approx(extract(NOISE)[5], abs=0.1)


@pytest.mark.parametrize("weak", [0, 1])
def test_a_weak_thruster_shows_alike_whichever_it_is(weak):
    asked = (PWM - 1500) / 400
    thrust = 10 * np.sign(asked) * np.maximum(abs(asked) - residuals.DEAD_BAND, 0)

    def least_gain(share):
        turning = NOISE[2] / 5 + share * thrust[weak] + thrust[1 - weak]
        return extract([*NOISE[:2], turning, *PWM], 2)[-residuals.SUSPECT_FIGURES]

    assert (least_gain(1), least_gain(0.9)) == pytest.approx((0, -0.1), abs=0.02)


READINGS = st.floats(-1e11, 1e11).map(lambda value: 10 * value) | st.just(np.nan)


@given(arrays(float, st.tuples(st.just(3), st.integers(1, 196)), elements=READINGS), st.integers(0, 2))
def test_any_window_that_the_engine_admits_gives_finite_features(raw, commands):
    assert np.isfinite(extract([*raw, *PWM[:commands, : raw.shape[1]]], commands)).all()
