"""Trains one of the first paper's six models: three networks, each with either loss."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from auvdiag.models.features import extractor
from auvdiag_export.runs import Run
from auvdiag_training.fitting import Examples, fit, seed_keras
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.networks import build_network, minimum_risk
from auvdiag_training.navigation.ranges import fit_ranges
from auvdiag_training.navigation.survey import Task, survey
from auvdiag_training.navigation.windows import draw_windows, spoil
from auvdiag_training.request import Recipe

CHANNELS = ("depth", "pressure", "roll", "pitch", "yaw", "roll_rate", "pitch_rate", "yaw_rate")
# Each name's network, and whether it has the minimum-risk loss. In the order of the paper's tables.
ARCHS = {
    f"{body}-{loss}": (body, loss == "miniloss")
    for body in ("lstm", "bilstm", "bilstm-attention")
    for loss in ("ce", "miniloss")
}
# The paper states none of these. With them the training loss has levelled off well before the end.
EPOCHS, BATCH_SIZE, LEARNING_RATE = 100, 16, 3e-3
RANGE_WINDOWS = 400


def risk_weight(recipe: Recipe) -> float:
    return recipe.risk_weight if ARCHS[recipe.arch][1] else 0.0


def train_paper(dives: Sequence[Dive], task: Task, recipe: Recipe) -> Run:
    card, stretches = survey(dives, task, recipe, CHANNELS)
    everything = np.concatenate([stretch.cells for stretch in stretches], axis=1)
    low, median, high = np.nanquantile(everything.astype(float), [0.25, 0.5, 0.75], axis=1)
    scaling = {"median": tuple(median.tolist()), "iqr": tuple(np.where(high > low, high - low, 1).tolist())}
    card = structs.replace(card, features="padded_window", scaling=card.scaling | scaling)
    extract = extractor(card)
    random = np.random.default_rng(recipe.seed)
    # As in the paper, a dive is truncated or padded to one window. A long mission gives several.
    pieces = [
        (stretch.cells[:, start : start + card.window], stretch.label)
        for stretch in stretches
        for start in range(0, max(1, stretch.cells.shape[1] - card.window + 1), card.window)
    ]

    def examples() -> Examples:
        inputs = [extract(spoil(cells, card, random))[0] for cells, _ in pieces]
        return np.stack(inputs), np.array([label for _, label in pieces])

    seed_keras(recipe.seed)
    network = build_network(ARCHS[recipe.arch][0], card.window, len(card.channels), len(card.labels))
    epochs = recipe.epochs or EPOCHS
    history = fit(
        network,
        examples,
        epochs=epochs,
        seed=recipe.seed,
        loss=minimum_risk(task.costs, risk_weight(recipe)),
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
    )
    summaries = [extract(each.view)[1] for each in draw_windows(stretches, card, RANGE_WINDOWS, random)]
    scores = {f"training_{name}": round(values[-1], 4) for name, values in history.items()}
    card = structs.replace(
        card,
        # Wide, with nothing tolerated: one far-off level, such as absolute pressure, blinds this model.
        ranges=fit_ranges(np.stack(summaries), card, margin=2.5, tolerated=0),
        min_steps=min(40, card.window // 2),
        # It never saw a dive's first seconds alone, so it must be sure for long before it alarms.
        false_alarm_cost=1.0,
        threshold=3.0,
        origin=card.origin | {"epochs": epochs, "lambda": risk_weight(recipe), "scores": scores},
    )
    return Run(network, card, examples()[0][:: 1 + len(pieces) // 32])
