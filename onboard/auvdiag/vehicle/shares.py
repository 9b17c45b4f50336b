"""Each effector's shares of its healthy thrust and current. The bank's are coarse, and are the prior."""

import numpy as np

from auvdiag.estimation.bias import BiasEstimator
from auvdiag.estimation.store import Array, Mask, Store, stored
from auvdiag.vehicle.hypotheses import PRESENT, Hypotheses
from auvdiag.vehicle.steps import STEP_S

# How far an effector's shares lie from its mode's, and for how long they stay the same.
SHARE_SD, SHARE_S = 0.1, 300.0


class Shares:
    def __init__(self, states: int, is_current: Mask, count: int, store: Store) -> None:
        # It follows the filters of the present condition, and finds the departures from that.
        self.bias = BiasEstimator(states, len(is_current), count, store)
        self._axes = np.array([~is_current, is_current], float)
        self._departures = stored(store, "departures", (2, count))

    def restart(self) -> None:
        self.bias.restart()
        self._departures[:] = 0.0

    def estimate(
        self, hypotheses: Hypotheses, probabilities: Array, ages: Array, steps: int
    ) -> tuple[Array, Array]:
        """Means and variances, [thrust or current, effector], after so many more steps."""
        # What was seen before a change says nothing of the shares after it.
        changing = float(probabilities[1:] @ (1 / (ages[1:] + 2 * steps)))
        self.bias.forget(1 - steps * (STEP_S / SHARE_S + changing))
        published, present = hypotheses.published, hypotheses.published[:, PRESENT]
        means, signs = probabilities @ published, np.where(present < 0, -1, 1)
        variances = np.maximum(probabilities @ published**2 - means**2, 0) + SHARE_SD**2
        # Each one's prior widens with its own loss, so that one worn effector does not move the others.
        variances += (np.abs(means + self._departures) - 1) ** 2 * (means > 0.6)
        found, variances = self.bias.posterior(self._axes, signs * (means - present), variances)
        shares = present + signs * found
        self._departures[:] = shares - means
        return shares, variances
