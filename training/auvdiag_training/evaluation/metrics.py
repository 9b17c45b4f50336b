"""Figures of merit, from trials. One with no verdict is always wrong."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from sklearn import metrics
from sklearn.calibration import calibration_curve

from auvdiag_training.costs import Costs
from auvdiag_training.discriminants import Classes, Reals
from auvdiag_training.evaluation.trials import Trial

NO_VERDICT = "no verdict"
Z_95 = 1.96
CALIBRATION_BINS = 10


class Share(Struct, frozen=True):
    """A proportion, with its counts and 95% Wilson interval."""

    value: float
    count: int
    total: int
    low: float
    high: float

    def __str__(self) -> str:
        if not self.total:
            return "-"
        return f"{self.value:.1%} ({self.count}/{self.total}; {100 * self.low:.0f}-{100 * self.high:.0f})"


Cell = Share | float | int | str | None


def share(hits: ArrayLike, sources: Sequence[object] | None = None) -> Share:
    """`sources` names each trial's recording. Trials of one recording count as one in the interval."""
    flags = np.asarray(hits, bool)
    if not flags.size:
        return Share(0.0, 0, 0, 0.0, 1.0)
    value = float(flags.mean())
    weight = Z_95**2 / (flags.size if sources is None else len(set(sources)))
    centre = (value + weight / 2) / (1 + weight)
    half = (weight * value * (1 - value) + weight**2 / 4) ** 0.5 / (1 + weight)
    return Share(value, int(flags.sum()), flags.size, max(0.0, centre - half), min(1.0, centre + half))


def accuracy(trials: Sequence[Trial]) -> Share:
    return share([each.label == each.truth for each in trials], [each.recording for each in trials])


def confusion(trials: Sequence[Trial], labels: tuple[str, ...]) -> Classes:
    """Counts by [true, diagnosed], with one more column for no verdict."""
    truth, verdicts = [each.truth for each in trials], [each.label or NO_VERDICT for each in trials]
    counts: Classes = metrics.confusion_matrix(truth, verdicts, labels=[*labels, NO_VERDICT])
    return counts[:-1]


def probabilities(trials: Sequence[Trial], labels: tuple[str, ...]) -> tuple[Classes, Reals]:
    """Each trial's true label as a number, and its probabilities. With no verdict, all are as likely."""
    rows = [list(each.probabilities.values()) if each.probabilities else [1] * len(labels) for each in trials]
    return np.array([labels.index(each.truth) for each in trials]), rows / np.sum(rows, axis=1, keepdims=True)


def reliability(trials: Sequence[Trial], labels: tuple[str, ...]) -> tuple[Reals, Reals, Classes]:
    """For each bin of confidence that holds a trial: the mean confidence, the accuracy and the count."""
    truth, found = probabilities(trials, labels)
    confidence = found.max(axis=1)
    right, claimed = calibration_curve(
        found.argmax(axis=1) == truth, confidence, n_bins=CALIBRATION_BINS, strategy="uniform"
    )
    counts = np.bincount(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1].searchsorted(confidence))
    return claimed, right, counts[counts > 0]


def figures(trials: Sequence[Trial], labels: tuple[str, ...], costs: Costs) -> dict[str, Cell]:
    """Precision, recall, F1 and AUC are means over the labels that occur."""
    names, (truth, found) = [each.recording for each in trials], probabilities(trials, labels)
    verdicts, present = (
        np.array([labels.index(it.label) if it.label else -1 for it in trials]),
        np.unique(truth),
    )
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, verdicts, labels=present, average="macro", zero_division=0
    )
    areas = [metrics.roc_auc_score(truth == each, found[:, each]) for each in present if len(present) > 1]
    claimed, right, counts = reliability(trials, labels)
    return {
        "accuracy": accuracy(trials),
        NO_VERDICT: share([each.label is None and not each.novel for each in trials], names),
        "unlike any label": share([each.novel for each in trials], names),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
        "AUC": float(np.mean(areas)) if areas else None,
        # With no verdict the vehicle carries on, which costs what a `normal` verdict does.
        "mean cost": float(np.array(costs)[truth, np.maximum(verdicts, 0)].mean()),
        "calibration error": float(np.average(np.abs(claimed - right), weights=counts)),
        "Brier": float(
            metrics.brier_score_loss(truth, found, labels=range(len(labels)), scale_by_half=False)
        ),
    }
