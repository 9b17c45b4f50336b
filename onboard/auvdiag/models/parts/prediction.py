"""What a healthy vehicle would have shown in a block of steps."""

from typing import NamedTuple

import numpy as np

from auvdiag.models.parts import physics
from auvdiag.models.parts.grid import VALUE, Array
from auvdiag.models.parts.parameters import Parts
from auvdiag.models.parts.physics import TERMS


class Prediction(NamedTuple):
    # [response, step]
    expected: Array
    # [response, step, thruster]: each one's output as that response feels it, and its part in `expected`.
    efforts: Array
    effects: Array
    # [response, step, way]: how `expected` would move with the shape of the curve.
    reshaped: Array
    # [row, thruster], as commanded.
    thrust: Array


class Predictor:
    def __init__(self, parts: Parts, steps: int) -> None:
        self._parts, responses = parts, parts.responses
        self._curves = np.array([int(each.axis == "current") for each in responses])
        self._responses = np.array(
            [physics.response_matrix(physics.kernel(each.timing), steps) for each in responses]
        )
        self._effects = np.array([each.effects for each in responses])[:, None]
        self._terms = np.array([[each.terms.get(name, 0.0) for name in TERMS] for each in responses])
        self._drags = np.zeros((2, *self._responses.shape[1:]))
        self._drag_effects = np.zeros((2, len(parts.thrusters), 1))
        for each in responses:
            if each.axis in ("surge", "sway"):
                index = int(each.axis == "sway")
                self._drags[index] = physics.response_matrix(physics.drag_kernel(each.timing), steps)
                self._drag_effects[index, :, 0] = each.effects

    def predict(self, planes: Array, terms: Array, shares: Array) -> Prediction:
        """Fills in the `terms` of flow, at the speed that the thrusters give with these `shares`."""
        parts = self._parts
        command = physics.commands(planes, parts.pwm_stopped, parts.pwm_span)
        supplied = physics.supply(planes[VALUE], parts.volts)
        thrust = physics.output(parts.thrust, command, supplied)
        outputs = np.array([thrust, physics.output(parts.current, command, supplied, is_signed=False)])
        efforts = self._responses @ outputs[self._curves]
        effects = efforts * self._effects
        # [thrust or current, row, way, thruster]
        ways = (outputs * shares[:, None])[:, :, None] * physics.reshapings(parts.thrust, command.value)
        reshaped = self._responses @ (ways[self._curves] @ self._effects[..., None])[..., 0]
        physics.add_flow(terms, (self._drags @ (thrust * shares[0]) @ self._drag_effects)[..., 0].T)
        return Prediction(effects.sum(axis=2) + self._terms @ terms.T, efforts, effects, reshaped, thrust)
