import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace

from auvdiag.channels import OTHER_LIMIT
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.models.card import Card
from auvdiag.models.features import View, extractor

CARD = Card(
    name="test",
    kind="navigation",
    labels=("normal", "leak"),
    channels=("depth", "pressure", "yaw"),
    units=("m", "hPa", "deg"),
    rate_hz=20,
    min_rate_hz=10,
    window=196,
    features="window_stats",
    scaling={"floor": (1e-6,) * 3},
)
NOISE = np.random.default_rng(0).normal(size=(3, 196)).astype(np.float32)
extract = extractor(CARD)


def test_the_summary_is_spread_roughness_and_level_even_in_deep_water():
    values = NOISE * np.float32([[0.02], [1], [1]]) + np.float32([[4000], [0], [0]])
    spread, roughness, level = extract(View(values))[1].reshape(3, 3)[:, 0]
    assert np.exp(spread) == pytest.approx(values[0].std(dtype=float), rel=1e-3)
    assert np.exp(roughness) == pytest.approx(np.abs(np.diff(values[0]))[18:].mean(), rel=0.02)
    assert level == pytest.approx(4000, abs=0.01)


@given(st.floats(-30, 1000), st.floats(-180, 180))
def test_air_pressure_and_heading_change_nothing(pressure, heading):
    moved = NOISE + np.float32([[0], [pressure], [heading]])
    moved[2] = (moved[2] + 180) % 360 - 180
    assert extract(View(moved))[0] == pytest.approx(extract(View(NOISE))[0], abs=1e-3)


def test_the_fill_method_hardly_matters():
    raw = NOISE.copy()
    raw[:, 1:][:, np.random.default_rng(1).random(195) < 0.4] = np.nan
    forward, local = (extract(fill(raw, replace(CARD, fill=name)))[0] for name in ("forward", "local_mean"))
    assert forward == pytest.approx(local, abs=0.02)


READINGS = st.floats(-1e11, 1e11).map(lambda value: 10 * value) | st.just(np.nan)


@given(arrays(float, st.tuples(st.just(3), st.integers(1, 196)), elements=READINGS))
def test_any_window_that_the_engine_admits_gives_finite_features(raw):
    assert not (np.abs(raw) > OTHER_LIMIT).any()
    assert np.isfinite(extract(fill(raw.astype(np.float32), CARD))[0]).all()


def test_the_papers_input_is_scaled_and_padded_with_its_last_row():
    scaling = CARD.scaling | {"median": (1, 1, 1), "iqr": (2, 2, 2)}
    rows, _ = extractor(replace(CARD, features="padded_window", scaling=scaling))(View(NOISE[:, :50]))
    assert rows.shape == (196, 3)
    assert rows[:50] == pytest.approx((NOISE[:, :50].T - 1) / 2)
    assert (rows[50:] == rows[49]).all()
