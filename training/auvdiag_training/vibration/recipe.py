"""From labelled signals to a trained network and its card."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import keras
import numpy as np
from msgspec import Struct, structs
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from auvdiag.engine import offline
from auvdiag.errors import FileError
from auvdiag.events import Floats
from auvdiag.models.card import Card, Ranges
from auvdiag.models.features import View, extractor
from auvdiag_export.runs import Run
from auvdiag_training.dataset import Dataset
from auvdiag_training.fitting import Examples, fit, seed_keras
from auvdiag_training.metrics import Classes
from auvdiag_training.progress import hidden, note
from auvdiag_training.request import DEFAULT_ARCH, Recipe, TrainRequest
from auvdiag_training.vibration.augment import add_noise, draw
from auvdiag_training.vibration.networks import PAPER, architecture
from auvdiag_training.vibration.signals import FRAME, Signal, conform, load_signals

# Augmented frames are counted, and not the recordings, so training takes as long on any data set.
POOL_FRAMES = 48_000
PAPER_FRAMES_PER_EPOCH = 1_536
# The paper draws its learning curves at this SNR.
CURVE_SNR_DB = 50
SMOOTHING = 0.05
CALIBRATION_FOLDS = 3
# Smoothing leaves the network cautious, and calibration may only sharpen it. Where a label has one
# recording at each speed, holding one out makes that speed speak for the other labels, and the
# held-out accuracy then falls far below the true one.
SHARPNESS = (1.0, 2.0)
# A frame is unlike the training data when a figure of its summary lies this far beyond all of it.
# Level changes with speed and severity; the spectrum's shape tells one machine from another.
LEVEL_MARGIN_DB, SHAPE_MARGIN_DB = 10, 4
# Below this share of the weakest recording's RMS, the thruster is taken to be stopped.
STOPPED_SHARE = 1 / 3
# Senders' clocks differ a little from their nominal rates.
RATE_TOLERANCE = 0.01
# Evidence grows once a fault of cost 1 is twice as likely as health; a certain one alarms in 0.8 s.
FALSE_ALARM_COST, THRESHOLD = 2.0, 0.8

History = dict[str, list[float]]


class Lesson(Struct, frozen=True):
    """All that one training needs. The card lacks only what is learnt from the signals."""

    signals: list[Signal]
    recipe: Recipe
    card: Card


class Pool(NamedTuple):
    features: Floats
    summaries: Floats
    labels: Classes
    sources: Classes


def train(request: TrainRequest) -> Run:
    dataset = request.dataset
    signals = [signal for signal in load_signals(dataset) if not dataset.entries[signal.source].test]
    card = blank_card(dataset, signals, request.recipe.axes, request.name)
    return learn(plan(card, conform(signals, card, dataset), request.recipe))[0]


def blank_card(dataset: Dataset, signals: Sequence[Signal], axes: int | None, name: str) -> Card:
    """What holds for any architecture. The model takes the signals' lowest rate and fewest axes."""
    narrowest = min(signals, key=lambda signal: len(signal.values))
    axes = axes or len(narrowest.values)
    if axes > len(narrowest.values):
        raise FileError(dataset.entries[narrowest.source].path, f"has fewer axes than the {axes} of --axes")
    rate_hz = min(signal.rate_hz for signal in signals)
    if any(signal.rate_hz > rate_hz or len(signal.values) > len(narrowest.values) for signal in signals):
        note(f"The recordings differ in rate or axes; the model takes {rate_hz:g} Hz and the first {axes}.")
    return Card(
        name=name,
        kind="vibration",
        labels=dataset.labels,
        channels=tuple("xyz"[:axes]),
        units=("g",) * axes,
        rate_hz=rate_hz,
        min_rate_hz=rate_hz * (1 - RATE_TOLERANCE),
        window=FRAME,
        features=architecture(DEFAULT_ARCH).features,
        costs=dataset.costs,
        false_alarm_cost=FALSE_ALARM_COST,
        threshold=THRESHOLD,
        origin=dataset.origin(),
    )


def plan(card: Card, signals: list[Signal], recipe: Recipe) -> Lesson:
    """The signals must conform to the card."""
    chosen = architecture(recipe.arch)
    epochs = recipe.epochs or chosen.epochs
    origin = {**card.origin, "architecture": recipe.arch, "seed": recipe.seed, "epochs": epochs}
    card = structs.replace(card, features=chosen.features, origin=origin)
    return Lesson(signals, structs.replace(recipe, epochs=epochs), card)


