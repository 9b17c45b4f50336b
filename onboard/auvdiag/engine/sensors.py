"""Checks of the navigation sensors that need no model. A sensor has one alarm, whatever ails it."""

import math
from typing import NamedTuple

from msgspec import Struct

from auvdiag.channels import ANGLES, describe
from auvdiag.engine.alarms.lifecycle import Alarms, Finding
from auvdiag.engine.context import Context
from auvdiag.engine.streams.navigation.screen import PER_METRE, SPIKES_KEPT, Track
from auvdiag.messages import ChannelStatus, Severity
from auvdiag.settings import Sensors

CHECK_EVERY_S = 0.5
# A channel is stale after this many of its own periods, and in doubt after a few.
STALE_PERIODS = 10
DOUBT_PERIODS = 4
DOUBT_S = 0.7
# A still reading is frozen once other channels have shown this much motion.
MOTION_S = 1.5
SPIKES_WITHIN_S = 30.0
# A channel is slow at this many times the period that it has kept steadily before.
SLOWDOWN = 3.0
STEADY_S = 5.0
# Fresh and sea water differ by 3% in density.
DENSITY_TOLERANCE = 0.05
# An unwired battery input reads a fraction of a volt.
UNWIRED_V = 2.0
# A battery must recover by this factor, since its voltage rises whenever the load falls.
RECOVERED_VOLTAGE = 1.05
RECOVERED_S = 3.0
# An alarm from before the daemon started waits this long, for a fault that persists to show again.
INHERITED_S = 30.0
LINK = "link"


class Kind(NamedTuple):
    severity: Severity
    # How long it must last to raise an alarm.
    persist_s: float
    # Whether a model that needs the channel must say `unknown`.
    blinding: bool
    advice: str


# In order of precedence, where one sensor has several.
KINDS = {
    "never_seen": Kind("warning", 0, True, "Check the sensor's cable and its driver."),
    "stale": Kind("warning", 0, True, "Check the sensor's cable and its driver."),
    "out_of_range": Kind("warning", 1, True, "Distrust this sensor, and check its units and wiring."),
    "frozen": Kind("warning", 0, True, "Distrust this sensor, and end the dive if control needs it."),
    "disagreement": Kind("warning", 3, True, "Distrust the depth, and keep clear of the bottom."),
    "low_battery": Kind("critical", 5, False, "End the dive and surface."),
    "spiking": Kind("warning", 0, False, "Check the sensor's connector."),
    "slow": Kind("advisory", 5, False, "Check the sender's load and its stream rates."),
    "lossy": Kind("advisory", 10, False, "Check the link's cable and its bandwidth."),
}
PRECEDENCE = list(KINDS)
STALE = PRECEDENCE.index("stale")


class Watch(Struct):
    """What the checks remember about one channel."""

    anchor: float | None = None
    # Seconds of motion elsewhere since the reading last changed, and the most that proved harmless.
    unmoved_s: float = 0.0
    harmless_s: float = 0.0
    changed_s: float = 0.0
    best_period_s: float | None = None
    steady_period_s: float = 0.0
    steady_since_s: float = 0.0
    problem: str | None = None
    problem_s: float = 0.0


class SensorState(Struct):
    watches: dict[str, Watch] = {}
    checked_s: float = 0.0
    # When the whole stream last came back from silence, which is no single sensor's fault.
    resumed_s: float = 0.0
    # Depth less pressure, and the depth, when they were first seen together.
    datum: tuple[float, float] | None = None
    drift_seen: bool = False
    healthy_s: dict[str, float] = {}
    # Channels that models must not use, with the reason; and those that may be about to join them.
    blind: dict[str, str] = {}
    doubted: list[str] = []


