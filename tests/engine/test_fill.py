import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.engine.streams.navigation.fill import fill
from rig import card

NAN = np.nan


def filled(rows, method, channels=None, **changes):
    channels = channels or ("depth",) * len(rows)
    return fill(np.array(rows, np.float32), card(channels=channels, fill=method, **changes))


def by_the_paper(row, method):
    result = []
    for index, value in enumerate(row):
        before = [each for each in row[:index] if each == each]
        after = [each for each in row[index + 1 :] if each == each]
        if value != value and method == "forward":
            value = (before[-1:] or after[:1] or [0])[0]
        elif value != value:
            value = np.mean(before[-2:] + after[:2] or [0])
        result.append(value)
    return result


@pytest.mark.parametrize("method", ["forward", "local_mean"])
@given(st.data())
def test_matches_the_definition_on_any_pattern_of_loss(method, drawn):
    width = drawn.draw(st.integers(1, 20))
    cell = st.just(NAN) | st.integers(-900, 900).map(float)
    rows = drawn.draw(st.lists(st.lists(cell, min_size=width, max_size=width), min_size=1, max_size=4))
    view = filled(rows, method)
    np.testing.assert_allclose(view.values, [by_the_paper(row, method) for row in rows], atol=1e-3)
    assert (view.real is None) if not np.isnan(rows).any() else (view.real == ~np.isnan(rows)).all()


@pytest.mark.parametrize(("row", "expected"), [([178, NAN, -176], -179), ([358, NAN, 6], 2)])
def test_angles_average_round_the_circle(row, expected):
    assert filled([row], "local_mean", ("yaw",)).values[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["forward", "local_mean"])
def test_a_channel_with_no_reading_takes_its_mean(method):
    assert filled([[1, NAN], [NAN, NAN]], method, means=(0.0, 7.0)).values.tolist() == [[1, 1], [7, 7]]
