"""From training dives to the outline of a model: its channels, time grid, window and context."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from auvdiag.channels import CHANNELS, PWMS, describe
from auvdiag.engine.diagnoser import MIN_READINGS
from auvdiag.engine.offline import grid
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag_training.costs import Costs
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.progress import note
from auvdiag_training.request import Recipe

WINDOW, MIN_WINDOW = 196, 8
# Early enough to alarm within 3 s at 20 Hz. Fewer steps would miss the end of a launch's jolt.
MIN_STEPS = 32
# Faster data is thinned by a whole factor, so that a window still spans seconds of motion.
MAX_RATE_HZ = 50.0
# A channel this many times slower than the grid would hold up every first diagnosis.
MAX_SLOWER = 10.5
# These follow the operator's choices and the battery's charge, which can give a label away.
NEVER_BY_DEFAULT = frozenset({*PWMS, "voltage", "armed"})
# Used, as changes only, where the channel that says the same without an offset is absent.
STAND_INS = {"pressure": "depth", "yaw": "yaw_rate"}
# With this share of time under thrust, a model is taken to know nothing of a drifting vehicle.
UNDER_THRUST = 0.9
# Spreads below this share of a channel's usual one count as zero.
FLOOR = 0.01


class Task(Struct, frozen=True):
    """What is to be learnt, whichever dives it is learnt from."""

    name: str
    labels: tuple[str, ...]
    costs: Costs
    origin: dict[str, Any]


class Stretch(NamedTuple):
    """An unbroken part of a dive: [channel, step], NaN where lost."""

    cells: Floats
    label: int
    dive: int


def survey(
    dives: Sequence[Dive], task: Task, recipe: Recipe, wanted: tuple[str, ...] = ()
) -> tuple[Card, list[Stretch]]:
    """`wanted` are the architecture's own channels, if it has such. The recipe's come before them."""
    channels = _required(dives, recipe.channels or wanted) or _usable(dives)
    # The slowest label sets the rate, lest the logger's settings should tell a label.
    by_label = [[dive for dive in dives if dive.label == label] for label in task.labels]
    rates_hz = {
        name: min(statistics.median(dive.rates_hz[name] for dive in own) for own in by_label)
        for name in channels
    }
    usual_hz = statistics.median_high(rates_hz.values())
    rate_hz = float(f"{usual_hz / math.ceil(0.99 * usual_hz / MAX_RATE_HZ):.3g}")
    if not recipe.channels and not wanted:
        channels = tuple(name for name in channels if rates_hz[name] * MAX_SLOWER > rate_hz)
    context = _context(dives)
    card = Card(
        name=task.name,
        kind="navigation",
        labels=task.labels,
        channels=channels,
        units=tuple(describe(name).unit for name in channels),
        rate_hz=rate_hz,
        min_rate_hz=min(rate_hz, statistics.median_low(rates_hz[name] for name in channels)) / 2,
        window=recipe.window or WINDOW,
        fill=recipe.fill or "forward",
        context=context,
        pwm_stopped=dives[0].pwm_stopped if context == "thrusting" else None,
        features="window_stats",
        costs=task.costs,
        origin={**task.origin, "architecture": recipe.arch, "seed": recipe.seed},
    )
    stretches = [
        Stretch(cells, task.labels.index(dive.label), number)
        for number, dive in enumerate(dives)
        for cells in (grid(samples, card) for samples in dive.stretches(card))
        if cells.shape[1] >= MIN_WINDOW and np.isfinite(cells).sum(axis=1).min() >= MIN_READINGS
    ]
    window = _window(card, stretches)
    card = structs.replace(card, window=window, min_steps=min(MIN_STEPS, window // 2))
    stretches = [stretch for stretch in stretches if stretch.cells.shape[1] >= card.min_steps]
    for number in sorted(set(range(len(dives))) - {stretch.dive for stretch in stretches}):
        note(f"{dives[number].name}: left out, as it has under {card.min_steps} steps to diagnose")
    note(f"Using {', '.join(channels)} at {rate_hz:g} Hz, in windows of {window} steps; context: {context}.")
    spreads = np.mean([np.nanstd(stretch.cells, axis=1, dtype=float) for stretch in stretches], axis=0)
    means = np.nanmean(np.concatenate([stretch.cells for stretch in stretches], axis=1), axis=1, dtype=float)
    floor = tuple(np.maximum(FLOOR * spreads, 1e-9).tolist())
    return structs.replace(card, means=tuple(means.tolist()), scaling={"floor": floor}), stretches


def _required(dives: Sequence[Dive], channels: tuple[str, ...]) -> tuple[str, ...]:
    for dive in dives:
        if absent := [name for name in channels if name not in dive.rates_hz]:
            raise FileError(dive.name, f"has no channel {absent[0]!r}; it has {', '.join(dive.rates_hz)}")
    return channels


def _usable(dives: Sequence[Dive]) -> tuple[str, ...]:
    varied = {name for dive in dives for name in dive.varied} - NEVER_BY_DEFAULT
    names = []
    for name in (*(name for name in CHANNELS if name in varied), *sorted(varied - CHANNELS.keys())):
        if lacking := [dive.name for dive in dives if name not in dive.rates_hz]:
            note(f"Channel {name} is left out, as {lacking[0]} lacks it.")
        elif name in CHANNELS or not all(_counts_up(dive, name) for dive in dives):
            names.append(name)
    if not names:
        raise AuvdiagError(
            "the recordings share no channel that varies; `auvdiag inspect FILE` lists a file's"
        )
    return tuple(name for name in names if STAND_INS.get(name) not in names)


def _counts_up(dive: Dive, name: str) -> bool:
    """Clocks and counters only tell when a recording was made."""
    values = np.array([sample.values.get(name) for sample in dive.samples()], float)
    return bool(np.all(np.diff(values[np.isfinite(values)]) >= 0))


def _context(dives: Sequence[Dive]) -> Literal["any", "armed", "thrusting"]:
    # Waiting before the launch and after the last thrust does not count against it.
    flights = [np.trim_zeros(dive.inside["thrusting"][dive.inside["armed"]]) for dive in dives]
    known = all(dive.pwm_stopped for dive in dives) and all(map(len, flights))
    if known and np.concatenate(flights).mean() >= UNDER_THRUST:
        return "thrusting"
    if all("armed" in dive.rates_hz and dive.inside["armed"].any() for dive in dives):
        return "armed"
    return "any"


def _window(card: Card, stretches: list[Stretch]) -> int:
    """No longer than every label has been seen for, lest length itself should tell a label."""
    window = card.window
    for number, label in enumerate(card.labels):
        steps = max((stretch.cells.shape[1] for stretch in stretches if stretch.label == number), default=0)
        if not steps:
            raise AuvdiagError(
                f"no recording of {label!r} is long enough: one needs {MIN_WINDOW} steps at "
                f"{card.rate_hz:g} Hz, with {MIN_READINGS} readings of each channel"
            )
        window = min(window, steps)
    return window
