"""The navigation stream: samples from any number of senders, through checks and windows, to monitors."""

from collections.abc import Callable, Collection

from msgspec import Struct, field, structs

from auvdiag.channels import PWMS, SWITCHES, describe
from auvdiag.engine.alarms.timers import ROUNDING_S, Timers, lasting
from auvdiag.engine.checks import CHECK_EVERY_S, Checks, CheckView
from auvdiag.engine.checks.bad_clock import LEAPING
from auvdiag.engine.checks.frozen import QUIET_MOTION_S
from auvdiag.engine.checks.leak import is_wet
from auvdiag.engine.findings import Finding, Outcome
from auvdiag.engine.monitors.base import Monitor, Surroundings
from auvdiag.engine.monitors.model import ModelMonitor
from auvdiag.engine.reasons import Reason
from auvdiag.engine.rewiring import Rewiring, completed
from auvdiag.engine.streams.navigation.screen import Screen
from auvdiag.engine.streams.navigation.timeline import Timeline
from auvdiag.engine.streams.navigation.window import WindowState
from auvdiag.engine.streams.navigation.windowing import Windowing
from auvdiag.engine.streams.presence import LEAPING_PACKETS, Presence
from auvdiag.engine.streams.sequence import Arrival, Sender
from auvdiag.events import AutopilotReport, NavSample
from auvdiag.messages import Alarm, ChannelStatus
from auvdiag.vehicle.hull import SENSOR_OF
from auvdiag.vehicle.parameters import Vehicle, Wiring

# So many readings of a depth of zero are a wait at the surface: minutes, for a glider.
AFLOAT_READINGS = 100

# Takes each sample with its place on the timeline, its screened readings, and whether its sender restarted.
Listener = Callable[[NavSample, float, dict[str, float], bool], None]


class NavigationState(Struct):
    timeline: Timeline = field(default_factory=Timeline)
    screen: Screen = field(default_factory=Screen)
    checks: Checks = field(default_factory=Checks)
    rewiring: Rewiring = field(default_factory=Rewiring)
    timers: Timers = {}
    # By each monitor's source and model.
    windows: dict[str, WindowState] = {}
    checked_s: float = 0.0
    # When the whole stream last came back from silence, which is no single sensor's fault.
    resumed_s: float = 0.0
    restarts: int = 0
    # As a sender stated it.
    pwm_stopped: float | None = None
    # The sender whose clock cannot be in seconds.
    leaping: str | None = None
    # By channel, the label of its gravest problem; and the failed channels that are merely missing.
    problems: dict[str, str] = {}
    missing: list[str] = []


