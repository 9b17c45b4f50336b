"""How much of a score needs no diagnosis at all."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from auvdiag_training.metrics import Share, share
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.folds import Fold

# Before the motors start, these show only the day's trim, air pressure and sensor offsets.
AT_REST = ("depth", "pressure", "roll", "pitch")


def first_row_control(folds: list[Fold]) -> Share:
    """The accuracy of extra trees on each dive's first reading of those channels."""
    dives = {dive.name: dive for fold in folds for dive in (*fold.train, *fold.test)}
    rows = {name: _first_row(dive) for name, dive in dives.items()}
    hits, names = [], []
    for fold in folds:
        trees = ExtraTreesClassifier(random_state=fold.seed)
        trees.fit([rows[dive.name] for dive in fold.train], [dive.label for dive in fold.train])
        verdicts = trees.predict([rows[dive.name] for dive in fold.test])
        hits += [verdict == dive.label for verdict, dive in zip(verdicts, fold.test, strict=True)]
        names += [dive.name for dive in fold.test]
    return share(hits, names)


def _first_row(dive: Dive) -> list[float]:
    samples = dive.samples()
    readings = (np.array([sample.values.get(name) for sample in samples], float) for name in AT_REST)
    return [next(iter(values[np.isfinite(values)]), 0.0) for values in readings]