def learn(lesson: Lesson, watched: Sequence[Signal] = ()) -> tuple[Run, History]:
    """The paper's networks draw their learning curves on `watched`, which decides nothing."""
    random = np.random.default_rng(lesson.recipe.seed)
    if lesson.recipe.arch in PAPER:
        pool = _pool(lesson, PAPER_FRAMES_PER_EPOCH, random)
        network, history = _fit_waveforms(lesson, pool, watched, random)
    else:
        note(f"Making {POOL_FRAMES} augmented frames from {len(lesson.signals)} signals")
        pool = _pool(lesson, POOL_FRAMES, random)
        network, history = _fit_features(lesson, pool.features, pool.labels)
        scores = network.get_layer("scores")
        sharpness = _sharpness(lesson, pool, random)
        scores.set_weights([weights * sharpness for weights in scores.get_weights()])
    weakest_g = min(float(np.sqrt(signal.values.var(axis=1).mean())) for signal in lesson.signals)
    # Each summary begins with the axes' levels, and holds natural logarithms of power.
    is_level = np.arange(pool.summaries.shape[1]) < len(lesson.card.channels)
    margin = np.where(is_level, LEVEL_MARGIN_DB, SHAPE_MARGIN_DB) * np.log(10) / 10
    ranges = Ranges(
        import_module(f"auvdiag.models.features.{lesson.card.features}").summary_names(lesson.card),
        tuple((pool.summaries.min(axis=0) - margin).tolist()),
        tuple((pool.summaries.max(axis=0) + margin).tolist()),
    )
    card = structs.replace(lesson.card, ranges=ranges, stopped_rms_g=STOPPED_SHARE * weakest_g)
    return Run(network, card, random.choice(pool.features, 32)), history


def _pool(lesson: Lesson, count: int, random: np.random.Generator) -> Pool:
    extract = extractor(lesson.card)
    rows = [
        (*extract(View(frame)), signal.label, signal.source)
        for signal, frame in draw(lesson.signals, count, random)
    ]
    return Pool(*map(np.array, zip(*rows, strict=True)))


def _network(lesson: Lesson, features: Floats) -> Any:
    seed_keras(lesson.recipe.seed)
    x = inputs = keras.Input(features.shape[1:])
    if features.ndim == 2:
        # The added spread keeps a feature that hardly varied from becoming a hair trigger.
        spread = features.std(axis=0) + 0.02
        x = keras.layers.Normalization(mean=features.mean(axis=0), variance=spread**2)(x)
    x = architecture(lesson.recipe.arch).body(x)
    scores = keras.layers.Dense(len(lesson.card.labels), name="scores")(x)
    return keras.Model(inputs, keras.layers.Softmax()(scores))


def _fit_waveforms(
    lesson: Lesson, first: Pool, watched: Sequence[Signal], random: np.random.Generator
) -> tuple[Any, History]:
    def fresh() -> Examples:
        pool = _pool(lesson, PAPER_FRAMES_PER_EPOCH, random)
        return pool.features, pool.labels

    extract, noise = extractor(lesson.card), np.random.default_rng(0)
    rows = [
        (extract(View(add_noise(frame, CURVE_SNR_DB, noise)))[0], signal.label)
        for signal in watched
        for frame in offline.frames(offline.packets(signal.values, signal.rate_hz), lesson.card)
    ]
    rows = rows[:: 1 + len(rows) // PAPER_FRAMES_PER_EPOCH]
    validation = (np.array([row[0] for row in rows]), np.array([row[1] for row in rows])) if rows else None
    network = _network(lesson, first.features)
    epochs, seed = lesson.card.origin["epochs"], lesson.recipe.seed
    return network, fit(
        network, fresh, epochs=epochs, seed=seed, learning_rate=3e-3, weight_decay=0.05, validation=validation
    )


def _fit_features(lesson: Lesson, features: Floats, labels: Classes) -> tuple[Any, History]:
    network = _network(lesson, features)
    targets = np.eye(len(lesson.card.labels), dtype=np.float32)[labels]
    return network, fit(
        network,
        lambda: (features, targets),
        epochs=lesson.card.origin["epochs"],
        seed=lesson.recipe.seed,
        loss=keras.losses.CategoricalCrossentropy(label_smoothing=SMOOTHING),
        batch_size=128,
        learning_rate=3e-3,
        weight_decay=0.05,
    )


def _sharpness(lesson: Lesson, pool: Pool, random: np.random.Generator) -> float:
    """The factor on the scores that best predicts recordings which a network was not trained on."""
    folds = np.full(len(pool.labels), -1)
    for label in np.unique(pool.labels):
        sources = random.permutation(np.unique(pool.sources[pool.labels == label]))
        for place, source in enumerate(sources if len(sources) > 1 else ()):
            folds[pool.sources == source] = (label + place) % CALIBRATION_FOLDS
    if folds.max() < 0:
        note("With one recording of each label, the probabilities cannot be calibrated.")
        return 1.0
    note("Calibrating on held-out recordings")
    logs = np.zeros((len(folds), len(lesson.card.labels)))
    for fold in np.unique(folds[folds >= 0]):
        with hidden():
            network, _ = _fit_features(lesson, pool.features[folds != fold], pool.labels[folds != fold])
        logs[folds == fold] = np.log(np.asarray(network(pool.features[folds == fold])) + 1e-30)
    held = np.flatnonzero(folds >= 0)

    def log_loss(sharpness: float) -> float:
        return -float(log_softmax(logs * sharpness, axis=1)[held, pool.labels[held]].mean())

    return float(minimize_scalar(log_loss, bounds=SHARPNESS, method="bounded").x)
