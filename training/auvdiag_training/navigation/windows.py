"""Training windows like those the daemon will see: short, rolled and lossy, and filled by the engine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from auvdiag.engine.fill import fill
from auvdiag.engine.navigation import MAX_FILLED, MIN_READINGS
from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats
from auvdiag.features import View
from auvdiag.models.card import Card
from auvdiag_training.navigation.loss import PATTERNS, lost
from auvdiag_training.navigation.survey import Stretch

# The shares of windows that are as long as can be, and that are little longer than the shortest.
FULL, BRIEF = 0.5, 0.25
# The shares that lose packets, and that come from a sender at half the rate.
LOSSY, HALF_RATE = 0.5, 0.05
PATTERN_SHARES = (0.1, 0.45, 0.45)
# The least and most of the windows that begin at a launch. Long missions get the least.
LAUNCH_SHARES = (0.2, 0.5)
# Degrees by which the vehicle's trim is taken to differ from one day to the next.
TRIM_DEG = 0.0
ATTEMPTS = 200


class Window(NamedTuple):
    view: View
    stretch: Stretch
    start: int


def draw_windows(
    stretches: list[Stretch], card: Card, per_label: int, random: np.random.Generator
) -> Iterator[Window]:
    """As many of each label. A stretch is drawn by the root of its length, so that no one dominates."""
    typical = np.median([stretch.cells.shape[1] for stretch in stretches])
    launch_share = np.clip(LAUNCH_SHARES[1] * card.window / typical, *LAUNCH_SHARES)
    trimmed = np.array([[name in ("roll", "pitch")] for name in card.channels], np.float32)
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
            cells = cells + trimmed * random.normal(0, TRIM_DEG, trimmed.shape).astype(np.float32)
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
