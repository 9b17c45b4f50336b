import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag_training.evaluation.metrics import confusion, figures, share
from auvdiag_training.evaluation.trials import Trial

LABELS, COSTS = ("normal", "leak"), ((0, 0), (0.6, 0))


def test_the_interval_is_wilsons():
    found = share([True] * 8 + [False] * 2)
    assert (found.low, found.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=50), st.integers(1, 5))
def test_repeating_the_same_recordings_does_not_narrow_the_interval(hits, repeats):
    once, repeated = share(hits), share(hits * repeats, list(range(len(hits))) * repeats)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert once.low - 1e-9 <= once.value <= once.high + 1e-9


def said(truth, label):
    sure = {name: 0.95 if name == label else 0.05 for name in LABELS}
    return Trial("dive", truth, "Clean", label, sure if label else None, False)


def test_no_verdict_has_its_own_column_and_costs_as_much_as_a_miss():
    trials = [said("normal", "normal"), said("leak", None), said("leak", "leak")]
    assert confusion(trials, LABELS).tolist() == [[1, 0, 0], [0, 1, 1]]
    assert figures(trials, LABELS, COSTS)["mean cost"] == pytest.approx(0.2)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    trials = [said(truth, "normal") for truth in ("normal", "normal", "normal", "leak")]
    assert figures(trials, LABELS, COSTS)["calibration error"] == pytest.approx(0.2)
