"""The engine: routes events to streams, keeps the watch, and stamps what they publish."""

from msgspec import Struct, field, structs

from auvdiag.engine.alarms.lifecycle import Alarms
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.alarms.timers import Timers
from auvdiag.engine.alarms.wording import Moment
from auvdiag.engine.checks.never_seen import relied_on
from auvdiag.engine.context import Context
from auvdiag.engine.findings import Finding, Recovery
from auvdiag.engine.monitors.base import Surroundings
from auvdiag.engine.monitors.model import ModelMonitor, ModelState
from auvdiag.engine.monitors.parts import PartsMonitor, PartsState
from auvdiag.engine.monitors.watch import Watch
from auvdiag.engine.setup import PARTS, Setup, uses
from auvdiag.engine.streams import Stream
from auvdiag.engine.streams.navigation.stream import NavigationState, NavigationStream
from auvdiag.engine.streams.presence import Presence
from auvdiag.engine.streams.vibration.stream import VibrationState, VibrationStream
from auvdiag.engine.supervisor import Supervisor, total
from auvdiag.events import (
    UTC_RANGE_S,
    AutopilotReport,
    Control,
    Event,
    NavSample,
    Skipped,
    Tick,
    Trouble,
    Utc,
    VibPacket,
)
from auvdiag.messages import AlarmChange, Body, Counters, Message, Status

# Ticks drive staleness, the watch, shelving and the heartbeat. Callers send one this often.
TICK_S = 0.25
STORAGE_ADVICE = "Diagnosis goes on; check the disk and its free space."


class EngineState(Struct):
    started_at: float
    alarms: AlarmState = field(default_factory=AlarmState)
    calm: Timers = {}
    context: Context = field(default_factory=Context)
    navigation: NavigationState = field(default_factory=NavigationState)
    thrusters: dict[str, VibrationState] = {}
    monitors: dict[str, ModelState] = {}
    parts: PartsState | None = None
    presences: dict[str, Presence] = {}
    watches: dict[str, Watch] = {}
    skipped: dict[str, Counters] = {}
    published: dict[str, int] = {}
    t: float | None = None
    # UTC less the receiver's clock, once the data has said.
    utc_offset_s: float | None = None
    ticked_at: float | None = None
    heartbeats: int = 0


