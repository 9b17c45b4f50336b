"""The first paper's Tables 6 and 7 and its Figures 15 and 16, from networks trained once per fold."""

import statistics

import numpy as np
from msgspec import structs

from auvdiag.models.card import Fill
from auvdiag_training.metrics import confusion
from auvdiag_training.navigation.folds import Fold, fit_folds, score_folds
from auvdiag_training.navigation.loss import SHARES, Pattern
from auvdiag_training.navigation.networks import minimum_risk
from auvdiag_training.navigation.paper import ARCHS, risk_weight
from auvdiag_training.navigation.summary import accuracy, classes, probabilities
from auvdiag_training.navigation.survey import Task
from auvdiag_training.navigation.trials import Scores
from auvdiag_training.plots import confusion_plot, lines_plot
from auvdiag_training.request import EvaluateRequest
from auvdiag_training.results import Cell, Results, Table

CONDITIONS: dict[str, tuple[Fill, Pattern]] = {
    "a": ("forward", "channel"),
    "b": ("forward", "packets"),
    "c": ("forward", "block"),
    "d": ("local_mean", "channel"),
    "e": ("local_mean", "packets"),
}
LEGEND = "; ".join(f"{name}: {pattern} lost, {fill} fill" for name, (fill, pattern) in CONDITIONS.items())
FIGURE_16 = ("bilstm-ce", "bilstm-attention-miniloss")


def add_paper_tables(results: Results, folds: list[Fold], task: Task, request: EvaluateRequest) -> None:
    scores, losses = {}, {}
    for arch in ARCHS:
        recipe = structs.replace(request.recipe, arch=arch)
        graphs = fit_folds(arch, folds, task, recipe, request.workers)
        scores[arch] = score_folds(arch, folds, graphs, request.workers, whole=False)
        losses[arch] = _losses(scores[arch], task, risk_weight(recipe))
    table_6: dict[str, dict[str, Cell]] = {
        name: {arch: accuracy(found.lossy(*condition)) for arch, found in scores.items()}
        for name, condition in CONDITIONS.items()
    }
    table_6["clean"] = {arch: accuracy(found.row("clean")) for arch, found in scores.items()}
    table_7: dict[str, dict[str, Cell]] = {
        f"{share:.0%}": {arch: values[index] for arch, values in losses.items()}
        for index, share in enumerate(SHARES)
    }
    table_7["mean"] = {arch: statistics.mean(values) for arch, values in losses.items()}
    results.tables |= {
        "table_6": Table("Table 6: mean accuracy over the six loss rates", table_6, LEGEND),
        "table_7": Table("Table 7: each model's own loss function under condition c", table_7),
    }
    percents = [100 * share for share in SHARES]
    curves = {
        f"Condition {name}": {
            arch: (percents, [accuracy(found.lossy(*condition, share)).value for share in SHARES])
            for arch, found in scores.items()
        }
        for name, condition in CONDITIONS.items()
    }
    counts = {
        arch: confusion(*classes(scores[arch].lossy(*CONDITIONS["c"], 0.1), task.labels), len(task.labels))
        for arch in FIGURE_16
    }
    results.details["accuracy_by_percent_lost"] = curves
    results.plots |= {
        "figure_15": lines_plot(curves, "% lost", "accuracy"),
        "figure_16": confusion_plot(counts, task.labels),
    }


def _losses(scores: Scores, task: Task, weight: float) -> list[float]:
    loss = minimum_risk(task.costs, weight)
    return [
        float(np.mean(loss(classes(trials, task.labels)[0], np.array(probabilities(trials, task.labels)))))
        for trials in (scores.lossy(*CONDITIONS["c"], share) for share in SHARES)
    ]
