import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag_training.metrics import NO_VERDICT, calibration, confusion, mean_cost, share


def test_the_interval_is_wilsons():
    found = share([True] * 8 + [False] * 2)
    assert (found.low, found.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=50), st.integers(1, 5))
def test_repeating_the_same_recordings_does_not_narrow_the_interval(hits, repeats):
    once, repeated = share(hits), share(hits * repeats, list(range(len(hits))) * repeats)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert once.low - 1e-9 <= once.value <= once.high + 1e-9


def test_no_verdict_has_its_own_column_and_costs_as_much_as_a_miss():
    truth, verdicts = np.array([0, 1, 1]), np.array([0, NO_VERDICT, 1])
    assert confusion(truth, verdicts, 2).tolist() == [[1, 0, 0], [0, 1, 1]]
    assert mean_cost(truth, verdicts, ((0, 0), (0.6, 0))) == pytest.approx(0.2)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    found = calibration(np.array([0, 0, 0, 1]), np.array([[0.95, 0.05]] * 4))
    assert found.expected_error == pytest.approx(0.2)
