import numpy as np
import pytest
from scipy.special import softmax

from auvdiag_training.metrics import calibration
from auvdiag_training.navigation.discriminants import Layer, fit_discriminants
from auvdiag_training.navigation.mixture import CLIP, PHASES, fit_blend, fold_into_network, mix


def test_discriminants_give_the_true_log_odds_of_two_gaussians():
    random = np.random.default_rng(0)
    truth = np.arange(20_000) % 2
    features = random.normal(size=(len(truth), 3)) + np.outer(truth, [2, 0, 0])
    layer = fit_discriminants(features, truth, np.ones(len(truth)), np.full(3, 0.5))
    scores = layer.scores(np.array([[2.0, 0, 0], [1, 1, 1]]))
    assert scores[:, 1] - scores[:, 0] == pytest.approx([2, 0], abs=0.1)


def test_the_blend_calibrates_an_overconfident_expert_and_ignores_a_useless_one():
    random = np.random.default_rng(0)
    honest = random.normal(0, 2, (3000, 3))
    truth = (honest + random.gumbel(size=honest.shape)).argmax(axis=1)
    linear = np.repeat(5 * honest[:, None], PHASES, axis=1)
    joint = random.normal(0, 2, linear.shape)
    probabilities = mix(linear, joint, fit_blend(linear, joint, truth, dives=3000))
    assert np.abs(probabilities - softmax(honest, axis=1)).mean() < 0.02
    assert calibration(truth, probabilities).expected_error < 0.04


def test_the_folded_network_computes_the_mixture():
    normal = np.random.default_rng(0).normal
    experts = [Layer(normal(size=(6, 4)), normal(size=4), normal(size=(4, 3))) for _ in range(PHASES)]
    members = [Layer(normal(size=(6, 5)), normal(size=5), normal(size=(5, 3 * PHASES))) for _ in range(2)]
    centre, spread, blend, raw = (
        normal(size=6),
        np.full(6, 0.5),
        normal(size=(2, PHASES)),
        normal(size=(9, 6)),
    )
    features = np.clip((raw - centre) / spread, -CLIP, CLIP)
    linear = np.stack([expert.scores(features) for expert in experts], axis=1)
    joint = np.mean([member.scores(features) for member in members], axis=0).reshape(linear.shape)
    network = fold_into_network(centre, spread, experts, members, blend)
    assert np.asarray(network(raw)) == pytest.approx(mix(linear, joint, blend), abs=1e-4)
