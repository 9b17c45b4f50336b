import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auvdiag.learn.anomaly.graph import build_graph
from auvdiag.learn.anomaly.normal import Check, Windows, learn
from auvdiag.models.runtime import open_session
from auvdiag.models.save import IR_VERSION

FOLLOWS = Check(judged=(2, 3), floors=(1e-3, 1e-3), given=(1,), given_floors=(1e-3,))


def windows(seed, count=400):
    """Column 2 follows column 1 closely, and column 3 is noise."""
    cause, *noise = np.random.default_rng(seed).normal(size=(3, count))
    figures = np.column_stack([np.ones(count), cause, 10 * cause + 0.1 * noise[0], noise[1]])
    return Windows(figures, np.zeros(count, int), np.arange(count), np.arange(count) + 1)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_fresh_healthy_figures_stay_inside_and_a_broken_relation_does_not(seed):
    normal = learn(windows(seed), FOLLOWS)
    assert np.mean(normal.squares(windows(seed + 1).figures).sum(axis=1) > 1) < 0.01
    assert normal.squares(np.array([[1.0, 0, 2, 0]])).sum() > 1


def test_limits_widen_under_unfamiliar_causes():
    squares = learn(windows(0), FOLLOWS).squares(np.array([[1.0, 0, 0, 8], [1.0, 50, 500, 8]]))
    assert squares[0].sum() > 1 > squares[1].sum()


def test_overlapping_windows_count_once():
    starts = np.arange(91)
    assert Windows(np.ones((91, 1)), starts * 0, starts, starts + 10).independent() == pytest.approx(10)


def test_the_graph_computes_what_was_learnt():
    normal, figures = learn(windows(0), FOLLOWS), windows(1, 20).figures * [1, 1, 1, 5]
    graph = build_graph([[normal]], [FOLLOWS], np.eye(4)[:, 2:])
    graph.ir_version = IR_VERSION
    probabilities, blame, _, residuals = open_session(graph.SerializeToString()).run(
        None, {"figures": figures.astype("f4")}
    )
    squares = normal.squares(figures)
    np.testing.assert_allclose(residuals, figures @ normal.residual, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(blame, squares, rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(probabilities[:, 1] / probabilities[:, 0], squares.sum(axis=1) ** 2, rtol=1e-3)
