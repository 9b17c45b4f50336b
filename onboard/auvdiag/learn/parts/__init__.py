"""Learns what each command does to a vehicle, from its healthy logs, so that a failed part can be named."""

import functools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from auvdiag.channels import PWMS, is_running
from auvdiag.engine.context import Context
from auvdiag.learn.parts.stretches import Piece, Stretches
from auvdiag.learn.parts.vehicle import UnteachableError, learn
from auvdiag.vehicle.faults import FAULTS
from auvdiag.vehicle.parameters import Vehicle, Wiring
from auvdiag.vehicle.parts.battery import high_ohms
from auvdiag.vehicle.parts.buoyancy import heavy_limit

Note = tuple[str, str]


class Learnt(NamedTuple):
    vehicle: Vehicle
    # The thrusters that drew next to no current, which it leaves out.
    dark: list[str]


class PartsLearner:
    """Takes the readings of `engine.learning.readings`, and leaves out deck and surface time by itself."""

    def __init__(self, ignore: Collection[str] = (), wiring: Wiring | None = None) -> None:
        self._wiring = wiring or Wiring()
        self._stretches = Stretches(ignore)
        self._pwm_stopped: float | None = None
        self._outputs: set[str] = set()
        # Readings away from stopped, less those at it. Lights and servos stay put, and thrusters stop.
        self._running_disarmed: Counter[str] = Counter()

    def begin(self) -> None:
        """Before each recording."""
        self._stretches.begin()

    def add(self, time_s: float, readings: Mapping[str, float], context: Context) -> None:
        if context.pwms:
            self._pwm_stopped = context.pwm_stopped or self._pwm_stopped
            self._outputs.update(context.pwms)
            if context.armed is False and context.pwm_stopped:
                for name in readings.keys() & context.pwms:
                    self._running_disarmed[name] += (
                        1 if is_running(readings[name], context.pwm_stopped) else -1
                    )
            self._stretches.add(time_s, readings, context.diving)

    def learn(self, without: Collection[Piece] = ()) -> Learnt:
        """Raises UnteachableError."""
        if not self._outputs:
            raise UnteachableError("the logs hold no thrust commands (pwm1 and on)")
        restless = [name for name, count in self._running_disarmed.items() if count > 0]
        parts, dark = learn(self.planes(without), self._pwm_stopped, restless)
        return Learnt(structs.replace(parts, wiring=self._wiring), dark)

    @functools.cached_property
    def whole(self) -> Learnt | str:
        """From all the recordings, once the last has been added; or why they teach nothing."""
        try:
            return self.learn()
        except UnteachableError as error:
            return str(error)

    def finish(self) -> tuple[Vehicle | None, list[Note]]:
        """The model, if the logs can teach one, and headed lines on what it can and cannot name."""
        if isinstance(whole := self.whole, str):
            return None, [("cannot", f"name parts: {whole}")]
        return whole.vehicle, list(self._notes(*whole))

    def planes(self, without: Collection[Piece] = ()) -> NDArray[np.float32]:
        return self._stretches.planes(without)

    def _notes(self, parts: Vehicle, dark: list[str]) -> Iterator[Note]:
        axes = set(parts.axes)
        numbers = ", ".join(str(PWMS.index(name) + 1) for name in parts.commands)
        faults = [each for each in FAULTS if "current" in axes or not each.needs_current]
        for part in dict.fromkeys(each.part for each in faults if each.label):
            labels = ", ".join(each.label.name for each in faults if each.label and each.part == part)
            yield "names", f"{part or f'thrusters {numbers}'}: {labels}"
        if "current" in axes:
            yield "names", "current_sensor: current_scale"
        if parts.buoyancy:
            limits = f"{heavy_limit(parts.buoyancy):.0%} and {parts.buoyancy.limit:.0%}"
            yield (
                "names",
                f"buoyancy: added_weight, lost_weight, beyond {limits} of a vertical thruster's thrust",
            )
        if "sink" in axes:
            yield "names", "depth: depth_sensor_bias"
        if ohms := parts.battery_ohms:
            yield "names", f"battery: high_resistance, above {high_ohms(ohms):.3f} ohms ({ohms:.3f} is usual)"
        if dark:
            yield (
                "cannot",
                f"name {', '.join(dark)}: it draws next to no current in these logs, so check it now",
            )
        if others := [
            name for name in PWMS if name in self._outputs and name not in (*parts.commands, *dark)
        ]:
            yield (
                "cannot",
                f"name {', '.join(others)}: in these logs they are still, or do not move the vehicle",
            )
        if "current" not in axes:
            cost = "a fouled thruster is called weak, and weak ones are named later or missed"
            yield "cannot", f"name fouled or no_power without a current that follows the commands: {cost}"
        if not parts.battery_ohms:
            yield "cannot", "name high_resistance: that takes voltage, and a current that varies"
        if not parts.buoyancy:
            yield (
                "cannot",
                "name added_weight or lost_weight: that takes depth, and a vertical thruster in use",
            )
        if not {"surge", "sway"} <= axes:
            cost = "horizontal thrusters are named later, and some only as one of two"
            yield "cannot", f"feel thrust ahead or sideways without accelerations and attitude: {cost}"