class NavigationStream:
    name = "nav"

    def __init__(
        self, state: NavigationState, presence: Presence, monitors: list[ModelMonitor], around: Surroundings
    ) -> None:
        self.state, self.presence, self._around = state, presence, around
        self._limits, self.context = around.settings.sensors, around.context
        self.monitors: list[Monitor] = [*monitors]
        self.listeners: list[Listener] = []
        state.screen.limit(self._limits.range)
        keys = [f"{monitor.source} {monitor.state.sha256}" for monitor in monitors]
        state.windows = {key: state.windows.get(key) or WindowState() for key in keys}
        self.windowings = [
            Windowing(monitor, window, state.screen)
            for monitor, window in zip(monitors, state.windows.values(), strict=True)
        ]
        cards = [monitor.card for monitor in monitors]
        self._wants_spare = any(card.format == 1 and {"pwm7", "pwm8"} & {*card.channels} for card in cards)
        stopped = self._limits.pwm_stopped or next(filter(None, (card.pwm_stopped for card in cards)), None)
        self.context.pwm_stopped = state.pwm_stopped or stopped
        self._view = CheckView(
            around.settings, cards, state.screen.tracks, around.context, around.alarms.state
        )
        self._route()

    def put(self, sample: NavSample, diagnose: bool = True) -> None:
        # A row of blanks is the same as no row.
        for value in sample.values.values():
            if value is not None and value == value:
                break
        else:
            return
        state, screen, context = self.state, self.state.screen, self.context
        if self._wants_spare and sample.spare_outputs:
            sample = structs.replace(sample, values=sample.spare_outputs | sample.values)
        if state.rewiring.routes:
            sample = state.rewiring.present(sample)
        self.presence.see(sample.at, sample.t, self._limits)
        before_s = state.timeline.now_s
        arrival, time_s, sender = state.timeline.place(sample)
        if arrival is Arrival.REPEAT:
            return
        if sender.leaps >= LEAPING_PACKETS:
            state.leaping = sample.input
        elif state.leaping == sample.input and not sender.leaps:
            state.leaping = None
        restarted = arrival is Arrival.RESTART
        if restarted:
            screen.restart()
            state.resumed_s, state.restarts = time_s, state.restarts + 1
        elif time_s - before_s > self.presence.stale_after_s(self._limits):
            state.resumed_s = time_s
        readings = screen.admit(sample, time_s, sender)
        if sample.pwm_stopped:
            state.pwm_stopped = context.pwm_stopped = sample.pwm_stopped
        context.update(screen.tracks)
        due = time_s - state.checked_s >= CHECK_EVERY_S - ROUNDING_S
        if due or (state.missing and not readings.keys().isdisjoint(state.missing)) or self._is_wet(readings):
            self._check()
        leaping = None if state.leaping is None else Reason("bad_clock", LEAPING)
        for windowing in self.windowings:
            if restarted or screen.false_start:
                windowing.restart()
            if windowing.window.put(time_s, readings):
                windowing.monitor.attend(sample.at, time_s, sample.t, sample.seq)
                windowing.step(time_s, leaping, diagnose)
        for listener in self.listeners:
            listener(sample, time_s, readings, restarted)

    def hear(self, report: AutopilotReport) -> None:
        self.context.mode = report.mode or self.context.mode
        self.context.failsafe = self.context.failsafe if report.critical is None else report.critical
        if self.state.rewiring.hear(report):
            self._route()
        if self.state.checks.autopilot.hear(report, self.state.timeline.now_s):
            self._check()

    def senders(self) -> list[Sender]:
        return [member.sender for member in self.state.timeline.members.values()]

    def obstacle(self) -> Reason | None:
        tracks = self.state.screen.tracks
        if (tracks and len(tracks) <= len(SWITCHES) and tracks.keys() <= SWITCHES) or self._sensors_stopped():
            said = "only heartbeats arrive, with no sensor readings: set the autopilot's stream rates"
            return Reason("no_readings", said)
        return self.presence.disorder(self.senders())

    def is_explained(self, monitor: Monitor | None) -> bool:
        if "stale" in self.state.problems.values() and self._sensors_stopped():
            return True
        card = monitor.card if monitor else None
        channels = (*card.channels, *(card.parts.channels if card.parts else ())) if card else ()
        needed = self.context.failed.keys() & channels
        for windowing in self.windowings:
            if windowing.monitor is monitor:
                needed = {name for name in needed if windowing.stops_without([name])}
        return self.state.leaping is not None or any(name in self.state.problems for name in needed)

    def reset(self, alarm: Alarm) -> None:
        self.state.checks.reset(alarm)
        self.state.timers.clear()
        for name in alarm.channels:
            if track := self.state.screen.tracks.get(name):
                track.spikes_s = []
        for windowing in self.windowings:
            # The window still holds the fault that has just been repaired.
            if alarm.source.removeprefix("data.") == windowing.monitor.source:
                windowing.restart()

    def channels(self) -> dict[str, ChannelStatus]:
        problems, stale, channels = self.state.problems, self.state.checks.stale, {}
        for name, track in self.state.screen.tracks.items():
            state = problems.get(name) or "ok"
            if stale.seen_s and stale.holds(name, track.seen_s):
                state = "stale"
            elif track.value == 0 and track.always_zero and name not in SWITCHES:
                state = "unavailable"
            rate_hz = round(1 / track.rate.period_s, 2) if track.rate and track.rate.period_s else None
            channels[name] = ChannelStatus(state, rate_hz, track.set_aside)
        return channels

    def _sensors_stopped(self) -> bool:
        """Whether some sensor is stale, and since then only heartbeats have come."""
        stale, tracks = self.state.checks.stale, self.state.screen.tracks
        if not stale.seen_s:
            return False
        sensors = {name: track for name, track in tracks.items() if name not in SWITCHES}
        stopped_s = [track.seen_s for name, track in sensors.items() if stale.holds(name, track.seen_s)]
        if not stopped_s:
            return False
        silent_from_s = self.state.timeline.now_s - self._limits.alarm_after_s
        return all(
            stale.holds(name, track.seen_s)
            or track.seen_s < min(silent_from_s, max(stopped_s) + track.doubt_s)
            for name, track in sensors.items()
        )

    def _route(self) -> None:
        """What the models do not know of their wiring is stored, so that a change counts after a restart."""
        rewiring, stored = self.state.rewiring, self._around.alarms.state
        cards = [each.monitor.card for each in self.windowings]
        parts = next((card.parts for card in cards if card.parts), None)
        outputs = {name for card in cards for name in card.channels if name in PWMS}
        outputs.update(parts.commands if parts else ())
        learnt = Wiring()
        if outputs and rewiring.heard != learnt:
            models = " ".join(each.monitor.state.sha256 for each in self.windowings)
            if stored.wiring and stored.wiring[0] == models:
                learnt = stored.wiring[1]
            elif parts:
                learnt = parts.wiring
            learnt = completed(learnt, rewiring.former(), outputs)
            if not rewiring.lone:
                stored.wiring = (models, learnt)
        rewiring.route(learnt)

    def _may_be_zero(self, name: str) -> bool:
        """For a while, a depth may before any thrust, and so may a level axis of a live accelerometer."""
        tracks, context = self.state.screen.tracks, self.context
        track = tracks[name]
        if name in ("accel_x", "accel_y") and "accel_z" in tracks and tracks["accel_z"].varied:
            return track.seen_s - track.first_s < QUIET_MOTION_S
        patient = track.seen_s - track.first_s < AFLOAT_READINGS * (track.period_s or 0.0)
        return name == "depth" and patient and not (context.armed or context.thrusting)

    def _is_wet(self, readings: dict[str, float]) -> bool:
        """A probe may be wet for one reading only, which must not fall between two checks."""
        return is_wet(readings.get("leak")) and not self._view.standing("hull", "leak")

    def _clock(self, outcome: Outcome) -> float:
        """A finding lasts only as long as readings bear it out: one that is merely held proves nothing."""
        channels = outcome.channels if isinstance(outcome, Finding) else ()
        track = self.state.screen.tracks.get(channels[0]) if channels else None
        return track.seen_s if track else self.state.timeline.now_s

    def _tell_blindness(self, outcome: Outcome) -> Outcome:
        if not (isinstance(outcome, Finding) and outcome.distrust):
            return outcome
        stopped = [each.monitor.source for each in self.windowings if each.stops_without(outcome.channels)]
        for monitor in self.monitors[len(self.windowings) :]:
            if (parts := monitor.card.parts) and _stops_parts(parts, outcome.channels, self.context.failed):
                stopped.append(monitor.source)
        if not stopped:
            return outcome
        which = "that needs it" if len(stopped) == len(self.monitors) else f"by {' and '.join(stopped)}"
        return outcome._replace(advice=f"Diagnosis {which} has stopped. {outcome.advice}")

    def _check(self) -> None:
        state, context, view = self.state, self.context, self._view
        time_s = state.timeline.now_s
        view.begin(
            time_s, time_s - state.checked_s, state.resumed_s, state.restarts, state.leaping is not None
        )
        state.checked_s = time_s
        outcomes = state.checks.run(view)
        lasted = lasting(outcomes, state.timers, self._clock) if outcomes or state.timers else []
        state.problems, state.missing, context.failed = {}, [], {}
        wrong: list[str] = []
        for found in lasted:
            if isinstance(found, Finding) and found.source.startswith("sensor."):
                for name in found.channels:
                    state.problems.setdefault(name, found.label)
                    if found.distrust:
                        context.failed[name] = f"sensor fault: {found.evidence}"
                        (wrong if found.distrust == "wrong" else state.missing).append(name)
        context.doubted = [name for name in view.distrusted if name not in context.failed]
        for name, track in view.tracks.items():
            if (
                track.value == 0
                and track.always_zero
                and describe(name).motion
                and not self._may_be_zero(name)
            ):
                context.failed[name] = f"the model needs {name}, which is always zero"
        context.update(view.tracks)
        for windowing in self.windowings if wrong else ():
            windowing.discard(wrong)
        if lasted:
            self._around.alarms.apply(map(self._tell_blindness, lasted))


def _stops_parts(parts: Vehicle, channels: Collection[str], failed: Collection[str]) -> bool:
    """The parts model needs every command, and any one sensor of the motion that it has learnt."""
    motion = {SENSOR_OF[axis] for axis in parts.axes if axis != "current"}
    blind = not motion.isdisjoint(channels) and motion <= {*channels, *failed}
    return blind or any(name in parts.commands for name in channels)
