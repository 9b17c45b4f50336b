"""The parts model's estimates over one dive, as one figure each."""

from collections import defaultdict

from auvdiag.messages import PartStatus

# Parts that fail at once or not at all.
UNFOLLOWED = ("depth", "propulsion")
THRUST = "_thrust_share"


class Estimates:
    def __init__(self) -> None:
        # For each figure: its estimates times their weights, and the weights.
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    @property
    def means(self) -> dict[str, float]:
        return {name: round(total / weight, 4) for name, (total, weight) in self._sums.items()}

    def add(self, seconds: float, name: str, part: PartStatus) -> None:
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
