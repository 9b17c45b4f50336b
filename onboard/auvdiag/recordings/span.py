"""Selects seconds of a recording, for every format."""

import math
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from auvdiag.errors import FileError
from auvdiag.events import Event, NavSample, VibPacket

# Times are sums of floats: a sample this close to a bound lies on it.
SLACK_S = 1e-7


def select(events: Iterator[Event], path: Path, from_s: float | None, to_s: float | None) -> Iterator[Event]:
    """Events from `from_s` up to but not including `to_s`, counted from the first event."""
    if from_s is None and to_s is None:
        yield from events
        return
    first, last = (from_s or 0.0) - SLACK_S, (math.inf if to_s is None else to_s) - SLACK_S
    start, elapsed, found = None, 0.0, False
    for event in events:
        start = event.at if start is None else start
        elapsed = event.at - start
        if elapsed >= last:
            break
        if isinstance(event, VibPacket):
            event = _trim(event, first - elapsed, last - elapsed)
            if not event.data:
                continue
        elif elapsed < first:
            continue
        found = found or isinstance(event, NavSample | VibPacket)
        yield event
    if not found:
        ending = f"; it ends after {elapsed:.1f} s" if elapsed < first else ""
        raise FileError(path, f"it has no samples in the seconds selected{ending}")


def _trim(packet: VibPacket, from_s: float, to_s: float) -> VibPacket:
    counts = packet.counts().T
    begin, end = (math.ceil(min(max(it * packet.rate_hz, 0), len(counts))) for it in (from_s, to_s))
    delay_s = begin / packet.rate_hz
    return replace(packet, data=counts[begin:end].tobytes(), t=packet.t + delay_s, at=packet.at + delay_s)
