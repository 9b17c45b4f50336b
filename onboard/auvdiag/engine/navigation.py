"""The navigation stream: samples from any number of senders, through checks and windows, to monitors."""

from auvdiag.engine.alarms.lifecycle import Alarms, Finding
from auvdiag.engine.diagnoser import RACING, Diagnoser, NavigationState
from auvdiag.engine.monitor import Monitor
from auvdiag.engine.sensors import CHECK_EVERY_S, RECOVERED_S, SensorChecks
from auvdiag.engine.streams.sequence import Arrival
from auvdiag.events import NavSample
from auvdiag.messages import Counters, Diagnosis
from auvdiag.models.card import Fill
from auvdiag.settings import Sensors

RACING_PACKETS = 10


class Navigation:
    def __init__(
        self,
        limits: Sensors,
        method: Fill | None,
        state: NavigationState,
        monitors: list[Monitor],
        alarms: Alarms,
    ) -> None:
        self.state, self.monitors, self._limits, self._alarms = state, monitors, limits, alarms
        state.screen.limit(limits.range)
        self.checks = SensorChecks(limits, state.sensors, state.screen.tracks, state.context, alarms)
        self._diagnosers = [Diagnoser(monitor, method, state) for monitor in monitors]
        stopped = (monitor.model.card.pwm_stopped for monitor in monitors)
        self._pwm_stopped = limits.pwm_stopped or next(filter(None, stopped), None)

    def counters(self) -> list[Counters]:
        return [member.sender.counters for member in self.state.timeline.members.values()]

    def put(self, sample: NavSample, diagnose: bool = True) -> None:
        state = self.state
        before_s = state.timeline.now_s
        arrival, time_s, sender = state.timeline.place(sample)
        if arrival is Arrival.REPEAT:
            return
        if sender.leaps or state.racing is not None:
            self._watch_clock(sample, sender.leaps)
        if arrival is Arrival.RESTART:
            state.screen.restart()
            self.checks.restart(time_s)
        elif time_s - before_s > self._limits.stale_after_s:
            state.sensors.resumed_s = time_s
        readings = state.screen.admit(sample, time_s, sender)
        state.pwm_stopped = sample.pwm_stopped or state.pwm_stopped
        state.context.update(state.screen.tracks, state.pwm_stopped or self._pwm_stopped)
        if time_s - state.sensors.checked_s >= CHECK_EVERY_S - 1e-6:
            self.checks.check(time_s, sample.t)
            if state.racing is None and time_s - state.sensors.resumed_s >= RECOVERED_S:
                self._alarms.clear("sensor.clock")
        for diagnoser in self._diagnosers:
            if arrival is Arrival.RESTART or state.screen.false_start:
                diagnoser.restart()
            if diagnoser.window.put(time_s, readings):
                diagnoser.monitor.attend(sample.at, sample.t, sample.seq)
                diagnoser.step(time_s, diagnose)

    def _watch_clock(self, sample: NavSample, leaps: int) -> None:
        if leaps >= RACING_PACKETS:
            self.state.racing = sample.input
            finding = Finding("bad_clock", "warning", RACING, "Send `t` in seconds.", sample.t)
            self._alarms.report("sensor.clock", finding)
        elif not leaps and sample.input == self.state.racing:
            self.state.racing = None

    def conclude(self) -> Diagnosis | None:
        """The first model's diagnosis of its latest step, after samples were put without one."""
        diagnoser = self._diagnosers[0]
        if diagnoser.window.state.length:
            diagnoser.step(diagnoser.window.state.head_s, diagnose=True)
        return diagnoser.monitor.state.latest
