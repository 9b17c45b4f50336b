"""Whether the vehicle has motors that the parts model was not learnt with. Lights and servos are none."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from msgspec import Struct

from auvdiag.estimation.store import Array

# Outputs are judged over this many changes, if their pace changes in this many.
CHANGES, BUSY = 80, 40
# A mixer ties its motors together, to a squared correlation near 1. A stabilised camera reaches about 0.4.
MIXED = 0.65
# A change counts for no more once it is well beyond this many µs, so that one coincidence proves nothing.
STRIDE_US = 20.0


class Frame(Struct):
    # The outputs being compared, their last commands, and the changes of those.
    outputs: list[str] = []
    last: list[float] = []
    changes: list[list[float]] = []
    # Those found to be motors.
    mixed: list[str] = []

    def strangers(
        self,
        commands: Mapping[str, float],
        thrusters: Sequence[str],
        others: Sequence[str],
        stated: Collection[str],
    ) -> list[str]:
        """The motors among the `others`: those `stated` to be, and those mixed with the `thrusters`."""
        outputs = [*thrusters, *others]
        if outputs != self.outputs:
            self.outputs, self.last, self.changes = outputs, [], []
        now = [
            commands.get(name, old)
            for name, old in zip(outputs, self.last or [0.0] * len(outputs), strict=True)
        ]
        change = [new - old for new, old in zip(now, self.last, strict=False)]
        self.last = now
        if any(change[len(thrusters) :]):
            self.changes.append(change)
        if len(self.changes) == CHANGES:
            self.mixed = self.mixed or _mixed(np.array(self.changes), others)
            self.changes = []
        return [
            name
            for name, pwm in zip(others, now[len(thrusters) :], strict=True)
            if name in self.mixed or (name in stated and pwm)
        ]


def _mixed(changes: Array, others: Sequence[str]) -> list[str]:
    """By the canonical correlation of the other outputs, which are the last columns, with the thrusters.

    It is that of the second differences, since any two smooth curves are alike for a while.
    """
    bends = np.diff(changes, axis=0)
    own, rest = np.hsplit(bends / (np.abs(bends).max(axis=1, keepdims=True) + STRIDE_US), [-len(others)])
    busy = np.count_nonzero(rest, axis=0) >= BUSY
    if not (busy.any() and own.any()):
        return []
    is_mixed = np.linalg.norm(_basis(own).T @ _basis(rest[:, busy]), 2) ** 2 > MIXED
    return [name for name, is_busy in zip(others, busy, strict=True) if is_busy and is_mixed]


def _basis(columns: Array) -> Array:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-6 * sizes[0]])
