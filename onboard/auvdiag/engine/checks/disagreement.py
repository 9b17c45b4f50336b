"""Depth and pressure drift apart. Only changes count, so neither air pressure nor starting depth matters."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.context import SWELL_M
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.engine.tracks import PER_METRE
from auvdiag.messages import Alarm

ADVICE = "Distrust the depth, and keep clear of the bottom."
DISAGREEMENT = SensorFault("disagreement", "warning", ADVICE, for_s=3.0, distrust="wrong")
# Fresh and sea water differ by 3% in density.
DENSITY_TOLERANCE = 0.05
# Readings further apart than this cannot be compared.
TOGETHER_S = 1.0
# Once the two have kept step for this long, within this share of the tolerance, that is their new datum.
SETTLED_S = 10.0
SETTLED_SHARE = 0.25


class Disagreement(Struct):
    # Depth less pressure, and the depth, when they were first seen together.
    datum: tuple[float, float] | None = None
    restarts: int = 0
    # Whether they are apart by this datum, and whether they have been: only then is agreement a recovery.
    apart: bool = False
    parted: bool = False
    steady_offset: float = 0.0
    steady_s: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        depth_m, pressure = view.value("depth"), view.value("pressure")
        if depth_m is None or not pressure:
            return
        depth, gauge, tolerance_m = (
            view.tracks["depth"],
            view.tracks["pressure"],
            view.limits.depth_tolerance_m,
        )
        # A sender may zero its depth when it restarts or is disarmed.
        if not self.apart and (view.restarts != self.restarts or view.context.armed is False):
            self.datum, self.parted = None, False
        self.restarts = view.restarts
        settled = self.datum or (gauge.confirmed and depth.confirmed)
        if not (depth.varied and settled) or abs(gauge.read_s - depth.read_s) > TOGETHER_S:
            return
        offset = depth_m - pressure / PER_METRE["pressure"]
        self.steady_s += view.seconds
        if abs(offset - self.steady_offset) > SETTLED_SHARE * tolerance_m:
            self.steady_offset, self.steady_s = offset, 0.0
        if self.datum is None or (self.apart and self.steady_s >= SETTLED_S):
            self.datum, self.parted = (offset, depth_m), False
        gap_m = offset - self.datum[0]
        self.apart = abs(gap_m) > tolerance_m + DENSITY_TOLERANCE * abs(depth_m - self.datum[1])
        if self.apart:
            self.parted = True
            found = DISAGREEMENT.on("depth", f"depth and pressure have drifted {abs(gap_m):.1f} m apart")
            # Near the surface, waves lead an autopilot's estimate astray for a while.
            if depth_m < SWELL_M and view.context.waves.are_felt:
                found = found._replace(severity="advisory")
            yield found._replace(measured={"depth": depth_m}, expected={"depth": depth_m - gap_m})
        elif self.parted or self.steady_s >= SETTLED_S:
            # By a new datum models can work again, but an operator must accept that the depth may be off.
            yield from (Recovery(alarm, latched=not self.parted) for _, alarm in view.alarmed("disagreement"))

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "disagreement":
            self.datum, self.apart = None, False
