"""A channel has stopped while others go on. The limit follows its own rate."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import SWITCHES, describe
from auvdiag.engine.checks.never_seen import may_come_and_go
from auvdiag.engine.checks.view import SUSPECT, CheckView, SensorFault
from auvdiag.engine.context import SWELL_M
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.engine.rates import Rate
from auvdiag.engine.tracks import DOUBT_S

STALE = SensorFault("stale", "warning", "Check the sensor's cable and its driver.", distrust="missing")
# A channel is stale after this many of its own periods.
STALE_PERIODS = 10
# It is after this many, if it stopped no later than a faster channel that is stale.
OVERDUE_PERIODS = 2
# A channel that was sent fewer times than this has no rate to fall behind.
MIN_READINGS = 4
# A switch is also sent whenever it changes, which makes its period seem shorter than a heartbeat's.
HEARTBEAT_S = 1.0
# The heaviest loss at which models still give a verdict leaves this share.
LEAST_ARRIVING = 0.2


class Stale(Struct):
    # When each stale channel was last seen. It stays stale through a restart of the whole stream.
    seen_s: dict[str, float] = {}
    # A glider switches sensors off while it drifts between dives. They show as stale, with no alarm.
    afloat_s: float | None = None

    def holds(self, name: str, seen_s: float) -> bool:
        return self.seen_s.get(name) == seen_s

    def run(self, view: CheckView) -> Iterator[Outcome]:
        now_s, silent = view.time_s, []
        overdue: dict[str, float] = {}
        for name, track in view.tracks.items():
            seen_s = track.marks[-1][0]
            if now_s - seen_s <= DOUBT_S or not (rate := track.rate):
                continue
            # An autopilot says nothing of its leak probes while it is in failsafe for another cause.
            if name == "leak" and (view.context.failsafe or name not in view.limits.expect):
                continue
            if not self.holds(name, seen_s):
                silent_s = now_s - max(seen_s, view.resumed_s)
                unused = not (track.varied or track.value or name == "armed" or name in view.limits.expect)
                if unused or (not rate.estimate_s and len(track.marks) < MIN_READINGS):
                    continue
                period_s = max(rate.period_s, HEARTBEAT_S) if name in SWITCHES else rate.period_s
                if silent_s > OVERDUE_PERIODS * period_s:
                    overdue[name] = period_s
                if silent_s <= track.doubt_s:
                    continue
                if silent_s > max(
                    view.limits.alarm_after_s, STALE_PERIODS * period_s / _arriving(view, rate)
                ):
                    self.seen_s[name] = seen_s
            silent.append(name)
        silent += (name for name in self._stopped_with(view, silent, overdue) if name not in silent)

        context = view.context
        drifting = context.submerged is False and context.armed is None and not context.thrusting
        if drifting and context.deepest_m > SWELL_M and "depth" not in silent:
            self.afloat_s = now_s
        if not (silent or view.alarms.standing):
            return
        # Swell washes over it.
        swell_s = STALE_PERIODS * (view.tracks["depth"].period_s or 0.0) if "depth" in view.tracks else 0.0
        afloat = self.afloat_s is not None and now_s - self.afloat_s <= swell_s
        alarmed = dict(view.alarmed("stale"))
        missed = [name for name in silent if not may_come_and_go(name, view.settings)]
        # Several sensors fall silent together when their link does.
        sensors = {
            describe(name).sensor for name in missed if name not in alarmed or alarmed[name].part == "link"
        }
        for name in missed:
            part = alarmed[name].part if name in alarmed else "link" if len(sensors) > 1 else None
            seen_s = view.tracks[name].seen_s
            found = STALE.on(name, f"{name} has stopped arriving", now_s - seen_s, part)
            excused = afloat and name not in alarmed and name not in view.limits.expect
            yield found if self.holds(name, seen_s) and not excused else found._replace(for_s=SUSPECT)
        for name, alarm in alarmed.items():
            back = view.tracks.get(name)
            if back and back.rate and name not in silent and back.seen_s >= view.resumed_s:
                yield Recovery(alarm, name)

    def _stopped_with(self, view: CheckView, silent: list[str], overdue: dict[str, float]) -> list[str]:
        """One cause is one alarm, so these channels do not wait out their own periods."""
        seen_s = {name: view.tracks[name].seen_s for name in (*silent, *overdue)}
        stale = (name for name in silent if self.holds(name, seen_s[name]))
        stopped_s = max(
            (seen_s[it] for it in stale if not may_come_and_go(it, view.settings)), default=-math.inf
        )
        names = [name for name, period_s in overdue.items() if seen_s[name] <= stopped_s + period_s]
        self.seen_s |= {name: seen_s[name] for name in names}
        return names


def _arriving(view: CheckView, own: Rate) -> float:
    """The share let through, by its own count or the fastest channel's. Loss makes long gaps by chance."""
    rates = (track.rate for track in view.tracks.values() if track.rate)
    return max(LEAST_ARRIVING, 1 - max(own.loss, min(rates, key=lambda rate: rate.period_s).loss))
