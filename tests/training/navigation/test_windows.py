import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from auvdiag_training.navigation.loss import PATTERNS, SHARES, lost
from auvdiag_training.navigation.survey import survey
from auvdiag_training.navigation.windows import draw_windows
from auvdiag_training.request import Recipe


@given(st.integers(10, 300), st.sampled_from(PATTERNS), st.sampled_from(SHARES), st.integers(0, 99))
def test_exact_counts_are_lost_and_the_first_and_last_packet_arrive(length, pattern, share, seed):
    mask = lost(length, pattern, share, np.random.default_rng(seed))
    assert mask.sum() == round(share * length)
    assert not mask[0] and not mask[-1]
    assert pattern != "block" or np.count_nonzero(np.diff(mask)) <= 2


def test_windows_are_balanced_finite_and_of_every_kind(fleet, loaded):
    card, stretches = survey(*loaded(fleet(seconds=25)), Recipe())
    windows = list(draw_windows(stretches, card, 150, np.random.default_rng(0)))
    assert np.bincount([each.stretch.label for each in windows]).tolist() == [150, 150]
    assert all(np.isfinite(each.view.values).all() for each in windows)
    kinds = {(each.start > 0, each.view.values.shape[1] < 196, each.view.real is None) for each in windows}
    assert len(kinds) == 8
