"""One thruster's stream: packets, through frames, to monitors."""

from auvdiag.engine.monitor import Monitor
from auvdiag.engine.streams.sequence import Arrival, Sender
from auvdiag.engine.streams.vibration.frames import STOPPED, Framer
from auvdiag.events import VibPacket
from auvdiag.messages import Counters
from auvdiag.models.features import View


class Thruster:
    def __init__(self, sender: Sender, monitors: list[Monitor]) -> None:
        self._sender, self.monitors = sender, monitors
        self._framers = [(Framer(monitor.model.card, monitor.state.framer), monitor) for monitor in monitors]

    def counters(self) -> list[Counters]:
        return [self._sender.counters]

    def put(self, packet: VibPacket) -> None:
        sender = self._sender
        arrival = sender.admit(packet.seq, packet.t, packet.at)
        if arrival >= Arrival.LATE:
            return
        for framer, monitor in self._framers:
            if arrival is Arrival.RESTART or sender.stride > 1:
                framer.restart()
            if arrival is Arrival.RESTART:
                monitor.forget()
            card = monitor.model.card
            seconds = card.window / 2 / card.rate_hz
            for frame in framer.put(packet):
                monitor.attend(packet.at, packet.t, packet.seq)
                if frame.flaw == STOPPED:
                    monitor.forget()
                if frame.flaw:
                    monitor.puzzle(frame.flaw, 0.0, seconds)
                elif (prediction := monitor.model.predict(View(frame.values))).out_of_distribution:
                    monitor.puzzle(prediction.out_of_distribution, 0.0, seconds)
                else:
                    monitor.judge(prediction, 0.0, seconds)
