"""Trains one of the first paper's six models: three networks, each with either loss."""

import numpy as np
from msgspec import structs

from auvdiag.models.features import extractor, window_stats
from auvdiag_export.runs import Run
from auvdiag_training.dataset import Dataset
from auvdiag_training.navigation.limits import fit_ranges
from auvdiag_training.navigation.segments import outline
from auvdiag_training.navigation.windows import slide, with_loss
from auvdiag_training.papers.fitting import Examples, fit, seed_keras
from auvdiag_training.papers.lstm_networks import build_network, minimum_risk
from auvdiag_training.recipes import Choices

CHANNELS = ("depth", "pressure", "roll", "pitch", "yaw", "roll_rate", "pitch_rate", "yaw_rate")
# The paper states neither. With them the training loss has levelled off well before the end.
EPOCHS, BATCH_SIZE = 100, 16
# Spreads below this share of a channel's usual one count as zero.
FLOOR = 0.01
# Wide, and with nothing tolerated: one far-off level, such as absolute pressure, blinds this model.
RANGE_MARGIN = 2.5
# It never sees a dive's first seconds alone, so it starts later and must be sure for long before it alarms.
MIN_STEPS, FALSE_ALARM_COST, THRESHOLD = 40, 1.0, 3.0


def risk_weight(choices: Choices) -> float:
    return choices.risk_weight if choices.arch.endswith("-miniloss") else 0.0


def train(dataset: Dataset, choices: Choices) -> Run:
    card, segments = outline(dataset, choices, CHANNELS)
    everything = np.concatenate([each.values for each in segments], axis=1, dtype=float)
    low, median, high = np.nanquantile(everything, [0.25, 0.5, 0.75], axis=1)
    spread = np.mean([np.nanstd(each.values, axis=1, dtype=float) for each in segments], axis=0)
    scaling = {"median": median, "iqr": np.where(high > low, high - low, 1), "floor": FLOOR * spread + 1e-9}
    card = structs.replace(
        card, features="padded_window", scaling={name: tuple(it.tolist()) for name, it in scaling.items()}
    )
    extract = extractor(card)
    # As in the paper, a dive is truncated or padded to one window. A long mission gives several.
    pieces = [
        (each.values[:, start : start + card.window], each.label)
        for each in segments
        for start in range(each.onset, max(each.onset, each.values.shape[1] - card.window) + 1, card.window)
    ]

    def examples(random: np.random.Generator) -> Examples:
        inputs = [extract(with_loss(values, card, random))[0] for values, _ in pieces]
        return np.stack(inputs), np.array([label for _, label in pieces])

    seed_keras(choices.seed)
    network = build_network(
        choices.arch.rpartition("-")[0], card.window, len(card.channels), len(card.labels)
    )
    epochs, loss = choices.epochs or EPOCHS, minimum_risk(card.costs, risk_weight(choices))
    history = fit(network, examples, epochs=epochs, seed=choices.seed, batch_size=BATCH_SIZE, loss=loss)
    summaries = [
        extract(view)[1] for each in segments for view in slide(each.values, 0, card.min_steps, card)
    ]
    card = structs.replace(
        card,
        ranges=fit_ranges(window_stats.summary_names(card), np.stack(summaries), RANGE_MARGIN, 0),
        min_steps=min(MIN_STEPS, card.window // 2),
        false_alarm_cost=FALSE_ALARM_COST,
        threshold=THRESHOLD,
        origin={"epochs": epochs, "lambda": risk_weight(choices)},
    )
    return Run(network, card, examples(np.random.default_rng(0))[0][:: 1 + len(pieces) // 32], history)
