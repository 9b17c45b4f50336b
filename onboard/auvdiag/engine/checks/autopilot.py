"""The autopilot's own failsafes, sensor health and estimator variances: one alarm for each cause."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.events import AutopilotReport
from auvdiag.messages import Alarm, Severity
from auvdiag.text import printable


class Cause(NamedTuple):
    part: str
    label: str
    severity: Severity
    advice: str
    # Where a check of our own finds the same condition, the two share an alarm.
    source: str = "autopilot"
    # Whether it also matters on deck.
    disarmed: bool = True


SURFACE = "End the dive and surface."
LEAK = Cause("hull", "leak", "critical", "End the dive and surface at once.", "hull")
DEPTH = Cause("depth", "sensor_failed", "critical", "Surface in manual mode, and check the depth sensor.")
ESTIMATOR = Cause(
    "estimator", "unhealthy", "warning", "Distrust attitude and heading; fly in manual mode.", disarmed=False
)
BATTERY = Cause("battery", "low_battery", "critical", SURFACE, "sensor.battery")
FAILSAFE = Cause("autopilot", "failsafe", "warning", "Read the autopilot's messages.", disarmed=False)
# The first that a text matches. Every other text is chatter, whatever priority it claims.
TEXTS = {
    r"leak detected": LEAK,
    r"internal pressure critical": Cause("hull", "high_pressure", "warning", "Check for a leak or heat."),
    r"internal temperature critical": Cause("hull", "overheating", "warning", "Cool the vehicle.", "hull"),
    r"depth sensor (error|is not connected)": DEPTH,
    r"ekf (bad|variance|failsafe)": ESTIMATOR,
    r"low battery|battery( \d+)? is (low|critical)": BATTERY,
    r"crash detected": Cause("vehicle", "crashed", "critical", "It has disarmed itself; recover it."),
    r"lost manual control": Cause("link", "no_pilot", "warning", "Check the joystick.", disarmed=False),
    r"heartbeat lost|gcs failsafe": Cause(
        "link", "no_ground_station", "warning", "Check the tether.", disarmed=False
    ),
}
SPOKEN = {(cause.part, cause.label) for cause in TEXTS.values()}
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
# It repeats a failsafe's text every 20 to 30 s while the cause lasts.
REPEATS_WITHIN_S = 35.0
# Its state comes each second. A critical state waits this long for the text that explains it.
FRESH_S = 5.0
EXPLAINED_WITHIN_S = 3.0


class Said(Struct):
    text: str
    at_s: float
    # Whether the autopilot has been in its critical state since, so that leaving it is the all-clear.
    critical: bool = False


class Autopilot(Struct):
    # By the pattern that each matched.
    said: dict[str, Said] = {}
    critical: bool | None = None
    unhealthy: tuple[str, ...] | None = None
    variances: dict[str, float] = {}
    heard_s: float | None = None
    first_s: float = 0.0

    def hear(self, report: AutopilotReport, time_s: float) -> bool:
        """Returns whether it is a failsafe's text, which must not wait for the next check."""
        self.first_s = time_s if self.heard_s is None else self.first_s
        self.heard_s = time_s
        self.unhealthy = self.unhealthy if report.unhealthy is None else report.unhealthy
        self.variances = self.variances if report.variances is None else report.variances
        if report.critical is not None:
            self.critical = report.critical
            for pattern, said in list(self.said.items()):
                if said.critical and not report.critical:
                    del self.said[pattern]
                said.critical = report.critical
        text = (report.text or "").lower()
        for pattern in TEXTS if text and not text.startswith(NOT_YET) else ():
            if not re.search(pattern, text):
                continue
            if text.endswith(ALL_CLEAR):
                self.said.pop(pattern, None)
                return False
            self.said[pattern] = Said(printable(report.text or "", 100), time_s)
            return True
        return False

    def run(self, view: CheckView) -> Iterator[Outcome]:
        if self.heard_s is None:
            return
        causes = dict(self._causes(view))
        for cause, (evidence, for_s) in causes.items():
            if cause.disarmed or view.context.armed is not False:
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
        self.said = {key: said for key, said in self.said.items() if TEXTS[key].label != alarm.label}

    def _causes(self, view: CheckView) -> Iterator[tuple[Cause, tuple[str, float]]]:
        """Each with its evidence, and how long it must last. Later ones replace earlier."""
        # On deck it calibrates them first.
        armed = view.context.armed is not False
        for name in self.failed_sensors:
            cause = Cause(name, "unhealthy", "warning", UNHEALTHY_ADVICE)
            cause = {"depth sensor": DEPTH, "estimator": ESTIMATOR}.get(name, cause)
            for_s = UNHEALTHY_S if armed else view.limits.startup_grace_s
            yield cause, (f"the autopilot calls its {name} unhealthy", for_s)
        high = [name for name, variance in self.variances.items() if variance >= HIGH_VARIANCE]
        if len(high) >= HIGH_VARIANCES:
            yield ESTIMATOR, (f"the autopilot's estimator doubts its {' and '.join(high)}", UNHEALTHY_S)
        for pattern, said in list(self.said.items()):
            if view.time_s - said.at_s > REPEATS_WITHIN_S and not said.critical:
                del self.said[pattern]
            else:
                yield TEXTS[pattern], (f'the autopilot says "{said.text}"', 0.0)
        standing = view.alarms.standing.values()
        told = any(each.label == "leak" or (_is_ours(each) and each.since_s is None) for each in standing)
        if self.critical and not self.said and (view.standing("autopilot", "failsafe") or not told):
            yield (
                FAILSAFE,
                ("the autopilot is in its critical state, and has not said why", EXPLAINED_WITHIN_S),
            )


def _is_ours(alarm: Alarm) -> bool:
    """A shared alarm that a check of our own raised has that check's channels."""
    return alarm.source == "autopilot" or (alarm.source in ("hull", BATTERY.source) and not alarm.channels)