class Engine:
    """To reload, build a new engine on the old one's state. What a changed model had seen is dropped."""

    def __init__(self, setup: Setup, state: EngineState, quiet: bool = False) -> None:
        """A `quiet` engine keeps no messages, for callers that drive its streams themselves."""
        self.setup, self.state, self._quiet = setup, state, quiet
        self._out: list[Message] = []
        if state.ticked_at is None and not state.heartbeats:
            for alarm in state.alarms.every().values():
                alarm.since_s = None
        self._at = state.started_at + state.heartbeats
        self.alarms = Alarms(state.alarms, state.calm, self._now, self._publish_alarm)
        around = Surroundings(setup.settings, state.context, self.alarms, self._publish, self._is_suspicious)
        monitors = self._make_monitors(around)
        self.navigation = NavigationStream(
            state.navigation, self._presence("nav"), monitors.pop("nav", []), around
        )
        self._add_parts(around)
        self._thrusters = {
            each.name: VibrationStream(
                each,
                state.thrusters.setdefault(each.name, VibrationState()),
                self._presence(stream),
                monitors[stream],
                around,
                state.navigation.screen.tracks,
            )
            for each in setup.settings.thruster
            if (stream := f"thruster.{each.name}") in monitors
        }
        self._supervisor = Supervisor(state.watches, around)

    def handle(self, event: Event) -> list[Message]:
        self._at, self._out = event.at, []
        if type(event) is NavSample:
            self.state.t = event.t
            self.navigation.put(event)
        elif type(event) is VibPacket:
            if stream := self._thrusters.get(event.thruster):
                self.state.t = event.t
                stream.put(event)
        elif type(event) is Tick:
            self._tick()
        elif isinstance(event, AutopilotReport):
            self.navigation.hear(event)
        elif isinstance(event, Utc):
            if UTC_RANGE_S[0] < event.utc_s < UTC_RANGE_S[1]:
                self.state.utc_offset_s = event.utc_s - event.at
        elif isinstance(event, Control):
            self._obey(event)
        elif isinstance(event, Skipped):
            counters = self.state.skipped.setdefault(event.input, Counters())
            setattr(counters, event.kind, getattr(counters, event.kind) + event.count)
        elif isinstance(event, Trouble):
            self._trouble(event)
        return self._out

    @property
    def channels(self) -> list[str]:
        """The navigation channels seen so far."""
        return list(self.state.navigation.screen.tracks)

    def status(self, at: float) -> Status:
        members, skipped = self.state.navigation.timeline.members, self.state.skipped
        counted = [(name, each.sender.counters) for name, each in members.items()] + list(skipped.items())
        return Status(
            t=self.state.t,
            uptime_s=at - self.state.started_at,
            streams=dict(row for each in self._streams() for row in self._supervisor.status(each, at)),
            inputs={name: total([each for owner, each in counted if owner == name]) for name, _ in counted},
            channels=self.navigation.channels(),
            alarms=[structs.replace(alarm) for alarm in self.alarms.gravest_first()],
            unhealthy=self.state.navigation.checks.autopilot.failed_sensors,
        )

    def _presence(self, stream: str) -> Presence:
        return self.state.presences.setdefault(stream, Presence(self._at))

    def _make_monitors(self, around: Surroundings) -> dict[str, list[ModelMonitor]]:
        earlier, self.state.monitors = self.state.monitors, {}
        monitors: dict[str, list[ModelMonitor]] = {}
        for stream, source, name in uses(self.setup.settings):
            model, state = self.setup.models[name], earlier.get(source)
            if state is None or state.sha256 != model.sha256:
                state = ModelState(sha256=model.sha256, input_at=self._presence(stream).at or self._at)
            self.state.monitors[source] = state
            monitors.setdefault(stream, []).append(ModelMonitor(source, model, state, around))
        return monitors

    def _add_parts(self, around: Surroundings) -> None:
        model, state = self.setup.parts_model(), self.state
        if model is None:
            state.parts = None
            return
        if state.parts is None or state.parts.sha256 != model.sha256:
            state.parts = PartsState(sha256=model.sha256, input_at=self.navigation.presence.at or self._at)
        monitor = PartsMonitor(PARTS, model.card, state.parts, around, state.navigation.rewiring)
        self.navigation.monitors.append(monitor)
        self.navigation.listeners.append(monitor.listen)

    def _streams(self) -> list[Stream]:
        """A configuration with vibration alone waits for navigation data only if a setting needs it."""
        settings = self.setup.settings
        asked = settings.navigation or relied_on(settings)
        wanted = asked or not self._thrusters or self.navigation.presence.at is not None
        return [self.navigation, *self._thrusters.values()] if wanted else [*self._thrusters.values()]

    def _tick(self) -> None:
        state, at = self.state, self._at
        uptime_s = at - state.started_at
        seconds = 0.0 if state.ticked_at is None else at - state.ticked_at
        state.ticked_at = at
        self.alarms.expire_shelves(uptime_s)
        for stream in self._streams():
            self._supervisor.tick(stream, at, seconds)
        if uptime_s >= state.heartbeats - TICK_S / 2:
            state.heartbeats = int(uptime_s + TICK_S / 2) + 1
            self._publish("status", self.status(at))

    def _obey(self, request: Control) -> None:
        alarm = self.state.alarms.every().get(request.id or "")
        if alarm is None or self.alarms.refusal(request):
            return
        self.alarms.obey(request, alarm)
        if request.op == "ack" and request.reset:
            for stream in self._streams():
                stream.reset(alarm)
                for monitor in stream.monitors:
                    monitor.reset(alarm)

    def _trouble(self, event: Trouble) -> None:
        if event.problem is None:
            self.alarms.apply(map(Recovery, self.state.alarms.of(event.source)))
        else:
            self.alarms.apply(
                [Finding(event.source, "storage_fault", "warning", event.problem, STORAGE_ADVICE)]
            )

    def _is_suspicious(self) -> bool:
        return bool(self.state.parts and self.state.parts.suspicious)

    def _now(self) -> Moment:
        """The dive is timed by its data, so that a fast playback dates its alarms as the vehicle would."""
        state, at = self.state, self._at
        streams = [(self.navigation.presence.at, state.navigation.timeline.now_s)]
        streams += [(each.presence.at, each.state.now_s) for each in self._thrusters.values()]
        dive_s = next((now_s + at - seen_at for seen_at, now_s in streams if seen_at is not None), None)
        utc_s = None if state.utc_offset_s is None else at + state.utc_offset_s
        return Moment(at - state.started_at, dive_s, utc_s)

    def _publish_alarm(self, change: AlarmChange) -> None:
        change.t = self.state.t
        self._publish("alarm", change)

    def _publish(self, topic: str, body: Body) -> None:
        state = self.state
        body.seq = state.published.get(topic, 0)
        state.published[topic] = body.seq + 1
        body.uptime_s = self._at - state.started_at
        if not self._quiet:
            self._out.append((topic, body))
