"""The autopilot's own failsafes, sensor health and estimator variances: one alarm for each cause."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from auvdiag.engine.checks.autopilot_causes import (
    BATTERY,
    DEPTH,
    ESTIMATOR,
    FAILSAFE,
    NO_GROUND_STATION,
    NO_PILOT,
    POSITION,
    SPOKEN,
    TEXTS,
    Cause,
)
from auvdiag.engine.checks.autopilot_restart import RESTARTED, Restart
from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.events import AutopilotReport
from auvdiag.messages import Alarm
from auvdiag.text import printable

ALL_CLEAR = "cleared"
# Before arming it lists what is not yet ready.
NOT_YET = ("prearm", "arm:")
UNHEALTHY_ADVICE = "Distrust this sensor, and end the dive if control needs it."
# Under water these are unhealthy as a matter of course, or are covered by texts and checks of their own.
IGNORED_SENSORS = ("gps", "vision position", "rangefinder", "battery")
# Healthy estimators stumble for under a second. ArduPilot itself wants two variances this high, this long.
UNHEALTHY_S = 2.0
HIGH_VARIANCE = 0.8
HIGH_VARIANCES = 2
# A real compass's variance is high for minutes of ordinary flying, and depth has checks of its own.
OF_POSITION = ("velocity", "position")
# A cut tether loses the pilot's input first, and the ground station's heartbeat 2 s later.
TETHER_S = 4.0
# A failsafe's text may arrive this long after the disarming that it caused.
DISARMING_S = 2.0
# It repeats a failsafe's text every 20 to 30 s while the cause lasts.
REPEATS_WITHIN_S = 35.0
# Its state comes each second. A critical state waits this long for the text that explains it.
FRESH_S = 5.0
EXPLAINED_WITHIN_S = 3.0


class Said(Struct):
    text: str
    # When it was last said, and first.
    at_s: float
    first_s: float
    # Whether the autopilot has been in its critical state since, so that leaving it is the all-clear.
    critical: bool = False
    # Whether the estimator has doubted its position since, which is then what its own failsafe is about.
    of_position: bool = False

    def cause(self, pattern: str) -> Cause:
        return POSITION if self.of_position else TEXTS[pattern]


class Autopilot(Struct):
    # By the pattern that each matched.
    said: dict[str, Said] = {}
    critical: bool | None = None
    unhealthy: tuple[str, ...] | None = None
    variances: dict[str, float] = {}
    heard_s: float | None = None
    first_s: float = 0.0
    # When it was last seen armed.
    armed_s: float | None = None
    restart: Restart = field(default_factory=Restart)

    def hear(self, report: AutopilotReport, time_s: float) -> bool:
        """Returns whether it is a failsafe's text or a restart, which must not wait for the next check."""
        self.first_s = time_s if self.heard_s is None else self.first_s
        self.heard_s = time_s
        self.unhealthy = self.unhealthy if report.unhealthy is None else report.unhealthy
        self.variances = self.variances if report.variances is None else report.variances
        if report.critical is not None:
            self.critical = report.critical
            for pattern, said in list(self.said.items()):
                if report.critical:
                    said.critical = True
                # However briefly the pilot was lost, it is told once the tether has been ruled out.
                elif said.critical and (TEXTS[pattern] != NO_PILOT or time_s - said.at_s > TETHER_S + 1):
                    del self.said[pattern]
        if report.restarted:
            self.restart.hear()
            return True
        text = (report.text or "").lower()
        for pattern in TEXTS if text and not text.startswith(NOT_YET) else ():
            if not re.search(pattern, text):
                continue
            if text.endswith(ALL_CLEAR):
                self.said.pop(pattern, None)
                return False
            first_s = self.said[pattern].first_s if pattern in self.said else time_s
            self.said[pattern] = Said(printable(report.text or "", 100), time_s, first_s)
            return True
        return False

    def run(self, view: CheckView) -> Iterator[Outcome]:
        yield from self.restart.run(view)
        if self.heard_s is None:
            return
        self.armed_s = view.time_s if view.context.armed else self.armed_s
        causes = dict(self._causes(view))
        for cause, (evidence, for_s) in causes.items():
            if cause.disarmed or view.context.armed is not False or self._is_cut_off(cause, view):
                found = Finding(cause.source, cause.label, cause.severity, evidence, cause.advice, cause.part)
                yield found._replace(for_s=for_s)
        if not view.alarms.standing or view.time_s - self.heard_s > FRESH_S:
            return
        present = {(cause.part, cause.label) for cause in causes}
        # After a start, a text that still holds has had no time to be repeated.
        listened = view.time_s - self.first_s >= REPEATS_WITHIN_S
        for alarm in filter(_is_ours, view.alarms.standing.values()):
            by_text = (alarm.part, alarm.label) in SPOKEN
            waiting = (by_text and self.critical) or (alarm.since_s is None and not listened)
            if not waiting and (alarm.part, alarm.label) not in present and alarm.label != "leak":
                # A battery recovers whenever the load falls, and a crash does not undo itself.
                yield Recovery(alarm, latched=alarm.severity == "critical" or self.critical is None)

    @property
    def failed_sensors(self) -> list[str]:
        return [name for name in self.unhealthy or () if name not in IGNORED_SENSORS]

    def reset(self, alarm: Alarm) -> None:
        self.said = {key: said for key, said in self.said.items() if said.cause(key).label != alarm.label}

    def _is_cut_off(self, cause: Cause, view: CheckView) -> bool:
        """Whether it is a link that was lost on a dive, where the loss itself disarms the vehicle."""
        if cause.part != "link":
            return False
        lost_s = min(said.first_s for key, said in self.said.items() if TEXTS[key].part == "link")
        return view.context.deep or (self.armed_s is not None and lost_s - self.armed_s <= DISARMING_S)

    def _causes(self, view: CheckView) -> Iterator[tuple[Cause, tuple[str, float]]]:
        """Each with its evidence, and how long it must last. Later ones replace earlier."""
        # On deck it calibrates them first.
        armed = view.context.armed is not False
        high = [name for name, variance in self.variances.items() if variance >= HIGH_VARIANCE]
        doubted = [name for name in high if name in OF_POSITION]
        for name in self.failed_sensors:
            cause = Cause(name, "unhealthy", "warning", UNHEALTHY_ADVICE)
            cause = {"depth sensor": DEPTH, "estimator": POSITION if doubted else ESTIMATOR}.get(name, cause)
            for_s = UNHEALTHY_S if armed else view.limits.startup_grace_s
            yield cause, (f"the autopilot calls its {name} unhealthy", for_s)
        if doubted and len(high) >= HIGH_VARIANCES:
            yield POSITION, (f"the autopilot's estimator doubts its {' and '.join(doubted)}", UNHEALTHY_S)
        yield from self._spoken(view, bool(doubted))
        standing = view.alarms.standing.values()
        told = any(each.label == "leak" or (_is_ours(each) and each.since_s is None) for each in standing)
        if self.critical and not self.said and (view.standing("autopilot", "failsafe") or not told):
            yield (
                FAILSAFE,
                ("the autopilot is in its critical state, and has not said why", EXPLAINED_WITHIN_S),
            )

    def _spoken(self, view: CheckView, doubts_position: bool) -> Iterator[tuple[Cause, tuple[str, float]]]:
        self.said = {
            pattern: said
            for pattern, said in self.said.items()
            if said.critical or view.time_s - said.at_s <= REPEATS_WITHIN_S
        }
        cuts_s = [said.first_s for pattern, said in self.said.items() if TEXTS[pattern] == NO_GROUND_STATION]
        for pattern, said in self.said.items():
            cause, evidence = TEXTS[pattern], f'the autopilot says "{said.text}"'
            said.of_position = cause == ESTIMATOR and (said.of_position or doubts_position)
            if cause != NO_PILOT:
                yield said.cause(pattern), (evidence, 0.0)
            elif all(cut_s > said.at_s + TETHER_S for cut_s in cuts_s) or view.standing(
                cause.source, cause.label
            ):
                yield cause, (evidence, TETHER_S)


def _is_ours(alarm: Alarm) -> bool:
    """A shared alarm that a check of our own raised has that check's channels."""
    if alarm.label == RESTARTED.label:
        return False
    return alarm.source == "autopilot" or (alarm.source in ("hull", BATTERY.source) and not alarm.channels)
