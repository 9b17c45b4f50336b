"""Training windows like those the daemon will see: short, rolled and lossy, and filled by the engine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from auvdiag.engine.diagnoser import MAX_FILLED, MIN_READINGS
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import View
from auvdiag.models.features.window_stats import RELATIVE
from auvdiag_training.navigation.loss import PATTERNS, lost
from auvdiag_training.navigation.survey import Stretch

# The shares of windows that are as long as can be, and that are little longer than the shortest.
FULL, BRIEF = 0.5, 0.25
# The shares that lose packets, and that come from a sender at half the rate.
LOSSY, HALF_RATE = 0.5, 0.05
PATTERN_SHARES = (0.1, 0.45, 0.45)
# The least and most of the windows that begin at a launch. Long missions get the least.
LAUNCH_SHARES = (0.2, 0.5)
# The share of a long recording's full windows that begin healthy, and the span of their healthy part.
ONSETS, HEALTHY_PART = 0.3, (0.1, 0.75)
# Where the two parts join, levels are matched over this many steps, and drift apart at this time constant.
JOIN_STEPS, SETTLE_S = 4, 0.7
ATTEMPTS = 200


class Window(NamedTuple):
    view: View
    stretch: Stretch
    start: int


def draw_windows(
    stretches: list[Stretch], card: Card, per_label: int, random: np.random.Generator, trim_deg: float = 0.0
) -> Iterator[Window]:
    """As many of each label. A stretch is drawn by the root of its length, so that no one dominates."""
    typical = np.median([stretch.cells.shape[1] for stretch in stretches])
    launch_share = np.clip(LAUNCH_SHARES[1] * card.window / typical, *LAUNCH_SHARES)
    trimmed = np.array([[name in ("roll", "pitch")] for name in card.channels], np.float32)
    # Short dives are all launch and its aftermath, into which no other dive's part would fit.
    cruising = typical >= 2 * card.window
    healthy = [
        each.cells
        for each in stretches
        if cruising and each.label == card.normal and each.cells.shape[1] >= card.window
    ]
    for number, label in enumerate(card.labels):
        own = [stretch for stretch in stretches if stretch.label == number]
        weights = np.sqrt([stretch.cells.shape[1] for stretch in own])
        for _ in range(per_label):
            for _ in range(ATTEMPTS):
                stretch = own[random.choice(len(own), p=weights / weights.sum())]
                start, length = _span(stretch.cells.shape[1], card, random.random() < launch_share, random)
                cells = stretch.cells[:, start : start + length]
                if np.isfinite(cells).sum(axis=1).min() >= MIN_READINGS:
                    break
            else:
                raise AuvdiagError(f"the recordings of {label!r} have too many gaps to fill a window")
            if healthy and start and length == card.window and random.random() < ONSETS:
                cells = _with_onset(cells, healthy[random.integers(len(healthy))], card, random)
            cells = cells + trimmed * random.normal(0, trim_deg, trimmed.shape).astype(np.float32)
            yield Window(spoil(cells, card, random, rolled=start > 0), stretch, start)


def spoil(cells: Floats, card: Card, random: np.random.Generator, *, rolled: bool = False) -> View:
    """Perhaps loses readings, then fills by either method, since users can switch it."""
    length = cells.shape[1]
    raw = cells.copy()
    chance = random.random()
    if chance < LOSSY:
        pattern = PATTERNS[random.choice(len(PATTERNS), p=PATTERN_SHARES)]
        mask = lost(length, pattern, random.uniform(0, MAX_FILLED), random)
        if rolled:
            # A gap rolls out through the window's start.
            mask[:-1] = np.roll(mask[:-1], random.integers(length))
        raw[random.integers(len(raw)) if pattern == "channel" else slice(None), mask] = np.nan
    elif chance < LOSSY + HALF_RATE:
        raw[:, 1::2] = np.nan
    if np.isfinite(raw).sum(axis=1).min() < MIN_READINGS:
        raw = cells.copy()
    return fill(raw, structs.replace(card, fill="forward" if random.random() < 0.5 else "local_mean"))


def _with_onset(cells: Floats, healthy: Floats, card: Card, random: np.random.Generator) -> Floats:
    """Replaces the window's start with healthy data, as if its condition had begun mid-dive.

    Healthy windows are joined likewise, so that the joint itself says nothing.
    """
    count = max(1, round(random.uniform(*HEALTHY_PART) * card.window))
    start = random.integers(healthy.shape[1] - count + 1)
    before, after = healthy[:, start : start + count], cells[:, count:]
    if min(np.isfinite(part).sum(axis=1).min() for part in (before, after)) < MIN_READINGS:
        return cells
    ending, beginning = fill(before, card).values[:, -JOIN_STEPS:], fill(after, card).values[:, :JOIN_STEPS]
    gap = (ending.mean(axis=1) - beginning.mean(axis=1))[:, None]
    # Depth and heading are wherever the mission has led. The rest settle to their new level.
    position = np.array([[name in ("depth", *RELATIVE)] for name in card.channels])
    settling = np.exp(-np.arange(after.shape[1]) / (SETTLE_S * card.rate_hz))
    return np.concatenate(
        (before - gap * position, after + gap * ~position * settling), axis=1, dtype=np.float32
    )


def _span(steps: int, card: Card, launch: bool, random: np.random.Generator) -> tuple[int, int]:
    room = steps - max(card.min_steps, card.window // 3)
    start = 0 if launch or room < 1 else int(random.integers(1, room + 1))
    longest = min(card.window, steps - start)
    chance = random.random()
    if chance < FULL:
        return start, longest
    if chance < FULL + BRIEF:
        longest = min(longest, round(1.6 * card.min_steps))
    return start, int(random.integers(card.min_steps, longest + 1))
