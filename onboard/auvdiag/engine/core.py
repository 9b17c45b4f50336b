"""The engine: routes events to streams, watches for silence, and stamps what they publish."""

from msgspec import Struct, field, structs

from auvdiag.engine.alarms.lifecycle import Alarms, AlarmState, Finding
from auvdiag.engine.diagnoser import NavigationState
from auvdiag.engine.monitor import Monitor, MonitorState
from auvdiag.engine.navigation import Navigation
from auvdiag.engine.setup import Setup, uses
from auvdiag.engine.streams.sequence import Sender
from auvdiag.engine.thruster import Thruster
from auvdiag.events import Control, Event, NavSample, Skipped, Tick, Trouble, VibPacket
from auvdiag.messages import AlarmChange, Body, Counters, Message, State, Status, StreamStatus

# Ticks drive staleness, shelving and the heartbeat. Callers send one this often.
TICK_S = 0.25
# Input must flow this long before a stream's silence alarm clears.
RESUMED_S = 1.0


class Hearing(Struct):
    """When a stream was last heard, and since when without a break or in vain, on the receiver's clock."""

    at: float | None = None
    t: float | None = None
    since_at: float = 0.0


class EngineState(Struct):
    started_at: float
    alarms: AlarmState = field(default_factory=AlarmState)
    navigation: NavigationState = field(default_factory=NavigationState)
    thrusters: dict[str, Sender] = {}
    monitors: dict[str, MonitorState] = {}
    hearings: dict[str, Hearing] = {}
    skipped: dict[str, Counters] = {}
    published: dict[str, int] = {}
    t: float | None = None
    heartbeats: int = 0


