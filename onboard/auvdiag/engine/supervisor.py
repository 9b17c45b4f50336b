"""Asks the same of every stream, by the receiver's clock: is it there, and is it being judged?"""

from collections.abc import Iterator

from msgspec import structs

from auvdiag.engine.monitors.base import Monitor, Surroundings
from auvdiag.engine.monitors.watch import Watch
from auvdiag.engine.reasons import RESTING, Reason
from auvdiag.engine.streams import Stream
from auvdiag.messages import Counters, State, StreamStatus

NO_MODEL = Reason("no_model", "no model: only the sensors are checked")
NO_EVIDENCE = Reason("in_doubt", "its sensors stay in doubt, so that no fault could raise an alarm")


class Supervisor:
    def __init__(self, watches: dict[str, Watch], around: Surroundings) -> None:
        self._watches, self._around, self._limits = watches, around, around.settings.sensors

    def tick(self, stream: Stream, at: float, seconds: float) -> None:
        presence, limits, alarms = stream.presence, self._limits, self._around.alarms
        stale = presence.staleness(at, limits)
        if stale or alarms.standing:
            alarms.apply(presence.outcomes(stream.name, at, self._around.settings, alarms.state))
        if stale:
            self._around.context.turning.pop(stream.name.removeprefix("thruster."), None)
        presence.tally(stream.senders(), at)
        obstacle = stream.obstacle()
        for monitor in stream.monitors:
            monitor.idle(at, presence.t, stale, presence.stale_after_s(limits), obstacle)
        # Until a stream has shown a rate, its silence is for `presence` to judge.
        if presence.gaps_s:
            for watched in stream.monitors or (None,):
                self._watch(stream, watched, at, seconds, stale or obstacle)

    def status(self, stream: Stream, at: float) -> Iterator[tuple[str, StreamStatus]]:
        presence, counters = stream.presence, total([each.counters for each in stream.senders()])
        stale, obstacle = presence.staleness(at, self._limits), stream.obstacle()
        state: State = "stale" if stale else "starting" if presence.at is None else "unknown"
        reason = stale or obstacle or NO_MODEL
        monitors: dict[str, Monitor | None] = {stream.name: None}
        monitors |= {monitor.source: monitor for monitor in stream.monitors}
        for source, monitor in monitors.items():
            watch = self._watches.get(source) or Watch()
            row = StreamStatus(
                *structs.astuple(counters),
                state=state,
                label=None,
                risk=None,
                reason=reason.text,
                reason_code=reason.code,
                model=monitor.card.name if monitor else None,
                age_s=None if presence.at is None else presence.silent_s(at),
                under_way_s=watch.under_way_s,
                judged_s=watch.judged_s,
            )
            latest = monitor.state.latest if monitor else None
            if monitor and latest and (monitor.state.judged or not obstacle):
                row.state, row.label, row.risk = latest.state, latest.label, latest.risk
                row.reason, row.reason_code = latest.reason, latest.reason_code
            yield source, row

    def _watch(
        self, stream: Stream, monitor: Monitor | None, at: float, seconds: float, cause: Reason | None
    ) -> None:
        """With no monitor, it is the checks that must be able to judge."""
        source, alarms = monitor.source if monitor else stream.name, self._around.alarms
        watch = self._watches.get(source) or self._watches.setdefault(source, Watch())
        presence, limit_s = stream.presence, self._limits.blind_after_s
        # A plain silence raises its own alarm first.
        if presence.staleness(at, self._limits):
            limit_s = max(limit_s, presence.alarm_after_s(self._limits))
        judged, needed = cause is None, self._around.context.under_way
        if monitor and (latest := monitor.state.latest):
            limit_s += monitor.warm_up_s
            patience_s = max(presence.stale_after_s(self._limits), monitor.patience_s)
            judged = monitor.state.judged and at - monitor.state.weighed_at <= patience_s
            needed = needed and (latest.reason_code not in RESTING or cause is not None)
            cause = cause or (NO_EVIDENCE if monitor.state.judged else monitor.state.reason)
        watch.count(seconds, judged, needed, limit_s)
        if watch.blind_s and alarms.standing:
            told = alarms.state.of(f"input.{stream.name}") or alarms.state.of(f"data.{source}")
            # One cause gives one alarm.
            shared = cause and any(
                other is not watch and other.has_told(cause) and alarms.state.of(f"watch.{name}")
                for name, other in self._watches.items()
            )
            if told or (shared and stream.name == "nav") or stream.is_explained(monitor):
                watch.blind_s = 0.0
        if outcomes := watch.outcomes(source, cause, limit_s, alarms.state):
            alarms.apply(outcomes)


def total(parts: list[Counters]) -> Counters:
    return Counters(*map(sum, zip(*map(structs.astuple, parts), strict=True)))
