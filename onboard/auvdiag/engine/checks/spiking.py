"""Single wild readings are set aside; repeats are a loose connector."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.engine.tracks import SPIKES_KEPT

SPIKING = SensorFault("spiking", "warning", "Check the sensor's connector.")
# Healthy barometers glitch once in minutes.
WITHIN_S = 30.0


class Spiking(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        spiking = []
        for name, track in view.tracks.items():
            spikes_s = track.spikes_s
            if len(spikes_s) == SPIKES_KEPT and (ago_s := view.time_s - spikes_s[0]) < WITHIN_S:
                spiking.append(name)
                if name not in view.distrusted:
                    yield SPIKING.on(name, f"{track.set_aside} wild readings of {name} were set aside", ago_s)
        for name, alarm in view.alarmed("spiking"):
            watched = view.value(name) is not None and view.time_s - view.tracks[name].first_s >= WITHIN_S
            if watched and name not in spiking:
                yield Recovery(alarm, name)
