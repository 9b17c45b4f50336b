"""Trains one of the second paper's four networks."""

import keras
import numpy as np
from msgspec import structs

from auvdiag.models.features import View, extractor, level
from auvdiag_export.runs import Run
from auvdiag_training.dataset import Dataset
from auvdiag_training.papers.clstm_networks import BODIES
from auvdiag_training.papers.fitting import Examples, fit, seed_keras
from auvdiag_training.recipes import Choices
from auvdiag_training.vibration.augment import draw
from auvdiag_training.vibration.signals import fit_ranges, outline, signals_of

# The paper's curves settle after 60 epochs.
EPOCHS, FRAMES_PER_EPOCH, BATCH_SIZE, WEIGHT_DECAY = 60, 1_536, 32, 0.05
# Evidence grows once a fault of cost 1 is twice as likely as health; a certain one alarms in 0.8 s.
FALSE_ALARM_COST, THRESHOLD = 2.0, 0.8


def train(dataset: Dataset, choices: Choices) -> Run:
    card, signals = outline(dataset, choices, "waveform")
    extract = extractor(card)

    def stacked(views: list[tuple[View, int]]) -> Examples:
        return np.array([extract(view)[0] for view, _ in views]), np.array([label for _, label in views])

    def examples(random: np.random.Generator) -> Examples:
        return stacked(
            [(view, signals[place].label) for place, view in draw(signals, FRAMES_PER_EPOCH, random)]
        )

    held = [signal for each in choices.watched for signal in signals_of(each.keeping(card.labels), card)]
    watched = [(View(frame), signal.label) for signal in held for frame in signal.frames()]
    seed_keras(choices.seed)
    frame = keras.Input((card.window, len(card.channels)))
    network = keras.Model(frame, keras.layers.Dense(len(card.labels), "softmax")(BODIES[choices.arch](frame)))
    epochs = choices.epochs or EPOCHS
    history = fit(
        network,
        examples,
        epochs=epochs,
        seed=choices.seed,
        batch_size=BATCH_SIZE,
        weight_decay=WEIGHT_DECAY,
        validation=stacked(watched[:: 1 + len(watched) // FRAMES_PER_EPOCH]) if watched else None,
    )
    drawn = draw(signals, FRAMES_PER_EPOCH, np.random.default_rng(choices.seed))
    inputs, summaries = map(np.array, zip(*(extract(view) for _, view in drawn), strict=True))
    card = structs.replace(
        card,
        ranges=fit_ranges(level.summary_names(card), summaries, len(card.channels)),
        false_alarm_cost=FALSE_ALARM_COST,
        threshold=THRESHOLD,
        origin={"epochs": epochs},
    )
    return Run(network, card, inputs[:: 1 + len(inputs) // 32], history)
