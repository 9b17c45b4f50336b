"""Splits dives into folds, and trains and scores a recipe on each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs
from sklearn.model_selection import StratifiedKFold

from auvdiag.errors import AuvdiagError
from auvdiag_training.jobs import Workers, run_jobs
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.survey import Task
from auvdiag_training.navigation.trials import Scores, score
from auvdiag_training.request import Recipe


class Fold(NamedTuple):
    seed: int
    train: list[Dive]
    test: list[Dive]


def make_folds(dives: Sequence[Dive], count: int, seeds: range) -> list[Fold]:
    """Stratified by label, and never within a dive. An official split is the one fold of each seed."""
    if test := [dive for dive in dives if dive.test]:
        return [Fold(seed, [dive for dive in dives if not dive.test], test) for seed in seeds]
    labels = [dive.label for dive in dives]
    rarest, fewest = Counter(labels).most_common()[-1]
    if fewest < 2:
        raise AuvdiagError(f"cross-validation needs two recordings of each label, and {rarest!r} has one")
    return [
        Fold(seed, [dives[index] for index in train], [dives[index] for index in test])
        for seed in seeds
        for train, test in StratifiedKFold(min(count, fewest), shuffle=True, random_state=seed).split(
            labels, labels
        )
    ]


def fit_folds(title: str, folds: list[Fold], task: Task, recipe: Recipe, workers: Workers) -> list[bytes]:
    jobs = [(fold.train, task, structs.replace(recipe, seed=fold.seed)) for fold in folds]
    return run_jobs(f"Training {title}", fit_model, jobs, workers)


def score_folds(
    title: str, folds: list[Fold], graphs: list[bytes], workers: Workers, *, whole: bool
) -> Scores:
    jobs = [(graph, fold.test, fold.seed, whole) for fold, graph in zip(folds, graphs, strict=True)]
    return sum(run_jobs(f"Scoring {title}", score, jobs, workers), Scores())


def fit_model(dives: list[Dive], task: Task, recipe: Recipe) -> bytes:
    # Imported here, so that scoring a finished model never waits for TensorFlow.
    from auvdiag_export.convert import export
    from auvdiag_training.navigation.training import train_run

    return export(train_run(dives, task, recipe)).graph
