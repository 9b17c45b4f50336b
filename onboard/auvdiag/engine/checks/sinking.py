"""The vehicle keeps going down though nothing drives it there."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery

ADVICE = "Drive up or drop ballast, and end the dive; check for a leak or lost flotation."
# Faster than a vehicle trimmed a little heavy settles, and further and longer than one coasts.
SPEED_M_S = 0.2
DROP_M = 2.0
FOR_S = 5.0
# The speed is taken over this long, since depth may be rounded.
SPAN_S = 2.0
# A climb command within this of neutral is none. Tilted further, forward thrust also drives down.
NEUTRAL = 0.1
LEVEL_DEG = 15.0


class Sinking(Struct):
    # Times and depths: where the present span began, and the present unbidden descent.
    mark: tuple[float, float] | None = None
    began: tuple[float, float] | None = None
    speed_m_s: float | None = None

    def run(self, view: CheckView) -> Iterator[Outcome]:
        depth_m, now_s = view.value("depth"), view.time_s
        if depth_m is None or self.mark is None or self.mark[0] < view.resumed_s:
            self.mark, self.began, self.speed_m_s = None if depth_m is None else (now_s, depth_m), None, None
            return
        if now_s - self.mark[0] >= SPAN_S:
            self.speed_m_s = (depth_m - self.mark[1]) / (now_s - self.mark[0])
            self.mark = now_s, depth_m
        if self.speed_m_s is None:
            return
        if self.speed_m_s < SPEED_M_S / 2:
            yield from (Recovery(alarm, latched=True) for alarm in view.standing("vehicle", "sinking"))
        if self.speed_m_s < SPEED_M_S or not _is_unbidden(view):
            self.began = None
            return
        began_s, began_m = self.began = self.began or (now_s, depth_m)
        if now_s - began_s >= FOR_S and depth_m - began_m >= DROP_M:
            said = (
                f"it is going down at {self.speed_m_s:.1f} m/s, past {depth_m:.1f} m, without being told to"
            )
            found = Finding(
                "vehicle", "sinking", "critical", said, ADVICE, "vehicle", ("depth",), now_s - began_s
            )
            yield found._replace(measured={"depth": depth_m}, expected={"depth": began_m})


def _is_unbidden(view: CheckView) -> bool:
    """A vehicle that reports no commands, as a glider, may be diving on purpose."""
    if view.context.thrusting is False:
        return True
    climb = view.value("climb_command")
    level = all(abs(view.value(name) or 0.0) < LEVEL_DEG for name in ("roll", "pitch"))
    return climb is not None and climb > -NEUTRAL and level
