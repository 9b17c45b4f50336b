"""One channel's history, which the navigation stream keeps and the checks read."""

from msgspec import Struct

from auvdiag.channels import HPA_PER_M
from auvdiag.engine.rates import Mark, Rate

# Only these are screened for spikes, in units per metre of water. Healthy accelerations jump wildly.
PER_METRE = {"depth": 1.0, "pressure": HPA_PER_M}
SPIKES_KEPT = 4
# The checks need every reading of these, since a dip or a jump may fall between two of their looks.
TRACED = ("voltage", "pitch", "yaw", "yaw_rate")
# A channel is in doubt after this many of its periods with no reading, which is longer than heavy loss takes.
DOUBT_PERIODS = 4
DOUBT_S = 0.7
# Stands in until a channel has changed. Finite, since the snapshot's layout is JSON.
NO_RESOLUTION = 1e30


class Track(Struct):
    """Times are on the navigation timeline."""

    low: float
    high: float
    # Its units for each metre of water, where it is screened for spikes; otherwise zero.
    per_metre: float
    first_s: float
    # Recent readings of any kind, from which its rate is estimated. Never empty.
    marks: list[Mark]
    rate: Rate | None = None
    # The latest reading that was accepted, and when. None again while a DVL or altimeter has no bottom.
    value: float | None = None
    read_s: float = 0.0
    changed_s: float = 0.0
    # The least change seen between two readings.
    resolution: float = NO_RESOLUTION
    set_aside: int = 0
    spikes_s: list[float] = []
    # Readings in a row that were out of range, and that were at a new level; and the latest of either.
    beyond: int = 0
    strays: int = 0
    stray: float = 0.0
    level: float | None = None
    usual_jump: float = 0.0
    # False while the level rests on a single reading, which may itself have been wild.
    confirmed: bool = False
    # Of a traced channel, the times and values accepted since the checks last ran.
    trace: list[tuple[float, float]] | None = None

    @property
    def period_s(self) -> float | None:
        return self.rate.period_s if self.rate else None

    @property
    def doubt_s(self) -> float:
        return max(DOUBT_S, DOUBT_PERIODS * (self.period_s or 0.0))

    @property
    def seen_s(self) -> float:
        """When the latest reading came, even if it was set aside."""
        return self.marks[-1][0]

    @property
    def varied(self) -> bool:
        return self.resolution < NO_RESOLUTION

    @property
    def always_zero(self) -> bool:
        """Whether it has read zero, and nothing else, for long enough to have a rate."""
        return self.value == 0 and not self.varied and bool(self.rate and self.rate.estimate_s)
