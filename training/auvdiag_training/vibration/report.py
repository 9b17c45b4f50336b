"""The tables and plots of a vibration evaluation: the paper's experiments, and what an operator asks."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from auvdiag.models.card import Card
from auvdiag_training.metrics import NO_VERDICT, Share, calibration, confusion, mean_cost, share
from auvdiag_training.plots import calibration_plot, confusion_plot, lines_plot, panels
from auvdiag_training.results import Cell, Results, Table, confusion_table
from auvdiag_training.vibration.networks import CONTROL, PAPER
from auvdiag_training.vibration.recipe import CURVE_SNR_DB, History
from auvdiag_training.vibration.scoring import LEVELS, Scores, join

# The paper looks closely at one level that is all but clean, and its hardest.
CLOSE, HARD = f"{CURVE_SNR_DB} dB", "2 dB"
TSNE_FRAMES = 600


class Trial(NamedTuple):
    """One trained model, and how it did on its fold at each noise level."""

    arch: str
    fold: str
    seed: int
    scores: dict[str, Scores]
    history: History
    parameters: int | None


def report(about: dict[str, Any], trials: list[Trial], card: Card) -> Results:
    by_arch: dict[str, list[Trial]] = {}
    for trial in trials:
        by_arch.setdefault(trial.arch, []).append(trial)
    pooled = {arch: _pooled(own) for arch, own in by_arch.items()}
    sweep = {arch: {level: _accuracy(each) for level, each in own.items()} for arch, own in pooled.items()}
    models = [arch for arch in by_arch if arch != CONTROL] or [CONTROL]
    results = Results(about)
    results.tables["noise"] = Table(
        "Frames diagnosed correctly, by signal-to-noise ratio",
        {level: {arch: sweep[arch][level] for arch in sweep} for level in LEVELS},
        "`unknown` counts as wrong. Intervals count recordings, not frames. "
        f"`{CONTROL}` is a control that sees only each axis's RMS.",
    )
    for name, level in (("quality", CLOSE), ("quality_in_noise", HARD)):
        columns = {arch: _quality(own[level], card) for arch, own in pooled.items()}
        rows = {row: {arch: columns[arch][row] for arch in columns} for row in columns[models[0]]}
        results.tables[name] = Table(
            f"At {level}", rows, "Precision, recall, F1 and AUC are means over labels."
        )
    if len(trials) > 1:
        results.tables["runs"] = Table("Each run", dict(map(_run_row, trials)))
    if repeats := _repeats(by_arch):
        results.tables["repeats"] = Table(f"Accuracy over repeated runs of {trials[0].fold}", repeats)
    counts = {
        arch: confusion(pooled[arch][CLOSE].truth, pooled[arch][CLOSE].verdicts, len(card.labels))
        for arch in models
    }
    for arch in models:
        results.tables[f"confusion_{arch}"] = confusion_table(f"{arch} at {CLOSE}", counts[arch], card.labels)

    lines = {arch: (list(own), [each.value for each in own.values()]) for arch, own in sweep.items()}
    results.plots["noise"] = lines_plot({"Noise sweep": lines}, "signal-to-noise ratio", "accuracy")
    results.plots["confusion"] = confusion_plot(counts, card.labels)
    results.plots["tsne"] = _tsne({arch: by_arch[arch][0].scores[CLOSE] for arch in models}, card.labels)
    every = join(list(pooled[models[-1]].values()))
    if (decided := every.verdicts != NO_VERDICT).any():
        found = calibration(every.truth[decided], every.probabilities[decided])
        results.plots["calibration"] = calibration_plot(found)
    if curves := {arch: own[0].history for arch, own in by_arch.items() if arch in PAPER and own[0].history}:
        results.plots["learning"] = _learning(curves)
        results.details["learning"] = curves
    return results


def _pooled(trials: list[Trial]) -> dict[str, Scores]:
    """Over the seeds that ran on every fold, so that a repeated fold does not weigh more."""
    seeds = [trial.seed for trial in trials]
    whole = [trial for trial in trials if seeds.count(trial.seed) == seeds.count(seeds[0])]
    return {level: join([trial.scores[level] for trial in whole]) for level in LEVELS}


def _accuracy(scores: Scores) -> Share:
    return share(scores.verdicts == scores.truth, scores.sources)


def _quality(scores: Scores, card: Card) -> dict[str, Cell]:
    truth, verdicts = scores.truth, scores.verdicts
    present = np.unique(truth)
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, verdicts, labels=present, average="macro", zero_division=0
    )
    areas = [
        roc_auc_score(truth == label, scores.probabilities[:, label]) for label in present if len(present) > 1
    ]
    decided = verdicts != NO_VERDICT
    found = calibration(truth[decided], scores.probabilities[decided]) if decided.any() else None
    alarmed = ~np.isnan(scores.alarm_s)
    delays = scores.alarm_s[alarmed & scores.faulty]
    return {
        "accuracy": _accuracy(scores),
        "unknown": share(~decided, scores.sources),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
        "AUC": float(np.mean(areas)) if areas else None,
        "mean cost": mean_cost(truth, verdicts, card.costs) if card.costs else None,
        "calibration error": found.expected_error if found else None,
        "faulty signals alarmed": share(alarmed[scores.faulty]),
        "healthy signals alarmed": share(alarmed[~scores.faulty]),
        "median seconds to alarm": float(np.median(delays)) if len(delays) else None,
        **{
            f"recall of {card.labels[label]}": share(
                verdicts[truth == label] == label, scores.sources[truth == label]
            )
            for label in present
        },
    }


def _run_row(trial: Trial) -> tuple[str, dict[str, Cell]]:
    row: dict[str, Cell] = {level: _accuracy(trial.scores[level]) for level in (CLOSE, HARD)}
    return f"{trial.arch}, {trial.fold}, seed {trial.seed}", {**row, "parameters": trial.parameters}


def _repeats(by_arch: dict[str, list[Trial]]) -> dict[str, dict[str, Cell]]:
    rows: dict[str, dict[str, Cell]] = {}
    for arch, trials in by_arch.items():
        same = [trial for trial in trials if trial.fold == trials[0].fold]
        for level in (CLOSE, HARD) if len(same) > 1 else ():
            values = [_accuracy(trial.scores[level]).value for trial in same]
            rows.setdefault(arch, {"runs": len(same)})[f"mean at {level}"] = float(np.mean(values))
            rows[arch][f"deviation at {level}"] = float(np.std(values, ddof=1))
    return rows


def _learning(curves: dict[str, History]) -> Figure:
    titles = {
        "accuracy": "Accuracy on augmented training frames",
        "val_accuracy": f"Accuracy on the first fold at {CLOSE}",
        "val_loss": f"Loss on the first fold at {CLOSE}",
        "loss": "Loss on augmented training frames",
    }
    charts = {
        title: {arch: (range(1, len(own[key]) + 1), own[key]) for arch, own in curves.items()}
        for key, title in titles.items()
        if all(key in own for own in curves.values())
    }
    return lines_plot(charts, "epoch", "")


def _tsne(scores: dict[str, Scores], labels: tuple[str, ...]) -> Figure:
    """Of the last layer's outputs, on one fold: different networks' outputs share no space."""
    figure, all_axes = panels([f"t-SNE of {arch} at {CLOSE}" for arch in scores])
    for axes, own in zip(all_axes, scores.values(), strict=True):
        rows = np.flatnonzero(own.verdicts != NO_VERDICT)
        rows = rows[:: 1 + len(rows) // TSNE_FRAMES]
        if len(rows) < 4:
            continue
        logs = np.log(own.probabilities[rows] + 1e-30)
        embedding = TSNE(perplexity=min(30, len(rows) // 3), init="random", random_state=0)
        points = embedding.fit_transform(logs - logs.mean(axis=1, keepdims=True))
        for label in np.unique(own.truth[rows]):
            x, y = points[own.truth[rows] == label].T
            axes.scatter(x, y, s=8, label=labels[label])
        axes.set(xticks=[], yticks=[])
        axes.legend(fontsize="small")
    return figure
