"""The default recipe: window statistics, then discriminants and small networks mixed by phase."""

from collections.abc import Sequence

import keras
import numpy as np
from msgspec import structs

from auvdiag.models.card import Card
from auvdiag.models.features import extractor
from auvdiag.models.features.window_stats import correlation_count
from auvdiag_export.runs import Run
from auvdiag_training.fitting import Examples, fit, seed_keras
from auvdiag_training.metrics import Classes, calibration
from auvdiag_training.navigation.discriminants import Layer, Reals, fit_discriminants
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.mixture import (
    CLIP,
    LAUNCH_PHASES,
    PHASES,
    fit_blend,
    fold_into_network,
    mix,
    phase,
)
from auvdiag_training.navigation.ranges import fit_ranges
from auvdiag_training.navigation.slowdowns import fit_slowdowns
from auvdiag_training.navigation.survey import Task, survey
from auvdiag_training.navigation.windows import Window, draw_windows
from auvdiag_training.progress import hidden, note, progress
from auvdiag_training.request import Recipe

WINDOWS = 15_000
# Each inner fold trains one member of the ensemble, and gives held-out scores for the blend.
INNER_FOLDS = 5
HIDDEN_UNITS = 40
EPOCHS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 24, 256, 8e-3, 0.05
# In standard units. It keeps a network from leaning on any one feature.
INPUT_NOISE = 0.4
# A launch is one example a dive, too few to weigh the many correlations as freely as the rest.
SHRINKAGE, LAUNCH_CORRELATION_SHRINKAGE = 0.02, 1.0
# The weight of other phases' windows in an expert. They count only where a label has none of its own.
OTHER_PHASES = 1e-9
# An alarm needs this much evidence at 20 Hz, and more seconds of it from slower data.
FALSE_ALARM_COST, THRESHOLD, THRESHOLD_RATE_HZ = 2.5, 0.3, 20.0
RANGE_MARGIN = 1.0


def train_default(dives: Sequence[Dive], task: Task, recipe: Recipe) -> Run:
    card, stretches = survey(dives, task, recipe)
    labels, extract = len(card.labels), extractor(card)
    random = np.random.default_rng(recipe.seed)
    windows = list(draw_windows(stretches, card, WINDOWS // labels, random, recipe.trim_deg))
    raw, summaries = map(np.stack, zip(*(extract(window.view) for window in windows), strict=True))
    truth = np.array([window.stretch.label for window in windows])
    phases = np.array([phase(each.start, each.view.values.shape[1], card.window) for each in windows])
    low, centre, high = np.quantile(raw.astype(float), [0.16, 0.5, 0.84], axis=0)
    spread = np.maximum((high - low) / 2, 0.2 * raw.std(axis=0, dtype=float))
    spread[spread < 1e-9] = 1
    features = np.clip((raw - centre) / spread, -CLIP, CLIP)

    def experts(rows: Classes) -> list[Layer]:
        return [_fit_expert(features[rows], truth[rows], phases[rows], each, card) for each in range(PHASES)]

    folds = _inner_folds(windows, truth, card.labels, random)
    linear, joint = np.zeros((2, len(windows), PHASES, labels))
    members = []
    seed_keras(recipe.seed)
    with progress("Training", INNER_FOLDS) as advance, hidden():
        for fold in range(INNER_FOLDS):
            seen, held = np.flatnonzero(folds != fold), folds == fold
            both = phases[seen] * labels + truth[seen]
            members.append(_fit_member(features[seen], both, PHASES * labels, recipe))
            joint[held] = members[-1].scores(features[held]).reshape(-1, PHASES, labels)
            linear[held] = np.stack([expert.scores(features[held]) for expert in experts(seen)], axis=1)
            advance()
    blend = fit_blend(linear, joint, truth, len(dives))
    held_out = mix(linear, joint, blend)
    accuracy = float(np.mean(held_out.argmax(axis=1) == truth))
    note(f"On short, rolled and lossy windows of held-out recordings, {accuracy:.1%} were right.")
    scores = {"accuracy": round(accuracy, 4), "log_loss": round(calibration(truth, held_out).log_loss, 4)}
    card = structs.replace(
        card,
        ranges=fit_ranges(summaries, card, margin=RANGE_MARGIN, tolerated=len(card.channels) // 3),
        false_alarm_cost=FALSE_ALARM_COST,
        threshold=THRESHOLD * max(1.0, THRESHOLD_RATE_HZ / card.rate_hz),
        origin=card.origin | {"scores": {"held_out_training_windows": scores}},
    )
    network = fold_into_network(centre, spread, experts(np.arange(len(windows))), members, blend)
    card = structs.replace(card, max_slowdowns=fit_slowdowns(windows, card, network))
    return Run(network, card, raw[:: len(raw) // 200])


def _inner_folds(
    windows: list[Window], truth: Classes, labels: tuple[str, ...], random: np.random.Generator
) -> Classes:
    """Whole dives, each label spread over the folds. A label's only dive is cut by time instead."""
    dives = np.array([window.stretch.dive for window in windows])
    starts = np.array([window.start for window in windows])
    folds = np.zeros(len(windows), np.int64)
    dealt = 0
    for number, label in enumerate(labels):
        own = np.flatnonzero(truth == number)
        found, places = np.unique(dives[own], return_inverse=True)
        if len(found) > 1:
            folds[own] = (dealt + random.permutation(len(found))[places]) % INNER_FOLDS
            dealt += len(found)
        else:
            note(f"With one recording of {label!r}, the model cannot tell the label from the occasion.")
            folds[own[starts[own].argsort(kind="stable")]] = np.arange(len(own)) * INNER_FOLDS // len(own)
    return folds


def _fit_expert(features: Reals, truth: Classes, phases: Classes, own: int, card: Card) -> Layer:
    shrinkage = np.full(features.shape[1], SHRINKAGE)
    if own < LAUNCH_PHASES:
        shrinkage[-correlation_count(card) :] = LAUNCH_CORRELATION_SHRINKAGE
    return fit_discriminants(features, truth, np.where(phases == own, 1, OTHER_PHASES), shrinkage)


def _fit_member(features: Reals, classes: Classes, size: int, recipe: Recipe) -> Layer:
    first, last = (
        keras.layers.Dense(HIDDEN_UNITS, "relu"),
        keras.layers.Dense(size, "softmax", use_bias=False),
    )
    network = keras.Sequential(
        [keras.Input(features.shape[1:]), keras.layers.GaussianNoise(INPUT_NOISE), first, last]
    )
    examples: Examples = (features.astype(np.float32), classes)
    fit(
        network,
        lambda: examples,
        epochs=recipe.epochs or EPOCHS,
        seed=recipe.seed,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
    return Layer(*first.get_weights(), *last.get_weights())