class Engine:
    """To reload, build a new engine on the old one's state. What a changed model had seen is dropped."""

    def __init__(self, setup: Setup, state: EngineState) -> None:
        self.setup, self.state = setup, state
        settings = setup.settings
        self._out: list[Message] = []
        self._at = state.started_at + state.heartbeats
        self.alarms = Alarms(state.alarms, self._publish_alarm)
        monitors = self._make_monitors()
        method = settings.navigation.fill if settings.navigation else None
        self.navigation = Navigation(
            settings.sensors, method, state.navigation, monitors.get("nav", []), self.alarms
        )
        self._streams: dict[str, Navigation | Thruster] = {"nav": self.navigation}
        self._thrusters: dict[str, tuple[Thruster, Hearing]] = {}
        for each in settings.thruster:
            stream = f"thruster.{each.name}"
            thruster = Thruster(state.thrusters.setdefault(each.name, Sender()), monitors[stream])
            self._streams[stream] = thruster
            self._thrusters[each.name] = (
                thruster,
                state.hearings.setdefault(stream, Hearing(since_at=self._at)),
            )
        self._nav_hearing = state.hearings.setdefault("nav", Hearing(since_at=self._at))

    def handle(self, event: Event) -> list[Message]:
        self._at, self._out = event.at, []
        if type(event) is NavSample:
            self._hear(self._nav_hearing, event.t)
            self.navigation.put(event)
        elif type(event) is VibPacket:
            if known := self._thrusters.get(event.thruster):
                self._hear(known[1], event.t)
                known[0].put(event)
        elif isinstance(event, Tick):
            self._tick()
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
        streams = {}
        for name, stream in self._expected():
            streams.update(self._stream_status(name, stream, at))
        return Status(
            t=self.state.t,
            uptime_s=at - self.state.started_at,
            streams=streams,
            inputs={name: _total([each for owner, each in counted if owner == name]) for name, _ in counted},
            channels=self.navigation.checks.status(),
            alarms=[structs.replace(alarm) for alarm in self.alarms.standing.values()],
        )

    def _make_monitors(self) -> dict[str, list[Monitor]]:
        earlier, self.state.monitors = self.state.monitors, {}
        monitors: dict[str, list[Monitor]] = {}
        for stream, source, name in uses(self.setup.settings):
            model, state = self.setup.models[name], earlier.get(source)
            if state is None or state.sha256 != model.sha256:
                heard_at = self.state.hearings.get(stream, Hearing()).at or self.state.started_at
                state = MonitorState(model.sha256, input_at=heard_at)
            self.state.monitors[source] = state
            monitor = Monitor(source, model, self.setup.settings.alarms, state, self.alarms, self._publish)
            monitors.setdefault(stream, []).append(monitor)
        return monitors

    def _expected(self) -> list[tuple[str, Navigation | Thruster]]:
        """A configuration with thrusters alone does not wait for navigation data."""
        settings = self.setup.settings
        wanted = settings.navigation or not settings.thruster or self._nav_hearing.at is not None
        return [(name, stream) for name, stream in self._streams.items() if wanted or name != "nav"]

    def _hear(self, hearing: Hearing, t: float) -> None:
        if hearing.at is None or self._at - hearing.at > self.setup.settings.sensors.stale_after_s:
            hearing.since_at = self._at
        hearing.at = self._at
        hearing.t = self.state.t = t

    def _staleness(self, hearing: Hearing, at: float) -> tuple[float, str | None]:
        silent_s = at - (hearing.since_at if hearing.at is None else hearing.at)
        if silent_s <= self.setup.settings.sensors.stale_after_s:
            return silent_s, None
        return silent_s, "no input has arrived" if hearing.at is None else "the input has stopped"

    def _tick(self) -> None:
        state, at, limits = self.state, self._at, self.setup.settings.sensors
        uptime_s = at - state.started_at
        self.alarms.expire_shelves(uptime_s)
        for name, stream in self._expected():
            hearing = state.hearings[name]
            silent_s, stale = self._staleness(hearing, at)
            never = hearing.at is None
            if stale and silent_s >= (limits.startup_grace_s if never else limits.alarm_after_s):
                advice = "Nothing is known about it; check the sender and its link."
                evidence = f"no input for {silent_s:.0f} s"
                finding = Finding("never_seen" if never else "stale", "warning", evidence, advice, hearing.t)
                if f"input.{name}" not in self.alarms.standing:
                    self.alarms.report(f"input.{name}", finding)
            elif hearing.at is not None and not stale and hearing.at - hearing.since_at >= RESUMED_S:
                self.alarms.clear(f"input.{name}")
            for monitor in stream.monitors:
                monitor.idle(at, hearing.t, stale, limits.stale_after_s)
        if uptime_s >= state.heartbeats - TICK_S / 2:
            state.heartbeats = int(uptime_s + TICK_S / 2) + 1
            self._publish("status", self.status(at))

    def _obey(self, request: Control) -> None:
        alarm = self.alarms.find(request.id)
        if request.op == "status" or alarm is None or self.alarms.refusal(request):
            return
        self.alarms.obey(request, alarm, self._at - self.state.started_at)
        if request.op == "ack" and request.reset:
            self.navigation.checks.reset(alarm.source)
            for stream in self._streams.values():
                for monitor in stream.monitors:
                    if alarm.source in (monitor.source, f"data.{monitor.source}"):
                        monitor.forget()
                        # The window still holds the fault that has just been repaired.
                        monitor.state.window.length = 0

    def _trouble(self, event: Trouble) -> None:
        if event.problem is None:
            self.alarms.clear(event.source)
            return
        advice = "Diagnosis goes on; check the disk and its free space."
        self.alarms.report(
            event.source, Finding("storage_fault", "warning", event.problem, advice, self.state.t)
        )

    def _stream_status(self, name: str, stream: Navigation | Thruster, at: float) -> dict[str, StreamStatus]:
        hearing = self.state.hearings[name]
        silent_s, stale = self._staleness(hearing, at)
        state: State = "stale" if stale else "starting" if hearing.at is None else "unknown"
        plain = StreamStatus(
            *structs.astuple(_total(stream.counters())),
            state=state,
            label=None,
            risk=None,
            reason=stale or "no model: only the sensors are checked",
            model=None,
            age_s=None if hearing.at is None else silent_s,
        )
        rows = {name: plain}
        for monitor in stream.monitors:
            row = rows[monitor.source] = structs.replace(plain, model=monitor.model.card.name)
            if latest := monitor.state.latest:
                row.state, row.label, row.risk, row.reason = (
                    latest.state,
                    latest.label,
                    latest.risk,
                    latest.reason,
                )
        return rows

    def _publish_alarm(self, change: AlarmChange) -> None:
        change.t = self.state.t
        self._publish("alarm", change)

    def _publish(self, topic: str, body: Body) -> None:
        state = self.state
        body.seq = state.published.get(topic, 0)
        state.published[topic] = body.seq + 1
        body.uptime_s = self._at - state.started_at
        self._out.append((topic, body))


def _total(parts: list[Counters]) -> Counters:
    return Counters(*map(sum, zip(*map(structs.astuple, parts), strict=True)))
