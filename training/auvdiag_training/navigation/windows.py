"""Training windows like those the daemon will see: short, rolled, lossy, jolted and out of trim."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.windowing import MAX_FILLED, MIN_READINGS
from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import View
from auvdiag.models.features.residuals import POSITIONS
from auvdiag_training.navigation.segments import BEFORE_ONSET, Segment
from auvdiag_training.packet_loss import PATTERNS, lost

# The shares of windows that are as long as can be, and that are little longer than the shortest.
FULL, BRIEF = 0.5, 0.25
# The shares that lose packets, and that come from a sender at half the rate.
LOSSY, HALF_RATE = 0.5, 0.05
PATTERN_SHARES = (0.1, 0.45, 0.45)
# Of a launch model's windows, the share from the launch; of those, the share that lose their first steps.
LAUNCH_SHARE, LATE_SHARE, LATE_STEPS = 0.6, 0.4, 6
# The share of a mission model's full windows that begin with another recording's healthy steps.
ONSETS = 0.3
# The share of windows with a jolt: one reading of some inertial channels, this many usual spreads out.
JOLTED, JOLT_SPREADS = 0.1, (5.0, 500.0)
JOLTED_CHANNELS = ("accel_x", "accel_y", "accel_z", "roll_rate", "pitch_rate", "yaw_rate")
# What one degree of trim adds to each channel: gravity leans into the accelerometers too.
TRIM_EFFECTS = {"roll": 1.0, "pitch": 1.0, "accel_x": 0.171, "accel_y": 0.171}


def draw_windows(
    segment: Segment,
    count: int,
    healthy: list[Floats],
    card: Card,
    trim_deg: float,
    random: np.random.Generator,
) -> Iterator[tuple[View, int]]:
    """About `count` windows, by the step at which each starts. `healthy` are full windows' worth or more."""
    steps, is_launch = segment.values.shape[1], "launch" in card.scaling
    trim = trim_deg * np.array([[TRIM_EFFECTS.get(name, 0)] for name in card.channels], np.float32)
    room = steps - max(card.min_steps, card.window // 3)
    starts = random.integers(max(0, room) + 1, size=count)
    if is_launch:
        late = random.integers(1, LATE_STEPS + 1, count) * (random.random(count) < LATE_SHARE)
        starts = np.where(
            random.random(count) < LAUNCH_SHARE, np.minimum(late, steps - card.min_steps), starts
        )
    for start in np.sort(starts).tolist():
        longest, chance = min(card.window, steps - start), random.random()
        if FULL <= chance < FULL + BRIEF:
            longest = min(longest, round(1.6 * card.min_steps))
        length = longest if chance < FULL else random.integers(card.min_steps, longest + 1)
        values = segment.values[:, start : start + length]
        if segment.onset - start > BEFORE_ONSET * length or not _is_readable(values):
            continue
        if healthy and not is_launch and length == card.window and random.random() < ONSETS:
            values = _with_onset(values, healthy[random.integers(len(healthy))], card, random)
        values = values + trim * random.standard_normal(trim.shape, np.float32)
        if random.random() < JOLTED:
            values = jolted(values, card, random)
        yield with_loss(values, card, random, rolled=start > LATE_STEPS), start


def with_loss(values: Floats, card: Card, random: np.random.Generator, *, rolled: bool = False) -> View:
    """Perhaps loses readings, then fills by either method, since users can switch it."""
    length, raw, chance = values.shape[1], values.copy(), random.random()
    if chance < LOSSY:
        pattern = PATTERNS[random.choice(len(PATTERNS), p=PATTERN_SHARES)]
        mask = lost(length, pattern, random.uniform(0, MAX_FILLED), random)
        if rolled:
            # A gap rolls out through the window's start.
            mask[:-1] = np.roll(mask[:-1], random.integers(length))
        raw[random.integers(len(raw)) if pattern == "channel" else slice(None), mask] = np.nan
    elif chance < LOSSY + HALF_RATE:
        raw[:, 1::2] = np.nan
    method = structs.replace(card, fill="forward" if random.random() < 0.5 else "local_mean")
    return fill(raw if _is_readable(raw) else values, method)


def jolted(values: Floats, card: Card, random: np.random.Generator) -> Floats:
    values, step = values.copy(), random.integers(values.shape[1])
    for row, name in enumerate(card.channels):
        if name in JOLTED_CHANNELS and random.random() < 0.5:
            size = np.exp(random.uniform(*np.log(JOLT_SPREADS))) * card.scaling["noise"][row]
            values[row, step] += random.choice((-1, 1)) * size
    return values


def slide(values: Floats, first: int, stride: int, card: Card) -> Iterator[View]:
    """Every `stride`th window that the daemon would judge, from the one that ends after `first` steps."""
    for end in range(max(first, card.min_steps), values.shape[1] + 1, stride):
        if _is_readable(raw := values[:, max(0, end - card.window) : end]):
            yield fill(raw, card)


def _is_readable(values: Floats) -> bool:
    return bool(np.isfinite(values).sum(axis=1).min() >= MIN_READINGS)


def _with_onset(values: Floats, healthy: Floats, card: Card, random: np.random.Generator) -> Floats:
    """Replaces the window's start with healthy data, as if its condition had begun mid-dive.

    Healthy windows are joined likewise, so that the joint itself says nothing. Its step counts as lost.
    """
    count = max(2, round(random.uniform(0.1, BEFORE_ONSET) * card.window))
    start = random.integers(healthy.shape[1] - count + 1)
    before, after = healthy[:, start : start + count].copy(), values[:, count:]
    if not (_is_readable(before) and _is_readable(after)):
        return values
    before[:, -1] = np.nan
    # Depth and heading are wherever the mission has led.
    gap = fill(after, card).values[:, :1] - fill(before, card).values[:, -1:]
    return np.hstack((before + gap * np.array([[name in POSITIONS] for name in card.channels]), after))
