"""One thruster's stream: packets, through frames, to monitors."""

from msgspec import Struct, field

from auvdiag.channels import PWMS
from auvdiag.engine.monitors.base import Monitor, Surroundings
from auvdiag.engine.monitors.model import ModelMonitor
from auvdiag.engine.reasons import STOPPED, Reason
from auvdiag.engine.streams.presence import Presence
from auvdiag.engine.streams.sequence import Arrival, Sender
from auvdiag.engine.streams.vibration.frames import Framer, FramerState
from auvdiag.engine.tracks import Track
from auvdiag.events import VibPacket
from auvdiag.messages import Alarm
from auvdiag.models.features import View
from auvdiag.settings import Thruster

# An older frame no longer says whether the thruster turns.
FRESH_S = 1.0


class VibrationState(Struct):
    sender: Sender = field(default_factory=Sender)
    # By each monitor's source and model.
    framers: dict[str, FramerState] = {}
    # Seconds since the first packet. It carries on across restarts.
    now_s: float = 0.0


class VibrationStream:
    def __init__(
        self,
        thruster: Thruster,
        state: VibrationState,
        presence: Presence,
        monitors: list[ModelMonitor],
        around: Surroundings,
        tracks: dict[str, Track],
    ) -> None:
        self.name = f"thruster.{thruster.name}"
        self.state, self.presence, self.monitors = state, presence, monitors
        self._thruster, self._around, self._tracks = thruster, around, tracks
        keys = [f"{monitor.source} {monitor.state.sha256}" for monitor in monitors]
        state.framers = {key: state.framers.get(key) or FramerState() for key in keys}
        self._framers = [
            (Framer(monitor.card, framer), monitor)
            for monitor, framer in zip(monitors, state.framers.values(), strict=True)
        ]

    def put(self, packet: VibPacket) -> None:
        state, sender = self.state, self.state.sender
        self.presence.see(packet.at, packet.t, self._around.settings.sensors)
        before_t, before_at = sender.t, sender.at
        arrival = sender.admit(packet.seq, packet.t, packet.at)
        if arrival >= Arrival.LATE:
            return
        if before_t is not None:
            state.now_s += packet.t - before_t if arrival is Arrival.NEXT else packet.at - before_at
        turning, name = self._around.context.turning, self._thruster.name
        if packet.at - self.monitors[0].state.input_at > FRESH_S:
            turning.pop(name, None)
        for framer, monitor in self._framers:
            if arrival is Arrival.RESTART or sender.stride > 1:
                framer.restart()
            if arrival is Arrival.RESTART:
                monitor.forget()
            seconds = monitor.card.window / 2 / monitor.card.rate_hz
            for frame in framer.put(packet):
                monitor.attend(packet.at, state.now_s, packet.t, packet.seq)
                if frame.flaw == STOPPED:
                    monitor.forget()
                if frame.flaw:
                    monitor.cannot_judge(frame.flaw, 0.0, seconds)
                else:
                    monitor.judge(self._view(View(frame.values), packet), 0.0, seconds)
                if monitor is self.monitors[0]:
                    turning.pop(name, None)
                    turning |= {name: frame.flaw is None} if frame.flaw in (None, STOPPED) else {}

    def senders(self) -> list[Sender]:
        return [self.state.sender]

    def obstacle(self) -> Reason | None:
        return self.presence.disorder(self.senders(), loss_matters=True)

    def is_explained(self, monitor: Monitor | None) -> bool:
        return False

    def reset(self, alarm: Alarm) -> None:
        """A frame is too brief to hold a fault that has been repaired."""

    def _view(self, view: View, packet: VibPacket) -> View:
        channel = self._thruster.channel
        track = self._tracks.get(channel) if channel and channel not in self._around.context.failed else None
        if track is None and packet.speed_rpm is None:
            return view
        reading = track.value if track else None
        command, speed_rpm = (reading, None) if channel in PWMS else (None, reading and abs(reading))
        return view._replace(command=command, speed_rpm=packet.speed_rpm or speed_rpm)