class SensorChecks:
    def __init__(
        self, limits: Sensors, state: SensorState, tracks: dict[str, Track], context: Context, alarms: Alarms
    ) -> None:
        self._limits, self.state, self._tracks = limits, state, tracks
        self._context, self._alarms = context, alarms

    def restart(self, time_s: float) -> None:
        self.state.resumed_s = time_s
        self._drop_datum()

    def reset(self, source: str) -> None:
        """After a repair, what the sensor read before no longer counts."""
        if source == "sensor.depth":
            self.state.datum = None
        for name, track in self._tracks.items():
            if source == f"sensor.{describe(name).sensor}":
                track.spikes_s, self.state.watches[name] = [], Watch()

    def _drop_datum(self) -> None:
        """A sender may zero its depth when it restarts or is disarmed, but that proves no recovery."""
        watch = self.state.watches.get("depth")
        if watch is None or watch.problem != "disagreement":
            self.state.datum = None

    def check(self, time_s: float, t: float) -> None:
        state = self.state
        seconds = min(time_s - state.checked_s, 2 * CHECK_EVERY_S)
        state.checked_s, state.blind, state.doubted = time_s, {}, []
        moving = self._moving()
        # For each sensor that has a problem: the channels affected, worst first.
        troubled: dict[str, list[tuple[int, float, str]]] = {}
        for name in (*self._tracks, *(name for name in self._limits.expect if name not in self._tracks)):
            watch = state.watches.get(name) or state.watches.setdefault(name, Watch())
            problem = self._examine(name, watch, time_s, seconds, moving)
            if problem is None:
                watch.problem = None
                if _is_unavailable(name, self._tracks.get(name)) and describe(name).motion:
                    state.blind[name] = f"the model needs {name}, which is always zero"
                continue
            label, since_s, evidence = problem
            if label != watch.problem:
                watch.problem, watch.problem_s = label, time_s
            sensor = LINK if label in ("slow", "lossy") else describe(name).sensor
            found = troubled.setdefault(sensor, [])
            if time_s - watch.problem_s >= KINDS[label].persist_s:
                found.append((PRECEDENCE.index(label), min(since_s, watch.problem_s), evidence))
                if KINDS[label].blinding:
                    state.blind[name] = f"sensor fault: {evidence}"
            elif KINDS[label].blinding:
                state.doubted.append(name)
        # Several sensors fall silent together when their link does.
        silent = [sensor for sensor, found in troubled.items() if found and min(found)[0] == STALE]
        if len(silent) > 1:
            troubled[LINK] = [problem for sensor in silent for problem in troubled[sensor]]
            troubled |= {sensor: [] for sensor in silent}
        self._report(troubled, seconds, t - time_s)

    def status(self) -> dict[str, ChannelStatus]:
        channels = {}
        for name, track in self._tracks.items():
            watch = self.state.watches.get(name)
            state = (watch and watch.problem) or ("unavailable" if _is_unavailable(name, track) else "ok")
            rate_hz = round(1 / track.period_s, 2) if track.period_s else None
            channels[name] = ChannelStatus(state, rate_hz, track.set_aside)
        return channels

    def _report(self, troubled: dict[str, list[tuple[int, float, str]]], seconds: float, to_t: float) -> None:
        healthy_s = self.state.healthy_s
        for sensor, found in troubled.items():
            healthy_s[sensor] = 0.0
            if found:
                rank, since_s, evidence = min(found, key=lambda problem: problem[0])
                label = PRECEDENCE[rank]
                evidence += f" (and {len(found) - 1} more channels)" if len(found) > 1 else ""
                finding = Finding(label, KINDS[label].severity, evidence, KINDS[label].advice, since_s + to_t)
                self._alarms.report(f"sensor.{sensor}", finding)
        if not self._alarms.standing:
            return
        for sensor in dict.fromkeys((LINK, *(describe(name).sensor for name in self._tracks))):
            if sensor not in troubled and f"sensor.{sensor}" in self._alarms.standing:
                healthy_s[sensor] = healthy_s.get(sensor, RECOVERED_S - INHERITED_S) + seconds
                if self._has_recovered(sensor):
                    self._alarms.clear(f"sensor.{sensor}")

    def _has_recovered(self, sensor: str) -> bool:
        alarm = self._alarms.standing[f"sensor.{sensor}"]
        if self.state.healthy_s[sensor] < RECOVERED_S:
            return False
        # Drift from before the daemon started cannot be measured again, so an operator must accept it.
        if alarm.label == "disagreement" and not self.state.drift_seen:
            return alarm.acknowledged
        return alarm.label != "frozen" or self._has_varied(sensor)

    def _has_varied(self, sensor: str) -> bool:
        return any(track.varied for name, track in self._tracks.items() if describe(name).sensor == sensor)

    def _moving(self) -> bool:
        moving = False
        for name, watch in self.state.watches.items():
            track, motion = self._tracks.get(name), describe(name).motion
            if motion is None or track is None or track.value is None:
                continue
            moved = track.value - (watch.anchor or 0.0)
            if watch.anchor is None or abs((moved + 180) % 360 - 180 if name in ANGLES else moved) > motion:
                moving = moving or watch.anchor is not None
                watch.anchor = track.value
        return moving

    def _examine(
        self, name: str, watch: Watch, time_s: float, seconds: float, moving: bool
    ) -> tuple[str, float, str] | None:
        """A channel's problem: its label, when it began, and the evidence."""
        track, limits = self._tracks.get(name), self._limits
        if track is None:
            late = time_s >= limits.startup_grace_s
            return ("never_seen", 0.0, f"{name} has never been read") if late else None
        rate, seen_s = track.rate, track.marks[-1][0]
        period_s = rate.period_s if rate else 0.0
        doubt_s = max(DOUBT_S, DOUBT_PERIODS * period_s)
        silent_s = time_s - max(seen_s, self.state.resumed_s)
        if watch.problem == "stale" and seen_s <= watch.problem_s:
            return "stale", seen_s, f"{name} has stopped arriving"
        # A channel that was sent only once or twice has no rate to fall behind.
        if (
            silent_s > doubt_s
            and rate
            and (rate.estimate_s or len(track.marks) > 3)
            and (track.varied or track.value)
        ):
            if silent_s > max(limits.alarm_after_s, STALE_PERIODS * period_s):
                return "stale", seen_s, f"{name} has stopped arriving"
            self.state.doubted.append(name)
        if track.beyond >= 3:
            return "out_of_range", track.read_s, f"{name} is outside {track.low:g} to {track.high:g}"
        if self._is_frozen(name, track, watch, seconds, moving, doubt_s):
            return "frozen", track.changed_s, f"{name} stays at {track.value:g} while the vehicle moves"
        if name == "depth" and (gap_m := self._disagreement(track)):
            self.state.drift_seen = True
            return "disagreement", time_s, f"depth and pressure have drifted {gap_m:.1f} m apart"
        if name == "voltage" and limits.low_voltage and track.value is not None:
            floor = limits.low_voltage * (RECOVERED_VOLTAGE if self._is_alarmed("battery") else 1)
            if UNWIRED_V < track.value < floor:
                return "low_battery", time_s, f"voltage is {track.value:.1f} V, limit {limits.low_voltage:g}"
        if len(track.spikes_s) == SPIKES_KEPT and time_s - track.spikes_s[0] < SPIKES_WITHIN_S:
            return "spiking", track.spikes_s[0], f"{track.set_aside} wild readings of {name} were set aside"
        if rate and rate.estimate_s:
            least_hz = limits.min_rate_hz.get(name) or self._usual_hz(watch, period_s, time_s) / SLOWDOWN
            if period_s * least_hz > 1.05:
                return "slow", time_s, f"{name} arrives at {1 / period_s:.1f} Hz, below {least_hz:.1f}"
            if rate.loss > limits.max_loss * (0.6 if self._is_alarmed(LINK) else 1):
                return "lossy", time_s, f"{rate.loss:.0%} of {name} readings are lost"
        return None

    def _usual_hz(self, watch: Watch, period_s: float, time_s: float) -> float:
        """The best rate kept since arming: ground stations change stream rates before that."""
        if self._context.armed is False:
            watch.best_period_s, watch.steady_period_s = None, 0.0
        elif not 0.8 * period_s < watch.steady_period_s < 1.25 * period_s:
            watch.steady_period_s, watch.steady_since_s = period_s, time_s
        elif time_s - watch.steady_since_s >= STEADY_S and period_s < (watch.best_period_s or math.inf):
            watch.best_period_s = period_s
        return 1 / watch.best_period_s if watch.best_period_s else 0.0

    def _is_alarmed(self, sensor: str) -> bool:
        return f"sensor.{sensor}" in self._alarms.standing

    def _is_frozen(
        self, name: str, track: Track, watch: Watch, seconds: float, moving: bool, doubt_s: float
    ) -> bool:
        if track.changed_s != watch.changed_s:
            if watch.unmoved_s > watch.harmless_s and watch.problem != "frozen":
                watch.harmless_s = watch.unmoved_s
            watch.changed_s, watch.unmoved_s = track.changed_s, 0.0
            return False
        if watch.problem == "frozen":
            return True
        context = self._context
        if describe(name).motion is None or context.armed is False:
            return False
        if track.per_metre:
            # On deck a depth may rest at zero, however the vehicle is handled.
            in_use = (track.varied or bool(track.value)) and (
                context.submerged is not False or context.thrusting
            )
            moving = moving and bool(in_use)
        else:
            # Thrust shakes any inertial sensor.
            in_use = track.varied or (bool(track.value) and not self._has_varied("imu"))
            moving = in_use and (moving or bool(context.thrusting))
        watch.unmoved_s += seconds * moving
        still_s = track.read_s - track.changed_s
        if still_s >= self._limits.frozen_after_s and watch.unmoved_s >= max(MOTION_S, 3 * watch.harmless_s):
            return True
        if moving and still_s > doubt_s and watch.unmoved_s > watch.harmless_s:
            self.state.doubted.append(name)
        return False

    def _disagreement(self, depth: Track) -> float:
        """Compares changes only, so neither the day's air pressure nor the starting depth matters."""
        pressure, state = self._tracks.get("pressure"), self.state
        if pressure is None or not pressure.value or depth.value is None or not depth.varied:
            return 0.0
        settled = state.datum or (pressure.confirmed and depth.confirmed)
        if not settled or abs(pressure.read_s - depth.read_s) > 1:
            return 0.0
        offset = depth.value - pressure.value / PER_METRE["pressure"]
        if self._context.armed is False:
            self._drop_datum()
        if state.datum is None:
            state.datum = (offset, depth.value)
        gap_m = abs(offset - state.datum[0])
        allowed_m = self._limits.depth_tolerance_m + DENSITY_TOLERANCE * abs(depth.value - state.datum[1])
        return gap_m if gap_m > allowed_m else 0.0


def _is_unavailable(name: str, track: Track | None) -> bool:
    """Whether it has read zero, and nothing else, for long enough to have a rate."""
    if track is None or track.varied or track.value != 0 or name == "armed":
        return False
    return bool(track.rate and track.rate.estimate_s)
