"""A channel keeps giving readings that no working sensor would."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView, SensorFault, amount
from auvdiag.engine.findings import Outcome, Recovery

ADVICE = "Distrust this sensor, and check its units and wiring."
OUT_OF_RANGE = SensorFault("out_of_range", "warning", ADVICE, for_s=1.0, distrust="missing")
# Fewer in a row are spikes.
READINGS = 3


class OutOfRange(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        for name, track in view.tracks.items():
            if track.beyond >= READINGS and name not in view.distrusted:
                said = f"{name} reads {track.stray:.5g}, outside {track.low:g} to {amount(name, track.high)}"
                found = OUT_OF_RANGE.on(name, said, view.time_s - max(track.read_s, track.first_s))
                yield found._replace(measured={name: track.stray})
        for name, alarm in view.alarmed("out_of_range"):
            if view.value(name) is not None and not view.tracks[name].beyond:
                yield Recovery(alarm, name)
