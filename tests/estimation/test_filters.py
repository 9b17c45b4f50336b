import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.estimation import robust
from auvdiag.estimation.bank import NEVER, Bank
from auvdiag.estimation.bias import BiasEstimator
from auvdiag.estimation.kalman import KalmanFilter
from auvdiag.estimation.store import stored


def column(*values):
    return np.array(values, float)[:, None]


def test_constant_states_come_out_as_least_squares_gives_them():
    random = np.random.default_rng(0)
    inputs, measured = random.normal(size=(40, 2)), random.normal(size=40)
    line = KalmanFilter(("slope", "offset"), (1,), {})
    line.restart("slope", 4.0)
    line.restart("offset", 4.0)
    for row, y in zip(inputs, measured, strict=True):
        line.update(line.innovation(y, row[:, None], 0.25))
    covariance = np.linalg.inv(inputs.T @ inputs / 0.25 + np.eye(2) / 4)
    assert line.covariance[..., 0] == pytest.approx(covariance)
    assert line.mean[:, 0] == pytest.approx(covariance @ inputs.T @ measured / 0.25)


def test_each_random_walk_of_a_batch_reaches_its_own_steady_gain():
    process = np.array([[0.01, 1.0, 9.0]])
    walks = KalmanFilter(("level",), (3,), {})
    for _ in range(300):
        walks.predict(np.ones((1, 3)), process)
        gain = walks.update(walks.innovation(np.zeros(3), np.ones((1, 3)), 1.0))
    predicted = (process + np.sqrt(process**2 + 4 * process)) / 2
    assert gain == pytest.approx(predicted / (predicted + 1))


def test_a_missing_measurement_changes_only_the_other_filters():
    pair = KalmanFilter(("level",), (2,), {})
    pair.restart("level", 1.0)
    pair.update(pair.innovation(np.array([np.nan, 2.0]), np.ones((1, 2)), 1.0))
    assert pair.mean.tolist() == [[0.0, 1.0]] and pair.variance.tolist() == [[1.0, 0.5]]


def test_a_stored_array_is_found_again_as_it_was_left():
    store = {}
    stored(store, "a", (2, 2), 1.0)[0, 1] = 5.0
    assert stored(store, "a", (2, 2)).tolist() == [[1.0, 5.0], [1.0, 1.0]]


def test_the_noise_scale_follows_noise_of_students_distribution():
    scale, found = np.ones(1), []
    for error in 3 * np.random.default_rng(0).standard_t(robust.DEGREES_OF_FREEDOM, 6000):
        scale = robust.adapted_scale(scale, error**2 / scale, 0.01)
        found.append(scale[0])
    assert np.mean(found[1000:]) == pytest.approx(9, rel=0.1)


@given(st.floats(10, 1e6))
def test_an_inflated_outlier_counts_as_its_deviance(squared):
    counted = robust.deviance(np.array(squared))
    assert squared / (1 + robust.inflation(squared, counted)) == pytest.approx(counted)


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=40))
def test_a_bank_of_two_is_pages_cusum(ratios):
    bank, entries, cusum = Bank(2, {}), np.array([[0.0, NEVER], [-5.0, 0.0]]), 0.0
    for ratio in ratios:
        bank.branch(entries)
        bank.weigh(np.array([0.0, ratio]))
        cusum = max(cusum, 0.0) + ratio
    assert bank.log_weights[1] - bank.log_weights[0] == pytest.approx(cusum - 5, abs=1e-6)


def test_a_bank_finds_which_change_it_was_and_when():
    means, entries = np.array([0.0, 1.0, 3.0, -3.0]), np.where(np.eye(4), 0.0, NEVER)
    entries[1:, 0], bank = -8.0, Bank(4, {})
    for step, noise in enumerate(np.random.default_rng(0).normal(size=120)):
        bank.branch(entries)
        bank.weigh(-((3 * (step >= 100) + noise - means) ** 2) / 2)
    assert bank.probabilities()[2] > 0.999 and bank.ages[2] == pytest.approx(20, abs=1)


def test_a_separate_bias_equals_a_state_of_the_filter():
    random = np.random.default_rng(1)
    whole, plain = KalmanFilter(("level", "bias"), (1,), {}), KalmanFilter(("level",), (1,), {})
    for each in (whole, plain):
        each.variance[:] = 2.0
    bias = BiasEstimator(1, 1, 1, {})
    for regressor, y in random.normal(size=(50, 2)):
        whole.predict(column(0.9, 1), column(0.1, 0))
        whole.update(whole.innovation(y, column(1, regressor), 0.5))
        plain.predict(column(0.9), column(0.1))
        found = plain.innovation(y, column(1), 0.5)
        bias.update(
            column(regressor), column(0.9), column(1), plain.update(found), found.value, 1 / found.variance
        )
    mean, variance = bias.posterior(np.ones((1, 1)), np.zeros((1, 1)), column(2))
    assert (mean.item(), variance.item()) == pytest.approx((whole.mean[1, 0], whole.variance[1, 0]))
