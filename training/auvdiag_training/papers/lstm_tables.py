"""The first paper's Tables 6 and 7 and its Figures 15 and 16."""

import numpy as np
from msgspec import structs

from auvdiag.models.card import Fill
from auvdiag_training.dataset import Dataset
from auvdiag_training.evaluation.metrics import accuracy, confusion, probabilities
from auvdiag_training.evaluation.plots import confusion_plot, lines_plot
from auvdiag_training.evaluation.results import Results, Table
from auvdiag_training.evaluation.trials import Scores
from auvdiag_training.navigation.tables import PERCENTS, lossy
from auvdiag_training.navigation.trials import CLEAN
from auvdiag_training.packet_loss import SHARES, Pattern
from auvdiag_training.papers.lstm import risk_weight
from auvdiag_training.papers.lstm_networks import minimum_risk
from auvdiag_training.recipes import Choices

CONDITIONS: dict[str, tuple[Fill, Pattern]] = {
    "a": ("forward", "channel"),
    "b": ("forward", "packets"),
    "c": ("forward", "block"),
    "d": ("local_mean", "channel"),
    "e": ("local_mean", "packets"),
}
LEGEND = "; ".join(f"{name}: {pattern} lost, {fill} fill" for name, (fill, pattern) in CONDITIONS.items())
FIGURE_16 = ("bilstm-ce", "bilstm-attention-miniloss")


def add_paper_tables(results: Results, scores: dict[str, Scores], dataset: Dataset, choices: Choices) -> None:
    trials = {
        name: {arch: lossy(own, *how) for arch, own in scores.items()} for name, how in CONDITIONS.items()
    }
    table_6 = {
        name: {arch: accuracy([each for own in by_share for each in own]) for arch, by_share in row.items()}
        for name, row in trials.items()
    }
    table_6["clean"] = {arch: accuracy(own.under(CLEAN)) for arch, own in scores.items()}
    table_7: dict[str, dict[str, float]] = {name: {} for name in (*(f"{it:.0%}" for it in SHARES), "mean")}
    for arch, by_share in trials["c"].items():
        loss = minimum_risk(dataset.costs, risk_weight(structs.replace(choices, arch=arch)))
        losses = [float(np.mean(loss(*probabilities(own, dataset.labels)))) for own in by_share]
        for row, value in zip(table_7.values(), (*losses, sum(losses) / len(losses)), strict=True):
            row[arch] = value
    curves = {
        f"Condition {name}": {
            arch: (PERCENTS, [accuracy(it).value for it in own]) for arch, own in row.items()
        }
        for name, row in trials.items()
    }
    counts = {
        arch: confusion(own[1], dataset.labels) for arch, own in trials["c"].items() if arch in FIGURE_16
    }
    results.tables["table_6"] = Table("Table 6: mean accuracy over the six loss rates", table_6, LEGEND)
    results.tables["table_7"] = Table("Table 7: each model's own loss function under condition c", table_7)
    results.details["accuracy_by_percent_lost"] = curves
    results.plots["figure_15"] = lines_plot(curves, "% lost", "accuracy")
    results.plots["figure_16"] = confusion_plot(counts, dataset.labels)
