import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from auvdiag.learn.folds import grouped_folds


@settings(max_examples=40)
@given(st.lists(st.integers(0, 11), min_size=1), st.integers(2, 5), st.integers(0, 9))
def test_every_group_is_held_out_once_and_whole_and_every_fold_has_every_label(groups, count, seed):
    groups = np.array(groups)
    folds = grouped_folds(groups, count, groups % 2, seed)
    assert sorted(np.concatenate(folds)) == list(range(len(groups)))
    assert sum(len(set(groups[fold])) for fold in folds) == len(set(groups))
    assert all(set(groups[fold] % 2) == set(groups % 2) for fold in folds)


def test_folds_are_even_and_follow_the_seed():
    labels = np.arange(120) % 5
    folds = grouped_folds(range(120), 5, labels, seed=1)
    assert [len(fold) for fold in folds] == [24] * 5
    assert all(set(np.bincount(labels[fold])) == {4, 5} for fold in folds)
    assert folds[0].tolist() != grouped_folds(range(120), 5, labels, seed=2)[0].tolist()
