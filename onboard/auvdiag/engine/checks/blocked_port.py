"""The vehicle is driven down for long while its depth stays at the surface, as with a cap on the sensor."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import SURFACE_M, wrapped
from auvdiag.engine.alarms.timers import leaky
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.messages import Alarm

ADVICE = "Distrust the depth and surface. Its sensor's port is blocked, or else the vehicle cannot dive."
BLOCKED = SensorFault("blocked", "warning", ADVICE, distrust="wrong")
# More than it takes to hold a buoyant vehicle down, for several times as long as it takes to get under.
DOWN_COMMAND = -0.25
DRIVEN_S = 15.0
# A finned vehicle dives by pitch and speed. It takes longer to get under, so each second counts for less.
DOWN_M_S = 0.2
FLOWN_SHARE = 0.25
# A pause takes this share of its length from the time driven, so that short pushes add up.
PAUSE_SHARE = 0.25
# A depth that moves this far has answered, if only to hover just under the surface.
ANSWER_M = 0.1
# On deck, thrust neither tilts nor turns it this far, and dry thrusters draw less than this at full command.
AFLOAT_DEG = {"roll": 2.0, "pitch": 2.0, "yaw": 20.0}
WET_A = 5.0


class BlockedPort(Struct):
    driven_s: float = 0.0
    # The depth and attitude from before the drive began, and what has been seen since.
    depth_m: float | None = None
    attitude: dict[str, float] = {}
    answered: bool = False
    afloat: bool = False

    def run(self, view: CheckView) -> Iterator[Outcome]:
        if (depth_m := view.value("depth")) is None:
            return
        # The alarm holds the reading at which it stuck, so the depth stays distrusted through a restart.
        for alarm in view.standing("sensor.depth", BLOCKED.label):
            self.reset(alarm)
            if abs(depth_m - (alarm.measured or {}).get("depth", 0.0)) > SURFACE_M:
                yield Recovery(alarm)
            else:
                yield _finding(view, depth_m, 0.0)
            return
        driven_s = leaky(self.driven_s, (_drive(view) or -PAUSE_SHARE) * view.seconds, 2 * DRIVEN_S)
        self.driven_s = 0.0 if view.context.armed is False else driven_s
        if self.depth_m is None or not self.driven_s:
            self.depth_m, self.attitude, self.answered, self.afloat = depth_m, {}, False, False
            return
        self.answered = self.answered or depth_m > SURFACE_M or abs(depth_m - self.depth_m) > ANSWER_M
        for name, least in AFLOAT_DEG.items():
            if (angle := view.value(name)) is not None and view.context.thrusting is not False:
                self.afloat |= abs(wrapped(angle - self.attitude.setdefault(name, angle))) > least
        if self.driven_s >= DRIVEN_S and self.afloat and not self.answered:
            yield _finding(view, depth_m, self.driven_s)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == BLOCKED.label:
            self.driven_s, self.depth_m = 0.0, None


def _finding(view: CheckView, depth_m: float, ago_s: float) -> Finding:
    said = f"depth stays at {depth_m:.2f} m, though the vehicle has been driven down"
    found = BLOCKED.on("depth", said, ago_s)
    # The pressure comes through the same port.
    channels = tuple(name for name in ("depth", "pressure") if name in view.tracks)
    return found._replace(channels=channels, measured={"depth": depth_m})


def _drive(view: CheckView) -> float:
    """How much each second counts as driving down through water."""
    context, climb = view.context, view.value("climb_command")
    if context.thrusting is False:
        return 0.0
    if climb is not None:
        load_a = context.load_a(view.value("current"))
        dry = load_a is not None and view.tracks["current"].varied and load_a < WET_A * -climb
        return float(climb <= DOWN_COMMAND and not dry)
    down_m_s = (view.value("speed") or 0.0) * -math.sin(math.radians(view.value("pitch") or 0.0))
    return FLOWN_SHARE * (down_m_s >= DOWN_M_S)
