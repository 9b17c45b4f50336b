"""The heading jumps while the gyro felt nothing: the compass is disturbed, or the estimator has realigned."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import wrapped
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery

ADVICE = "Check the heading against a known bearing, and distrust positions reckoned from it."
# One that comes straight back was a wild reading.
HEADING_STEP = SensorFault("heading_step", "warning", ADVICE, for_s=1.0, distrust="wrong")
# A step is this much more than the gyro allows, plus a few times the compass's own noise.
STEP_DEG = 10.0
NOISE_TIMES = 6
NOISE_MEMORY = 20
# The two may be stamped this far out of step, and a sender may repeat a heading for this long.
LAG_S = 0.5
HOLD_S = 2.0
# Between two readings of a gyro, a turn of jerk * interval**3 / 12 can hide. This is a nimble ROV's jerk.
JERK_DEG_S3 = 720.0
# Nearer the vertical, a heading swings with no turn at all.
STEEP_DEG = 60.0
# Once it has followed the gyro again for this long, models may use it.
SETTLED_S = 3.0


class HeadingStep(Struct):
    # The last heading: when it was read, when it last changed, and its value.
    last: tuple[float, float, float] | None = None
    # The fastest turn that the gyro felt before the last check, and when it was last read.
    rate_deg_s: float = 0.0
    gyro_s: float = 0.0
    # The mean change of heading that the gyro does not explain, over so many readings.
    noise_deg: float = 0.0
    readings: int = 0
    # The sum of recent steps, and when the latest came.
    step_deg: float = 0.0
    stepped_s: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        if not _is_comparable(view):
            self.last, self.step_deg = None, 0.0
            return
        self._follow(view)
        ago_s = view.tracks["yaw"].read_s - self.stepped_s
        if ago_s > SETTLED_S:
            self.step_deg = 0.0
        if abs(self.step_deg) > STEP_DEG:
            said = f"the heading jumped by {self.step_deg:.0f}°, and the gyro felt no such turn"
            found = HEADING_STEP.on("yaw", said, ago_s, part="heading")
            yield found._replace(measured={"yaw step": self.step_deg}, expected={"yaw step": 0.0})
        else:
            # Nothing says whether the old heading or the new one is right, so an operator must accept it.
            yield from (Recovery(alarm, latched=True) for _, alarm in view.alarmed(HEADING_STEP.label))

    def _follow(self, view: CheckView) -> None:
        gyro = view.tracks["yaw_rate"]
        # Rolled over, the vehicle turns about its pitch axis too.
        felt = math.hypot(_peak(view, "yaw_rate"), view.value("pitch_rate") or 0.0)
        felt /= math.cos(math.radians(_peak(view, "pitch")))
        rate, self.rate_deg_s = max(felt, self.rate_deg_s), felt
        unfelt_s = gyro.period_s or 0.0
        for read_s, _ in view.trace("yaw_rate"):
            unfelt_s, self.gyro_s = max(unfelt_s, read_s - self.gyro_s), read_s
        for read_s, yaw in view.trace("yaw"):
            then_s, changed_s, before = self.last or (-math.inf, read_s, yaw)
            change = wrapped(yaw - before)
            self.last = read_s, read_s if change else changed_s, yaw
            if then_s < view.resumed_s:
                continue
            seconds = max(read_s - then_s, min(read_s - changed_s, HOLD_S))
            unexplained = max(0.0, abs(change) - rate * seconds)
            limit = STEP_DEG + NOISE_TIMES * self.noise_deg + rate * LAG_S + JERK_DEG_S3 * unfelt_s**3 / 12
            if unexplained > limit and self.readings >= NOISE_MEMORY:
                self.step_deg, self.stepped_s = wrapped(self.step_deg + change), read_s
            else:
                self.readings += self.readings < NOISE_MEMORY
                self.noise_deg += (unexplained - self.noise_deg) / self.readings


def _is_comparable(view: CheckView) -> bool:
    """An estimator realigns as a matter of course on deck and at the surface, near the steel of a boat."""
    if not view.context.diving or view.value("yaw") is None or view.value("yaw_rate") is None:
        return False
    return view.tracks["yaw_rate"].varied and _peak(view, "pitch") < STEEP_DEG


def _peak(view: CheckView, name: str) -> float:
    """The greatest size since the last check. A tumbling vehicle passes the vertical between two."""
    return max((abs(value) for _, value in view.trace(name)), default=abs(view.latest(name) or 0.0))
