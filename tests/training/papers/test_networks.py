import math

import keras
import numpy as np
import pytest

from auvdiag_training.papers.clstm_networks import BODIES
from auvdiag_training.papers.lstm_networks import build_network, minimum_risk


@pytest.mark.parametrize(
    ("body", "count"), [("lstm", 80_645), ("bilstm", 150_789), ("bilstm-attention", 150_789 + 1_642)]
)
def test_parameter_counts_equal_the_papers_tables(body, count):
    assert build_network(body, 196, 8, 5).count_params() == count


@pytest.mark.parametrize("weight", [0.0, 2.0])
def test_minimum_risk_adds_the_expected_cost_to_cross_entropy(weight):
    loss = minimum_risk(((0.0, 0.0), (0.6, 0.0)), weight)
    values = np.asarray(loss(np.array([0, 1]), np.array([[0.75, 0.25], [0.75, 0.25]], np.float32)))
    assert values == pytest.approx([-math.log(0.75), -math.log(0.25) + weight * 0.6 * 0.75], rel=1e-5)


@pytest.mark.parametrize(
    ("arch", "parameters"), list(zip(BODIES, (65_728, 52_736, 45_376, 42_560), strict=True))
)
def test_the_papers_networks_have_the_documented_sizes(arch, parameters):
    frame = keras.Input((2048, 3))
    assert keras.Model(frame, BODIES[arch](frame)).count_params() == parameters
