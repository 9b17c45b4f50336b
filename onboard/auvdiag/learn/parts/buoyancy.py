"""The balance of vertical forces in healthy diving."""

import numpy as np
from msgspec import structs
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from auvdiag.estimation.store import Array
from auvdiag.learn.parts.regression import DEGREES_OF_FREEDOM, LEAST_EFFECT, LEAST_S
from auvdiag.learn.parts.responses import Fit
from auvdiag.vehicle.parameters import Buoyancy
from auvdiag.vehicle.parts.buoyancy import vertical_terms
from auvdiag.vehicle.steps import STEP_S, filtered

# A change of weight is a fault beyond this share of a vertical thruster, and beyond this many times what the
# healthy dives' own balance wanders by.
LEAST_WEIGHT, WEIGHT_SPREADS = 0.15, 3.5
# About one period of a swell.
SWELL_STEPS = 25
# A thruster with less than this share of the strongest one's vertical effect is taken to be level.
VERTICAL = 0.2
# Metres a second for a unit of the speed that `hull.flow` works out.
SPEED_SCALES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.1, 1.5)


def learn_buoyancy(motion: Fit) -> Buoyancy | None:
    """The whitened fit is best at changes. This one is for levels: the thrust that each motion takes."""
    if "sink" not in motion.regressions:
        return None
    steps, vertical = motion.steps, motion.regressions.get("heave") or motion.regressions["sink"]
    if vertical.strengths().sum() < LEAST_EFFECT:
        return None
    effects = vertical.effects / np.abs(vertical.effects).max()
    effects[np.abs(effects) < VERTICAL] = 0.0
    # Their sum is known far better than any one of them.
    effects *= np.count_nonzero(effects) / np.abs(effects).sum()
    timing = structs.replace(motion.timings[vertical.axis,], washout_s=None)
    acceleration = steps.measured[vertical.axis]
    usable = np.isfinite(acceleration + steps.measured["sink"]) & steps.commanded
    if sliding_window_view(usable, SWELL_STEPS, axis=1).all(axis=-1).sum() * STEP_S < LEAST_S / 2:
        return None
    pushed = _smoothed(filtered(motion.outputs(motion.curve), timing.kernel()) @ effects, usable)
    fits = [
        (
            *_robust_fit(_smoothed(vertical_terms(steps.terms, acceleration, scale), usable), pushed),
            scale,
        )
        for scale in SPEED_SCALES
    ]
    spread, terms, scale = min(fits, key=lambda it: it[0])
    limit = max(LEAST_WEIGHT, WEIGHT_SPREADS * spread)
    return Buoyancy(timing, tuple(effects.tolist()), scale, tuple(terms.tolist()), limit)


def _smoothed(values: Array, usable: NDArray[np.bool_]) -> Array:
    """Means over each run of usable steps that outlasts a swell, which moves the vehicle with no drag."""
    whole = sliding_window_view(usable, SWELL_STEPS, axis=1).all(axis=-1)
    means: Array = sliding_window_view(values, SWELL_STEPS, axis=1).mean(axis=-1)[whole]
    return means


def _robust_fit(inputs: Array, target: Array) -> tuple[float, Array]:
    """The mean size of what is left, and the coefficients."""
    weights = np.ones(len(target))
    for _ in range(6):
        weighted = inputs.T * weights
        # The ridge keeps a term that these dives hardly tried from growing wild.
        terms = np.linalg.solve(
            weighted @ inputs + 1e-6 * len(target) * np.eye(len(weighted)), weighted @ target
        )
        left = target - inputs @ terms
        spread = float(np.mean(np.abs(left))) + 1e-6
        weights = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + (left / spread) ** 2)
    return spread, np.asarray(terms, float)
