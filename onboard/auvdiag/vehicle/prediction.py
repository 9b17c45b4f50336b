"""What the commands call for on each axis, under each signature. Learning and the live estimator share it."""

from typing import NamedTuple

import numpy as np

from auvdiag.estimation.store import Array, Store, stored
from auvdiag.vehicle import hull
from auvdiag.vehicle.grid import EARLIER, LATER, VALUE
from auvdiag.vehicle.hull import COMMANDS, Terms
from auvdiag.vehicle.hypotheses import SIGNATURES
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import HISTORY, STEP_ROWS, filter_matrix


class Readings(NamedTuple):
    """The commands' readings before and after each row, [2, ..., row, effector], and the second's weight."""

    ends: Array
    weight: Array

    @classmethod
    def of(cls, planes: Array) -> "Readings":
        value, earlier, later = (planes[plane, ..., COMMANDS] for plane in (VALUE, EARLIER, LATER))
        weight = (value - earlier) / np.where(later == earlier, 1.0, later - earlier)
        return cls(np.array([earlier, later]), np.where(weight > 0, weight, 0.0))

    def blend(self, ends: Array) -> Array:
        """Between two readings the outputs blend, as the sensors' readings do, and not the commands."""
        return np.asarray(ends[0] + self.weight * (ends[1] - ends[0]))


class Predictor:
    def __init__(self, vehicle: Vehicle, steps: int, store: Store) -> None:
        self._vehicle, self._new = vehicle, steps * STEP_ROWS
        responses, count = vehicle.responses, len(vehicle.commands)
        self._curves = np.array([int(axis == "current") for axis in vehicle.axes])
        self._filters = np.array([filter_matrix(each.timing.kernel(), steps) for each in responses])
        self._drags = {
            each.axis: (filter_matrix(each.timing.drag_kernel(), steps), np.array(each.effects))
            for each in responses
            if each.axis in ("surge", "sway")
        }
        self._names = sorted({name for each in responses for name in each.terms})
        self._terms = np.array([[each.terms.get(name, 0.0) for name in self._names] for each in responses])
        self._obeyed = stored(store, "obeyed", (len(SIGNATURES), count))
        # [force or current, row, signature, effector]
        self.outputs = stored(store, "outputs", (2, HISTORY + self._new, len(SIGNATURES), count))

    def advance(self, planes: Array) -> None:
        """Takes the newest rows' commands. Every block must pass through here, judged or not."""
        planes, start = planes[:, HISTORY:], 0
        readings = Readings.of(planes)
        self.outputs[:, :HISTORY] = self.outputs[:, self._new :]
        for kind in self._vehicle.effectors:
            own = slice(start, start := start + len(kind.channels))
            command, part = (
                kind.command(readings.ends[..., own]),
                readings._replace(weight=readings.weight[:, own]),
            )
            obeyed = np.array(
                [it(command, row) for it, row in zip(SIGNATURES, self._obeyed[:, own], strict=True)]
            )
            self._obeyed[:, own] = obeyed[:, 0, -1]
            for curve, outputs in enumerate(self.outputs):
                ends = kind.output(obeyed.swapaxes(0, 1), planes[VALUE], bool(curve))
                outputs[HISTORY:, :, own] = part.blend(ends).swapaxes(0, 1)

    def efforts(self) -> Array:
        """[axis, step, signature, effector]: each output as that axis feels it."""
        felt = self._filters @ self.outputs.reshape(2, HISTORY + self._new, -1)[self._curves]
        return np.asarray(felt.reshape(*felt.shape[:2], *self.outputs.shape[2:]))

    def flow(self, terms: Terms, force: Array) -> Terms:
        """The terms of flow, at the speed that this [row, effector] of force gives."""
        drags = (self._drags.get(axis) for axis in ("surge", "sway"))
        return hull.flow(terms, *(it[0] @ (force @ it[1]) if it else 0 * terms["one"] for it in drags))

    def passive(self, terms: Terms) -> Array:
        """[axis, step]: what the hull would do with every effector at rest."""
        return np.asarray(self._terms @ np.array([terms[name] for name in self._names]))
