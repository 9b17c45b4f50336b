import numpy as np
import pytest

from auvdiag.models.card import Card
from auvdiag_training.calibration import Play, Rows, fit_alarms, fit_run
from auvdiag_training.discriminants import Tuning, fit_classifier, mix

CARD = Card(
    name="test",
    kind="vibration",
    labels=("normal", "worn", "bent"),
    channels=("x",),
    units=("g",),
    rate_hz=8_000,
    min_rate_hz=8_000,
    window=2048,
    features="level",
)


def test_the_network_computes_what_was_fitted():
    random = np.random.default_rng(0)
    truth, regimes = random.integers(3, size=600), random.integers(2, size=600)
    features = random.normal(size=(600, 5)) + np.eye(5)[truth] + 2 * np.eye(5)[3 + regimes]
    classifier, sharpness, limits = (
        fit_classifier(features, truth, regimes, 2, Tuning(0.1, 3, slice(1, 4))),
        np.array([0.5, 2]),
        np.array([1.5, 3]),
    )
    wanted = np.column_stack(mix(*classifier.read(features), sharpness, limits))
    np.testing.assert_allclose(classifier.network(sharpness, limits)(features), wanted, atol=1e-4)


def test_labels_that_differ_only_by_recording_get_soft_probabilities():
    random, pieces = np.random.default_rng(0), []
    for number in range(24):
        features = (random.normal(size=20) + random.normal(0, 0.1, (50, 20))).astype(np.float32)
        pieces += [Rows(features, np.zeros(50, int), number % 3, (number,), step_s) for step_s in (None, 0.1)]
    fresh = fit_run(pieces, CARD, Tuning(0.03, 3), 0).network(random.normal(size=(100, 20)))
    assert np.mean(np.max(fresh[:, :3], axis=1)) < 0.6


def test_a_label_that_health_is_taken_for_needs_more_evidence():
    def play(label, *runs):
        said = [np.eye(3)[each].tolist() for each, steps in runs for _ in range(steps)]
        return Play(label, 0.1, said, [False] * len(said))

    plays = [play(0, (0, 50), (1, 30), (0, 50)), play(1, (1, 200)), play(2, (2, 200))]
    thresholds = fit_alarms(plays, CARD).thresholds
    assert 3 < thresholds["worn"] < 10
    assert thresholds["bent"] == pytest.approx(0.8)
