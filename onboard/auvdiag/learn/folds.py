"""Which recordings are held out together. A group is never split."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


def grouped_folds(
    groups: Sequence[Hashable], count: int, labels: Sequence[Hashable] | None = None, seed: int = 0
) -> list[NDArray[np.intp]]:
    """For each fold, the places in `groups` that it holds out, with each label spread evenly.

    A recording with several labels takes a place for each, under one group.
    There are fewer than `count` folds where the rarest label is in fewer groups than that.
    """
    group, label = _numbered(groups), _numbered([0] * len(groups) if labels is None else labels)
    sizes = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(sizes, (group, label), 1)
    shares = sizes / sizes.sum(axis=0)
    held = np.zeros((min(count, np.count_nonzero(sizes, axis=0).min()), sizes.shape[1]))
    fold = np.zeros(len(sizes), np.intp)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # Large groups go first, each to the fold that has least of its labels, or else least of all.
    for each in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        fold[each] = np.lexsort((held.sum(axis=1), (held @ shares[each]).round(12)))[0]
        held[fold[each]] += shares[each]
    return [np.flatnonzero(fold[group] == number) for number in range(len(held))]


def _numbered(names: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
