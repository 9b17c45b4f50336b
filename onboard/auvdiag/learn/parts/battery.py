"""The battery's resistance in healthy diving."""

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.learn.parts.regression import LEAST_S
from auvdiag.vehicle.hull import COLUMN
from auvdiag.vehicle.parts.battery import Battery
from auvdiag.vehicle.steps import HISTORY, STEP_S, step_means


def learn_ohms(rows: Array) -> float | None:
    battery, found = Battery(), []
    for stretch in step_means(rows[:, HISTORY:, [COLUMN["voltage"], COLUMN["current"]]]).tolist():
        battery.volts = None
        for volts, amps in stretch:
            battery.add(volts, amps)
            if (estimate := battery.ohms()) and estimate[0] > 2 * estimate[1]:
                found.append(estimate[0])
    return float(np.median(found)) if len(found) * STEP_S >= LEAST_S / 3 else None
