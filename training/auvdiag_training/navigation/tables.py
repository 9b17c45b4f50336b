"""The tables that only a navigation classifier gets: loss, stability and controls."""

import numpy as np
from msgspec import structs
from sklearn.ensemble import ExtraTreesClassifier

from auvdiag.learn.labels import NORMAL
from auvdiag.models.card import Fill
from auvdiag_training.dataset import Dataset, Recording
from auvdiag_training.evaluation.folds import Fold
from auvdiag_training.evaluation.metrics import Share, accuracy, share
from auvdiag_training.evaluation.plots import lines_plot
from auvdiag_training.evaluation.results import Results, Table
from auvdiag_training.evaluation.trials import Scores, Trial
from auvdiag_training.haizhe import HIDDEN_WHEN_SUBMERGED
from auvdiag_training.navigation.trials import FILLS, NUISANCE, ROLLED
from auvdiag_training.packet_loss import PATTERNS, SHARES, Pattern

# Before the motors start, these show only the day's trim, air pressure and sensor offsets.
AT_REST = ("depth", "pressure", "roll", "pitch")
PERCENTS = [100 * lost for lost in SHARES]


def lossy(scores: Scores, fill: Fill, pattern: Pattern) -> list[list[Trial]]:
    """The trials at each share lost."""
    return [[each for each in scores.trials if each.loss == (fill, pattern, lost)] for lost in SHARES]


def add_tables(results: Results, scores: Scores, controls: dict[str, Share]) -> None:
    grid = {
        f"{pattern}, {fill}": list(map(accuracy, lossy(scores, fill, pattern)))
        for fill in FILLS
        for pattern in PATTERNS
    }
    columns = [f"{lost:.0%}" for lost in SHARES]
    checks = {NUISANCE: accuracy(scores.under(NUISANCE))}
    if any(each.truth == HIDDEN_WHEN_SUBMERGED for each in scores.outcomes):
        merged = [
            structs.replace(it, label=it.truth)
            if {it.label, it.truth} == {HIDDEN_WHEN_SUBMERGED, NORMAL}
            else it
            for it in scores.under(ROLLED)
        ]
        checks[f"{ROLLED}, counting {HIDDEN_WHEN_SUBMERGED} as normal"] = accuracy(merged)
    results.tables |= {
        "loss_grid": Table(
            "Accuracy by share lost", {it: dict(zip(columns, grid[it], strict=True)) for it in grid}
        ),
        "controls": Table(
            "Stability and controls", {it: {"share": own} for it, own in (checks | controls).items()}
        ),
    }
    curves = {name: (PERCENTS, [cell.value for cell in cells]) for name, cells in grid.items()}
    results.plots["loss_grid"] = lines_plot({"Accuracy under loss": curves}, "% lost", "accuracy")


def first_row_control(dataset: Dataset, folds: list[Fold]) -> Share:
    """How much of a score needs no diagnosis: extra trees on each dive's first readings."""
    rows = {each.name: _first_row(each) for each in dataset.recordings}
    hits, names = [], []
    for fold in folds:
        seen = dataset.without(fold.held).recordings
        trees = ExtraTreesClassifier(random_state=fold.seed)
        trees.fit([rows[each.name] for each in seen], [each.spans[-1].label for each in seen])
        hits += list(
            trees.predict([rows[it.name] for it in fold.held]) == [it.spans[-1].label for it in fold.held]
        )
        names += [each.name for each in fold.held]
    return share(hits, names)


def _first_row(recording: Recording) -> list[float]:
    samples = recording.samples()
    readings = (np.array([sample.values.get(name) for sample in samples], float) for name in AT_REST)
    return [next(iter(values[np.isfinite(values)]), 0.0) for values in readings]
