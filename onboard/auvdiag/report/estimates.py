"""The parts model's estimates over one dive, as one figure each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auvdiag.engine.learning import readings
from auvdiag.engine.setup import PARTS
from auvdiag.messages import PartStatus
from auvdiag.models.parts import verdicts
from auvdiag.models.parts.estimator import Estimator, EstimatorState
from auvdiag.replay.player import Player
from auvdiag.report.trends import LASTING
from auvdiag.report.watched import Watched

# Parts that fail at once or not at all.
UNFOLLOWED = ("depth", "propulsion")
# Sound thrusters seldom read less than this share of their thrust.
WORN = 0.95
THRUST = "_thrust_share"


class Estimates:
    def __init__(self) -> None:
        # For each figure: its estimates times their weights, and the weights.
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    @property
    def means(self) -> dict[str, float]:
        return {name: round(total / weight, 4) for name, (total, weight) in self._sums.items()}

    def add(self, seconds: float, name: str, part: PartStatus | verdicts.Verdict) -> None:
        """The later and surer count for more: each dive's estimates start from a healthy vehicle's."""
        if name in UNFOLLOWED or not part.uncertainty:
            return
        weight = ((1 + seconds) / part.uncertainty) ** 2
        estimate = {"buoyancy": name, "battery": "battery_ohms"}.get(name, name + THRUST)
        for figure, value in ((estimate, part.estimate), (f"{name}_current_share", part.current_share)):
            if value is not None:
                sums = self._sums[figure]
                sums[0] += value * weight
                sums[1] += weight


def worn_thrusters(dives: Sequence[Mapping[str, float]]) -> set[str]:
    """Those that read low for several dives in a row, or in all of fewer. The dives are in order."""
    worn = set()
    for figure in {name for dive in dives for name in dive if name.endswith(THRUST)}:
        shares = [dive[figure] for dive in dives if figure in dive]
        if np.median(sliding_window_view(shares, min(LASTING, len(shares))), axis=1).min() < WORN:
            worn.add(figure.removesuffix(THRUST))
    return worn


def remeasured(player: Player, worn: set[str]) -> dict[str, float]:
    """The thrusters' figures when nothing is assumed about the worn ones.

    The live tracker takes each thruster for sound, so it puts a third of a lasting loss down to the vehicle
    and to that thruster's neighbours. Assuming nothing about any thruster would leave it no scale.
    """
    played = (event for event, _ in player.play())
    # The setup is known once the first event has been played.
    events, setup = chain([next(played)], played), player.setup
    parts, names = setup.cards()[PARTS].parts, list(Watched.of(setup).thrusters)
    assert parts
    estimator, estimates, first_s = Estimator(parts, EstimatorState()), Estimates(), None
    for name in worn.intersection(names):
        estimator.tracker.reopen(names.index(name), unknown=True)
    for _, time_s, values, context, _ in readings(events, setup.settings):
        under_way = context.armed is not False and context.submerged is not False
        for block in filter(None, estimator.add(time_s, values, under_way)):
            first_s = time_s if first_s is None else first_s
            found, _ = verdicts.thrusters(block.belief, block.current is not None)
            for name, verdict in zip(names, found, strict=True):
                estimates.add(time_s - first_s, name, verdict)
    return estimates.means
