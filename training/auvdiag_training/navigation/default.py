"""The default recipe for navigation: a linear model of the healthy vehicle, and discriminants on the rest."""

import numpy as np
from msgspec import structs

from auvdiag.channels import OTHER_LIMIT
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import View, extractor, residuals
from auvdiag_export.runs import Run
from auvdiag_training.calibration import Rows, fit_run
from auvdiag_training.dataset import Dataset
from auvdiag_training.discriminants import Tuning
from auvdiag_training.navigation.limits import fit_ranges, fit_slowdowns
from auvdiag_training.navigation.segments import Segment, outline
from auvdiag_training.navigation.windows import JOLTED_CHANNELS, LATE_STEPS, draw_windows, jolted, slide
from auvdiag_training.packet_loss import lost
from auvdiag_training.recipes import Choices

# Windows to learn from, and windows in order of time on which to set the alarms. More change little.
WINDOWS, PLAYED_WINDOWS = 15_000, 4_000
# Each segment is played with a jolt, and again with a late start and this share of packets lost.
PLAYED_LOSS = 0.4
# Tightly clipped, since a jolt moves a level by many deviations. A few odd dives make up all of the
# distances' tail, so the typical fold understates it.
TUNING = Tuning(shrinkage=0.03, clip=3.0, slack=1.4)
# Mixed commands move together. This share of each regressor's power shares their effect out evenly.
RIDGE = 1e-3
# A window is short below this share of the full length, and thin below this share of readings.
SHORT, THIN = 0.4, 0.7
# A window that starts by this step still shows the vehicle at rest; by LATE_STEPS, its launch.
WHOLE_LAUNCH = 1
# Dives begin with a launch if some channel's first steps lie this many deviations from its later ones.
LAUNCH_DEVIATIONS = 2.0
RANGE_MARGIN = 1.0
# The share of readings at each end that does not move a channel's saturation.
SATURATED = 0.001


def train(dataset: Dataset, choices: Choices) -> Run:
    card, segments = outline(dataset, choices)
    healthy = [each.values for each in segments if each.label == card.normal]
    launch: dict[str, tuple[float, ...]] = {"launch": ()} if _begin_with_launch(segments, card) else {}
    card = structs.replace(card, scaling=card.scaling | _fit_saturation(segments, card) | launch)
    card = structs.replace(card, scaling=card.scaling | _fit_response(healthy, card))
    extract, random = extractor(card), np.random.default_rng(choices.seed)
    lengths = np.array([each.values.shape[1] for each in segments])
    labels = np.array([each.label for each in segments])
    # Labels get as many windows each, and a segment by the root of its length, so that none dominates.
    counts = WINDOWS / len(card.labels) * np.sqrt(lengths) / np.bincount(labels, np.sqrt(lengths))[labels]
    stride = 1 + int(lengths.sum()) // PLAYED_WINDOWS
    long_healthy = [values for values in healthy if values.shape[1] >= card.window]
    pieces: list[Rows] = []
    summaries: list[Floats] = []

    def add(segment: Segment, windows: list[tuple[View, int]], step_s: float | None = None) -> None:
        if windows:
            features, summary = zip(*(extract(view) for view, _ in windows), strict=True)
            regimes = np.array([_regime(*window, card) for window in windows])
            groups = (segment.recording.cells.get("group") or None, segment.recording.name)
            pieces.append(Rows(np.array(features), regimes, segment.label, groups, step_s))
            summaries.extend(summary)

    for segment, count in zip(segments, np.ceil(counts).astype(int), strict=True):
        add(segment, list(draw_windows(segment, count, long_healthy, card, choices.trim_deg, random)))
        disturbed = segment.values[:, random.integers(LATE_STEPS) :].copy()
        disturbed[:, lost(disturbed.shape[1], "packets", PLAYED_LOSS, random)] = np.nan
        for values, seen in ((jolted(segment.values, card, random), 1), (disturbed, 1 - PLAYED_LOSS)):
            views = slide(values, segment.onset, stride, card)
            add(segment, [(view, 0) for view in views], seen * stride / card.rate_hz)
    tolerated = residuals.sensed_count(card) // 3
    ranges = fit_ranges(residuals.summary_names(card), np.array(summaries), RANGE_MARGIN, tolerated)
    run = fit_run(pieces, structs.replace(card, ranges=ranges), TUNING, choices.seed, residuals.subsets(card))
    return run._replace(
        card=structs.replace(run.card, max_slowdowns=fit_slowdowns(healthy, card, run.network))
    )


def _regime(view: View, start: int, card: Card) -> int:
    """A short or thin window says less than a full one, and one from the launch says other things."""
    is_thin = view.counts is not None and sum(view.counts) < THIN * view.values.size
    extent = 2 if is_thin else view.values.shape[1] >= SHORT * card.window
    return extent + 3 * ((start > WHOLE_LAUNCH) + (start > LATE_STEPS)) * ("launch" in card.scaling)


def _begin_with_launch(segments: list[Segment], card: Card) -> bool:
    """Whether the dives are short and all begin alike, so that a step's place in the window has a meaning."""
    if np.median([each.values.shape[1] for each in segments]) >= 2 * card.window:
        return False
    dives = [fill(each.values, card).values for each in segments]
    changes = np.array([values[:, :LATE_STEPS].mean(axis=1) - values.mean(axis=1) for values in dives])
    return bool(np.any(np.abs(changes.mean(axis=0)) > LAUNCH_DEVIATIONS * changes.std(axis=0) + 1e-6))


def _fit_saturation(segments: list[Segment], card: Card) -> dict[str, tuple[float, ...]]:
    """An inertial reading counts for no more than training bore out, so that a jolt cannot move a mean."""
    sensed = card.channels[: residuals.sensed_count(card)]
    values = np.hstack([each.values[: len(sensed)] for each in segments], dtype=float)
    low, high = np.nanquantile(values, [SATURATED, 1 - SATURATED], axis=1)
    margin = np.where(np.isin(sensed, JOLTED_CHANNELS), (high - low) / 4, OTHER_LIMIT * 2)
    return {"lowest": tuple((low - margin).tolist()), "highest": tuple((high + margin).tolist())}


def _fit_response(healthy: list[Floats], card: Card) -> dict[str, tuple[float, ...]]:
    """Ridge regression of each channel on the step before and on the commands."""
    split, count = residuals.regressors(card), residuals.sensed_count(card)
    causes, effects, read = [], [], []
    for values in healthy:
        for start in range(0, values.shape[1] - 1, card.window):
            raw = values[:, start : start + card.window]
            states, drives = split(fill(raw, card).values)
            driven = states[:0] if drives is None else drives.reshape(-1, raw.shape[1])
            causes.append(np.vstack((states[1:, :-1], driven[:, 1:])))
            effects.append(states[1:, 1:])
            read.append(np.isfinite(raw[:count, 1:]))
    design, response, noise = np.hstack(causes, dtype=float), [], []
    for effect, steps in zip(np.hstack(effects, dtype=float), np.hstack(read), strict=True):
        centre, level = design[:, steps].mean(axis=1), effect[steps].mean()
        swings = design[:, steps] - centre[:, None]
        powers = swings @ swings.T
        weights = np.linalg.solve(powers + np.diag(RIDGE * powers.diagonal() + 1e-9), swings @ effect[steps])
        response += [level - weights @ centre, *weights]
        noise.append(max(np.std(effect[steps] - weights @ swings), 1e-6 * (1 + abs(level))))
    return {"response": tuple(map(float, response)), "noise": tuple(map(float, noise))}
