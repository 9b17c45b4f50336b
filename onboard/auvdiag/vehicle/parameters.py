"""What `auvdiag baseline` learns about a vehicle, as the model's card stores it."""

from collections.abc import Collection
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from auvdiag.estimation.store import Array, Mask
from auvdiag.vehicle.effectors import Effectors, Thrusters
from auvdiag.vehicle.hull import AXES, SENSED, TERMS_OF, Axis
from auvdiag.vehicle.steps import Positive, Timing

# Of the meaning of these figures, which `steps`, `hull`, `disturbance` and the effectors give them.
VERSION = 2

Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Size = Annotated[float, Meta(ge=0, le=1e9)]


class Noise(Struct, frozen=True):
    """What the model leaves over, as variances a step: white noise, a disturbance that fades, and a drift."""

    white: Positive
    disturbance: Positive
    # The share of the disturbance that is left a step later.
    memory: Annotated[float, Meta(ge=0, le=1)]
    drift: Positive
    # What the first two gain for each cause of `disturbance.activity`.
    white_growth: tuple[Size, Size, Size, Size]
    disturbance_growth: tuple[Size, Size, Size, Size]
    # What the drift gains with `disturbance.curve_errors`, and the white noise with the hull's terms squared.
    curve_growth: Size = 0.0
    hull_growth: Size = 0.0
    # The greatest output, as a share of full, at which the logs showed the response.
    reach: Size = 1e9


class Response(Struct, frozen=True):
    axis: Axis
    timing: Timing
    # Of each effector at full ahead.
    effects: tuple[Number, ...]
    # Of damping, righting and the like, by their names in `hull`.
    terms: dict[str, Number]
    noise: Noise
    # The usual `hull.gaps_squared` of the steps that the noise was learnt from.
    gaps_s2: Size

    def __post_init__(self) -> None:
        if unknown := sorted(self.terms.keys() - TERMS_OF[self.axis]):
            raise ValueError(f"this release knows no term {unknown[0]!r} of {self.axis}")


class Buoyancy(Struct, frozen=True):
    """The vertical balance of forces. All is in units of one vertical thruster's full thrust, downwards."""

    timing: Timing
    effects: tuple[Number, ...]
    # For `buoyancy.vertical_terms`, and of them.
    speed_scale: Number
    terms: tuple[Number, Number, Number, Number, Number]
    # A change beyond this is a fault.
    limit: Positive


class Wiring(Struct, frozen=True):
    """By output, as far as the autopilot's parameters say: its motor, and -1 if its command is mirrored."""

    motors: dict[str, int] = {}
    directions: dict[str, int] = {}


class Vehicle(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    effectors: Annotated[tuple[Effectors, ...], Meta(min_length=1)]
    responses: Annotated[tuple[Response, ...], Meta(min_length=1, max_length=len(AXES))]
    buoyancy: Buoyancy | None = None
    battery_ohms: Positive | None = None
    # The further log odds that a fault of an effector needs on this vehicle, as its held-out dives showed.
    caution: Annotated[float, Meta(ge=-5, le=100)] = 0.0
    # That of the logs that it was learnt from.
    wiring: Wiring = Wiring()

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise ValueError(
                f"the vehicle's model is version {self.version}, and this release reads {VERSION}"
            )
        if len(set(self.commands)) != len(self.commands) or len(self.commands) > 16:
            raise ValueError("each of at most 16 effectors must have a channel of its own")
        if self.axes != [axis for axis in AXES if axis in self.axes]:
            raise ValueError("the responses must be in the order of their axes, each once")
        for each in (*self.responses, self.buoyancy):
            if each and len(each.effects) != len(self.commands):
                raise ValueError("there must be one effect for each effector")

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(name for kind in self.effectors for name in kind.channels)

    @property
    def channels(self) -> tuple[str, ...]:
        """What it reads. It does best with each at 10 Hz."""
        return (*SENSED, *self.commands)

    @property
    def axes(self) -> list[Axis]:
        return [response.axis for response in self.responses]

    def among(self, axes: Collection[str]) -> Mask:
        """Whether each of its axes is one of these."""
        return np.array([axis in axes for axis in self.axes])

    @property
    def effects(self) -> Array:
        """[axis, effector]."""
        return np.array([response.effects for response in self.responses])

    @property
    def is_vertical(self) -> list[bool]:
        """For each effector."""
        return [bool(it) for it in self.buoyancy.effects] if self.buoyancy else [False] * len(self.commands)

    @property
    def pwm_stopped(self) -> float | None:
        return next((kind.pwm_stopped for kind in self.effectors if isinstance(kind, Thrusters)), None)

    def part_names(self, given: dict[str | None, str]) -> dict[str, str]:
        """Each effector's channel by its part, which has the name `given` to that channel, if any."""
        return {given.get(name) or kind.part(name): name for kind in self.effectors for name in kind.channels}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 stated no version, and had thrusters alone, with their figures beside the others."""
    if "version" in stored or "thrusters" not in stored:
        return stored
    return stored | {"effectors": [stored | {"kind": "thruster", "channels": stored["thrusters"]}]}
