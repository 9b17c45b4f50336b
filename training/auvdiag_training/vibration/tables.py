"""The tables and plots that only a vibration classifier gets: the second paper's experiments."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from auvdiag_training.evaluation.metrics import accuracy, probabilities
from auvdiag_training.evaluation.plots import lines_plot, panels
from auvdiag_training.evaluation.results import Results, Table
from auvdiag_training.evaluation.trials import Scores
from auvdiag_training.recipes import RMS_CONTROL
from auvdiag_training.vibration.trials import ALARM_CONDITIONS, CLEAN, LEVELS_DB

TSNE_FRAMES = 600
CURVES = {
    "accuracy": "Accuracy on augmented training frames",
    "val_accuracy": "Accuracy on the first fold",
    "val_loss": "Loss on the first fold",
    "loss": "Loss on augmented training frames",
}


def add_tables(
    results: Results, pooled: dict[str, Scores], first: dict[str, Scores], labels: tuple[str, ...]
) -> None:
    """Both are by architecture: the scores of all folds, and of the first."""
    sweep = {
        level: {arch: accuracy(own.under(level)) for arch, own in pooled.items()}
        for level in (CLEAN, *LEVELS_DB)
    }
    note = f"`{RMS_CONTROL}` is a control that sees only each axis's RMS." * (RMS_CONTROL in pooled)
    results.tables["noise"] = Table("Frames diagnosed correctly, by signal-to-noise ratio", sweep, note)
    lines = {arch: (list(sweep), [row[arch].value for row in sweep.values()]) for arch in pooled}
    results.plots["noise"] = lines_plot({"Noise sweep": lines}, "signal-to-noise ratio", "accuracy")
    results.plots["tsne"] = _tsne(first, labels)


def add_paper_tables(
    results: Results, curves: dict[str, dict[str, list[float]]], repeated: dict[str, list[Scores]]
) -> None:
    rows: dict[str, dict[str, float]] = {arch: {} for arch in repeated}
    for arch, runs in repeated.items():
        for level in ALARM_CONDITIONS if len(runs) > 1 else ():
            values = [accuracy(scores.under(level)).value for scores in runs]
            rows[arch] |= {
                f"{level}: mean": float(np.mean(values)),
                f"{level}: deviation": float(np.std(values, ddof=1)),
            }
    results.tables["repeats"] = Table("Accuracy over repeated runs of the first fold", rows)
    charts = {
        title: {arch: (range(1, len(own[key]) + 1), own[key]) for arch, own in curves.items()}
        for key, title in CURVES.items()
        if all(key in own for own in curves.values())
    }
    results.plots["learning"] = lines_plot(charts, "epoch", "")
    results.details["learning"] = curves


def _tsne(scores: dict[str, Scores], labels: tuple[str, ...]) -> Figure:
    """Of the outputs on one fold: different models' outputs share no space."""
    figure, all_axes = panels([f"t-SNE of {arch}" for arch in scores])
    for axes, own in zip(all_axes, scores.values(), strict=True):
        trials = [each for each in own.under(CLEAN) if each.label]
        if len(trials) < 4:
            continue
        truth, found = probabilities(trials[:: 1 + len(trials) // TSNE_FRAMES], labels)
        logs = np.log(found + 1e-30)
        embedding = TSNE(perplexity=min(30, len(truth) // 3), init="random", random_state=0)
        points = embedding.fit_transform(logs - logs.mean(axis=1, keepdims=True))
        for label in np.unique(truth):
            axes.scatter(points[truth == label, 0], points[truth == label, 1], s=8, label=labels[label])
        axes.set(xticks=[], yticks=[])
        axes.legend(fontsize="small")
    return figure
