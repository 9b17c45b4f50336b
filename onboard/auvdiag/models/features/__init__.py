"""From a window or a frame to a graph's input. Training and diagnosis call the same code.

Each module here has `build(card) -> Extractor`, and a model's card names its module. Stored models
depend on what a released module computes, so a different computation gets a new module.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card


class View(NamedTuple):
    """What a model is shown: finite values shaped [channel, time], oldest first."""

    # A navigation window is shorter than `card.window` until it has filled; a frame never is.
    values: Floats
    # True where a value was read, False where it was filled in. None when all were read.
    real: Mask | None = None
    # How many of each channel's values were read, unless all were.
    counts: list[int] | None = None
    # Navigation only: the autopilot's flight mode, where it says.
    mode: str | None = None
    # A navigation baseline only: the channels whose values mean nothing, and that it must do without.
    lacking: tuple[str, ...] = ()
    # Vibration only: the latest reading of the thruster's `channel`, where it has one.
    command: float | None = None
    # Vibration only: the shaft's speed, where it is known.
    speed_rpm: float | None = None


# Gives the graph's input, without a batch axis, and the summary that `card.ranges` bounds.
Extractor = Callable[[View], tuple[Floats, Floats]]


def extractor(card: Card) -> Extractor:
    build: Callable[[Card], Extractor] = import_module(f"{__name__}.{card.features}").build
    return build(card)
