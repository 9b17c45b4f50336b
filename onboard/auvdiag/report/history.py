"""Gathers what a report plots. An event costs little more than an append: the work is done in batches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from auvdiag.channels import MAX_CHANNELS, SURFACE_M
from auvdiag.events import Event, NavSample, VibPacket
from auvdiag.messages import AlarmChange, Diagnosis, Message, PartsDiagnosis, PartStatus, thruster_of
from auvdiag.replay.summary import plain
from auvdiag.report.series import Doubles, Lane, Series
from auvdiag.report.vibration import Vibration
from auvdiag.report.words import reason_text
from auvdiag.settings import MAX_THRUSTERS
from auvdiag.vehicle.parts.part import BLOCK_S

BATCH = 4096
# A reading takes up to 6 bytes of a page, which should stay under 3 MB.
PAGE_POINTS = 400_000
# Two for each pixel of a narrow plot.
LEAST_POINTS = 512
# A reading is missing once this many of its channel's periods have passed, which allows for jitter.
GAP_PERIODS = 1.75
# A link holds packets back for less than this. A longer wait is a gap, whatever the sender's clock says.
STALL_S = 1.0
# A channel's period is the median of this many intervals on either side, so it follows a change of rate.
NEIGHBOURS = 8

Kind = Literal["signal", "expected", "estimate", "probability", "risk", "filled", "rms", "peak"]


class Key(NamedTuple):
    kind: Kind
    # The channel, the model's source or the thruster.
    owner: str
    # The fault's label, the part, or the channel that is expected.
    label: str = ""


class History:
    def __init__(self) -> None:
        self.series: dict[Key, Series] = {}
        # Each model's state.
        self.states: defaultdict[str, Lane] = defaultdict(Lane)
        # "armed" and "submerged".
        self.context: defaultdict[str, Lane] = defaultdict(Lane)
        # Each part as it was last judged, or as it ended if it never was.
        self.parts: dict[str, PartStatus] = {}
        self.vibration: dict[str, Vibration] = {}
        self._waiting = 0
        self._readings: defaultdict[str, list[tuple[float, float, float | None]]] = defaultdict(list)
        self._diagnoses: defaultdict[str, list[tuple[float, Diagnosis]]] = defaultdict(list)
        # The times of each channel's last few readings, in seconds and on the sender's clock.
        self._latest: dict[str, Doubles] = {}
        # The series whose latest diagnosis had no number for them.
        self._interrupted: set[Key] = set()

    def add(self, seconds: float, event: Event, messages: list[Message]) -> None:
        if type(event) is NavSample:
            readings, t = self._readings, event.t
            for name, value in event.values.items():
                readings[name].append((seconds, t, value))
        elif type(event) is VibPacket:
            if event.thruster not in self.vibration and len(self.vibration) < MAX_THRUSTERS:
                self.vibration[event.thruster] = Vibration()
            if vibration := self.vibration.get(event.thruster):
                vibration.put(seconds, event)
        elif not messages:
            return
        for topic, body in messages:
            if isinstance(body, Diagnosis):
                source = topic.removeprefix("fault.")
                self._diagnoses[source].append((seconds, body))
                if vibration := self._vibration_of(source):
                    vibration.note_diagnosis(body)
            elif isinstance(body, AlarmChange) and (vibration := self._vibration_of(body.source)):
                vibration.note_alarm(body)
        self._waiting += 1 + len(messages)
        if self._waiting >= BATCH:
            self.flush()

    def flush(self) -> None:
        """Brings the series and lanes up to date."""
        for name, readings in self._readings.items():
            if name in self._latest or len(self._latest) < MAX_CHANNELS:
                self._add_signal(name, np.array(readings, float))
        for source, diagnoses in self._diagnoses.items():
            self._add_diagnoses(source, diagnoses)
        for thruster, vibration in self.vibration.items():
            if vibration.levels:
                t, rms, peak, after_gap = np.array(vibration.levels).T
                self._extend(Key("rms", thruster), t, rms, after_gap > 0)
                self._extend(Key("peak", thruster), t, peak, after_gap > 0)
                vibration.levels.clear()
        self._readings.clear()
        self._diagnoses.clear()
        self._waiting = 0

    def thin(self, points: int) -> None:
        """Shares the points out evenly. What a short series does not need goes to the longer ones."""
        ordered = sorted(self.series.values(), key=lambda series: len(series.t))
        for index, series in enumerate(ordered):
            series.thin(max(LEAST_POINTS, points // (len(ordered) - index)))
            points -= len(series.t)

    def _vibration_of(self, source: str) -> Vibration | None:
        return self.vibration.get(thruster_of(source)) if self.vibration else None

    def _add_signal(self, name: str, rows: Doubles) -> None:
        rows = rows[np.isfinite(rows[:, 2])]
        if not len(rows):
            return
        seconds, values = rows[:, 0], rows[:, 2]
        times = np.concatenate((self._latest.get(name, rows[:1, :2]), rows[:, :2]))
        self._latest[name] = times[-2 * NEIGHBOURS :].copy()
        if name == "armed":
            self._add_context(seconds, values > 0.5, "armed", "disarmed")
            return
        if name == "depth":
            self._add_context(seconds, values > SURFACE_M, "submerged", "at the surface")
        self._extend(Key("signal", name), seconds, values, _gaps(times)[-len(rows) :])

    def _add_context(self, seconds: Doubles, holds: NDArray[np.bool_], on: str, off: str) -> None:
        for index in (0, *np.flatnonzero(np.diff(holds)) + 1):
            self.context[on].enter(float(seconds[index]), *(("on", on) if holds[index] else ("off", off)))

    def _add_diagnoses(self, source: str, timed: list[tuple[float, Diagnosis]]) -> None:
        lane = self.states[source]
        for seconds, each in timed:
            label = each.label if each.state == "fault" else None
            lane.enter(seconds, each.state, plain(label or each.state), reason_text(each))
        t, diagnoses = np.array([pair[0] for pair in timed]), [pair[1] for pair in timed]
        self._add_column(Key("risk", source), t, [each.risk for each in diagnoses])
        self._add_columns("probability", source, t, [each.probabilities or {} for each in diagnoses])
        if source.endswith("nav"):
            filled = [None if each.state == "stale" else each.filled for each in diagnoses]
            self._add_column(Key("filled", source), t, filled)
        expected = [(each.expected or {}) if isinstance(each, PartsDiagnosis) else {} for each in diagnoses]
        # What is published holds for the block before it.
        self._add_columns("expected", source, (t - BLOCK_S).clip(0), expected)
        parts = [each.parts if isinstance(each, PartsDiagnosis) else {} for each in diagnoses]
        estimates = [{name: part.estimate for name, part in each.items()} for each in parts]
        self._add_columns("estimate", source, t, estimates)
        for name, part in (item for each in parts for item in each.items()):
            if part.state in ("ok", "fault") or name not in self.parts:
                self.parts[name] = part

    def _add_columns(
        self, kind: Kind, source: str, t: Doubles, rows: Sequence[Mapping[str, float | None]]
    ) -> None:
        known = [key.label for key in self.series if key[:2] == (kind, source)]
        for label in dict.fromkeys((*known, *(label for row in rows for label in row))):
            self._add_column(Key(kind, source, label), t, [row.get(label) for row in rows])

    def _add_column(self, key: Key, t: Doubles, column: Sequence[float | None]) -> None:
        values = np.array(column, float)
        missing = ~np.isfinite(values)
        after_gap = np.concatenate(([key in self._interrupted], missing[:-1]))
        (self._interrupted.add if missing[-1] else self._interrupted.discard)(key)
        if not missing.all():
            # A model's figures mean nothing beyond this, and shorter numbers make a smaller page.
            self._extend(key, t[~missing], values[~missing].round(3), after_gap[~missing])

    def _extend(self, key: Key, t: Doubles, values: Doubles, after_gap: NDArray[np.bool_]) -> None:
        series = self.series.get(key) or self.series.setdefault(key, Series())
        series.extend(t, values, after_gap)
        # Twice its share, which `thin` may yet give it. Letting that double makes thinning rare.
        capacity = max(LEAST_POINTS, 2 * PAGE_POINTS // len(self.series))
        if len(series.t) > 2 * capacity:
            series.thin(capacity)


def _gaps(times: Doubles) -> NDArray[np.bool_]:
    """For each interval between readings, whether it is a gap. `times` are seconds and the sender's clock."""
    intervals = np.abs(np.diff(times, axis=0))
    # Most intervals are no longer than the shortest, and need no median.
    suspects = np.flatnonzero(intervals[:, 0] > GAP_PERIODS * intervals[1:, 0].min(initial=np.inf))
    around = sliding_window_view(
        np.pad(intervals, ((NEIGHBOURS,), (0,)), "reflect"), 2 * NEIGHBOURS + 1, axis=0
    )
    longest_s = GAP_PERIODS * np.median(around[suspects], axis=2).max(axis=1)
    waited_s, sent_s = intervals[suspects].T
    gaps = np.zeros(len(intervals), bool)
    gaps[suspects] = (waited_s > longest_s) & ((sent_s > longest_s) | (waited_s > STALL_S))
    return gaps
