"""Fits a default classifier, and sets its confidence, open-set limit and alarms on held-out recordings."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.optimize import minimize
from scipy.special import expit

from auvdiag.engine.alarms.evidence import Evidence
from auvdiag.engine.alarms.policy import card_policy
from auvdiag.events import Floats, Mask
from auvdiag.learn.folds import grouped_folds
from auvdiag.models.card import UNKNOWN_FAULT, Card
from auvdiag.settings import Alarms
from auvdiag_export.runs import Run
from auvdiag_training.discriminants import Classes, Classifier, Reals, Tuning, fit_classifier, mix
from auvdiag_training.progress import note

INNER_FOLDS = 5
# The factor on the scores where held-out rows say little, and the pull towards it in recordings' worth.
USUAL_SHARPNESS, SHARPNESS_PULL = 0.4, 0.1
# Few recordings never justify certainty: targets are this many recordings' worth short of it.
DOUBT = 0.1
# The share of rightly labelled held-out rows that the open-set test may reject: of those that were
# distorted for training, and of those that were played as the daemon would see them.
REJECTED_SHARES = (0.1, 0.01)
# The alarm settings that are tried. Under 0.8 s, a single knock could alarm.
FALSE_ALARM_COSTS = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0)
SECONDS = np.geomspace(0.8, 30, 32)
# Beside missing a share of the faults, what it costs to alarm in that share of the healthy recordings
# or to misname it; then, for each factor of e, to alarm later, and to stray from a false alarm cost of 1.
FALSE_ALARM_LOSS, MISNAMING_LOSS, DELAY_LOSS, STRAYING_LOSS = 0.7, 0.25, 0.01, 0.005
# Evidence within this share of a threshold counts partly on either side, which leaves a margin.
BLUR = 0.25


class Rows(NamedTuple):
    """Features of one labelled piece of a recording, all in one regime or each in its own."""

    features: Floats
    regimes: Classes
    label: int
    # Ways to group it with the pieces that it resembles, from the strictest. None where one does not apply.
    groups: tuple[Hashable | None, ...]
    # For rows in the order that the daemon sees them, the seconds between two. These are not learnt from.
    step_s: float | None = None


def fit_run(
    pieces: Sequence[Rows], card: Card, tuning: Tuning, seed: int, subsets: Sequence[Mask | None] = (None,)
) -> Run:
    """Of the `subsets` of the features, it keeps the one that best predicts held-out recordings."""
    sizes = [len(piece.features) for piece in pieces]
    features = np.concatenate([piece.features for piece in pieces])
    found, regimes = np.unique(np.concatenate([piece.regimes for piece in pieces]), return_inverse=True)
    truth = np.repeat([piece.label for piece in pieces], sizes)
    played = np.repeat([piece.step_s is not None for piece in pieces], sizes)
    folds, recordings = _inner_folds(pieces, len(card.labels), seed), len({it.groups[-1] for it in pieces})

    def fit(rows: Mask, used: Mask | None) -> Classifier:
        return fit_classifier(features[rows], truth[rows], regimes[rows], len(found), tuning, used)

    tried = []
    for used in subsets:
        gate = np.zeros((len(truth), len(found)))
        scores, distances = np.zeros((2, *gate.shape, len(card.labels)))
        for held in (folds == fold for fold in np.unique(folds)):
            gate[held], scores[held], distances[held] = fit(~held & ~played, used).read(features[held])
        loss, sharpness = _fit_sharpness(gate[~played], scores[~played], truth[~played], recordings)
        tried.append((loss, used, gate, scores, distances, sharpness))
    _, used, gate, scores, distances, sharpness = min(tried, key=lambda each: each[0])
    probabilities, distance = mix(gate, scores, distances, sharpness, np.ones(len(found)))
    right, likeliest = probabilities.argmax(axis=1) == truth, gate.argmax(axis=1)
    limits = np.array(
        [_limit(distance, right & (likeliest == each), played, folds) for each in range(len(found))]
    )
    limits *= tuning.slack
    novel = mix(gate, scores, distances, sharpness, limits)[1] > 1
    ends = np.cumsum(sizes)
    plays = [
        Play(
            piece.label,
            piece.step_s,
            probabilities[end - size : end].tolist(),
            novel[end - size : end].tolist(),
        )
        for piece, size, end in zip(pieces, sizes, ends, strict=True)
        if piece.step_s
    ]
    card = fit_alarms(plays, structs.replace(card, open_set=True))
    network = fit(~played, used).network(sharpness, limits)
    return Run(network, card, features[:: 1 + len(features) // 64])


def _inner_folds(pieces: Sequence[Rows], labels: int, seed: int) -> Classes:
    """Each row's fold, by the strictest grouping that leaves every label something to learn from."""
    sizes = [len(piece.features) for piece in pieces]
    for groups in zip(*(piece.groups for piece in pieces), strict=True):
        learnt = {(group, it.label) for group, it in zip(groups, pieces, strict=True) if it.step_s is None}
        if None in groups:
            continue
        names, own = zip(*sorted(learnt, key=str), strict=True)
        held = grouped_folds(names, INNER_FOLDS, own, seed)
        fold_of = {names[place]: fold for fold, places in enumerate(held) for place in places}
        spans = [{fold_of[name] for name, label in learnt if label == each} for each in range(labels)]
        if min(map(len, spans)) > 1:
            return np.repeat([fold_of.get(group, 0) for group in groups], sizes)
    note("With one recording of a label, the model cannot tell the label from the occasion.")
    return np.concatenate([np.arange(size) * INNER_FOLDS // size for size in sizes])


def _fit_sharpness(gate: Reals, scores: Reals, truth: Classes, recordings: int) -> tuple[float, Reals]:
    """The least log loss, and each regime's factor on the scores that gives it, be it softer or sharper."""
    labels, ones = scores.shape[2], np.ones(gate.shape[1])
    targets = np.eye(labels)[truth] * (1 - DOUBT / recordings) + DOUBT / recordings / labels

    def loss(logs: Reals) -> float:
        probabilities = mix(gate, scores, scores, USUAL_SHARPNESS * np.exp(logs), ones)[0]
        surprise = -np.vecdot(targets, np.log(probabilities + 1e-9)).mean()
        return float(surprise + SHARPNESS_PULL / recordings * np.square(logs).mean())

    best = minimize(loss, 0 * ones, method="L-BFGS-B", bounds=[(-7, 3)] * len(ones), tol=1e-5)
    return best.fun, USUAL_SHARPNESS * np.exp(best.x)


def _limit(distance: Reals, counted: Mask, played: Mask, folds: Classes) -> float:
    """The median over folds, since one that holds out the fastest or slowest run must extrapolate."""
    limits = []
    for flag, rejected in enumerate(REJECTED_SHARES):
        parts = [distance[counted & (played == flag) & (folds == fold)] for fold in np.unique(folds)]
        if own := [np.quantile(part, 1 - rejected) for part in parts if len(part)]:
            limits.append(np.median(own))
    return float(max(limits, default=distance.max()))


class Play(NamedTuple):
    """What a classifier said of a held-out piece, step by step."""

    label: int
    step_s: float
    probabilities: list[list[float]]
    novel: list[bool]


def fit_alarms(plays: Sequence[Play], card: Card) -> Card:
    """The false alarm cost and each label's threshold that do best on those plays."""
    truth = np.array([play.label for play in plays])
    healthy = truth == card.normal
    # Each fault weighs alike, however often it was recorded.
    weights = np.where(healthy, 1, 1 / (len(card.labels) - 1)) / np.bincount(truth)[truth]
    names, costs = (*card.labels, UNKNOWN_FAULT), np.maximum((*card.miss_costs, 1.0), 1e-6)
    own = truth[:, None] == np.arange(len(names))
    losses = weights[:, None] * np.where(
        healthy[:, None], FALSE_ALARM_LOSS, np.where(own, -1, MISNAMING_LOSS)
    )
    best = (math.inf, card)
    for cost in FALSE_ALARM_COSTS:
        tried = structs.replace(card, false_alarm_cost=cost, threshold=1e9, thresholds={})
        peaks_s = np.array([_peaks(play, tried) for play in plays]) / costs
        alarmed = expit(np.log((peaks_s[:, :, None] + 1e-9) / SECONDS) / BLUR * 2)
        loss = (losses[:, :, None] * alarmed).sum(axis=0) + DELAY_LOSS * np.log(SECONDS)
        total = loss.min(axis=1).sum() + STRAYING_LOSS * abs(math.log(cost))
        if total < best[0]:
            levels = (float(f"{it:.3g}") for it in costs * SECONDS[loss.argmin(axis=1)])
            thresholds = {
                name: it for name, it in zip(names, levels, strict=True) if name != names[card.normal]
            }
            best = (total, structs.replace(card, false_alarm_cost=cost, thresholds=thresholds))
    return best[1]


def _peaks(play: Play, card: Card) -> list[float]:
    """The most evidence that stood behind each label, and last the most seconds of novelty."""
    policy, evidence = card_policy(card, Alarms()), Evidence()
    peaks, novel_s = [0.0] * (len(card.labels) + 1), 0.0
    for probabilities, novel in zip(play.probabilities, play.novel, strict=True):
        novel_s = max(0.0, novel_s + (play.step_s if novel else -play.step_s))
        peaks[-1] = max(peaks[-1], novel_s)
        if novel:
            evidence.total = max(0.0, evidence.total - play.step_s)
            continue
        evidence.weigh(policy, probabilities, play.step_s, 0.0, None)
        if evidence.scores:
            leader = evidence.scores.index(max(evidence.scores))
            peaks[leader] = max(peaks[leader], evidence.total)
    return peaks
