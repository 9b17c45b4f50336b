"""Gathers what a report plots. An event costs little more than an append: the work is done in batches."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import MAX_CHANNELS
from auvdiag.events import Event, NavSample, VibPacket
from auvdiag.messages import AlarmChange, Diagnosis, Message, Status
from auvdiag.report.series import Doubles, Lane, Series
from auvdiag.settings import MAX_THRUSTERS

BATCH = 2048
# A quarter of a second over an hour, unless so many series must share the page's 10 MB of points.
MAX_POINTS = 16_384
PAGE_POINTS = 480_000
LEAST_POINTS = 256
# A reading is missing once this many of its channel's periods have passed, which allows for jitter.
GAP_PERIODS = 1.75
# Vibration is measured over at least this many samples: several turns of a shaft.
LEVEL_SAMPLES = 1024


class Key(NamedTuple):
    kind: Literal["signal", "probability", "risk", "filled", "rms", "peak"]
    # The channel, the model's source or the thruster.
    owner: str
    label: str = ""


class Chart:
    def __init__(self) -> None:
        self.series: dict[Key, Series] = {}
        self.states: defaultdict[str, Lane] = defaultdict(Lane)
        self.alarms: defaultdict[str, Lane] = defaultdict(Lane)
        self._began_at: float | None = None
        self._waiting = 0
        self._samples: list[NavSample] = []
        self._diagnoses: defaultdict[str, list[tuple[float, Diagnosis]]] = defaultdict(list)
        self._meters: dict[str, Meter] = {}
        # Each channel's rates in this batch, as the engine measured them, with their seconds.
        self._rates_hz: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        # Each channel's latest reading, on the sender's clock.
        self._read_t: dict[str, float] = {}
        # The series whose latest diagnosis had no number for them.
        self._interrupted: set[Key] = set()

    def add(self, event: Event, messages: list[Message]) -> None:
        if self._began_at is None:
            self._began_at = event.at
        seconds = event.at - self._began_at
        if type(event) is NavSample:
            self._samples.append(event)
        elif type(event) is VibPacket:
            if event.thruster not in self._meters and len(self._meters) < MAX_THRUSTERS:
                self._meters[event.thruster] = Meter()
            if meter := self._meters.get(event.thruster):
                meter.put(seconds, event)
        for topic, body in messages:
            if isinstance(body, Diagnosis):
                self._diagnoses[topic.removeprefix("fault.")].append((seconds, body))
            elif isinstance(body, AlarmChange):
                kind, label = ("clear", "") if body.event == "cleared" else (body.severity, body.label)
                self.alarms[body.source].enter(seconds, kind, label, body.text)
            else:
                self._note_status(seconds, body)
        self._waiting += 1 + len(messages)
        if self._waiting >= BATCH:
            self.flush()

    def flush(self) -> None:
        """Brings `series` and `states` up to date."""
        self._add_signals()
        for source, diagnoses in self._diagnoses.items():
            self._add_diagnoses(source, diagnoses)
        for thruster, meter in self._meters.items():
            if meter.levels:
                t, rms, peak, after_gap = np.array(meter.levels).T
                self._extend(Key("rms", thruster), t, rms, after_gap > 0)
                self._extend(Key("peak", thruster), t, peak, after_gap > 0)
                meter.levels.clear()
        for rates in self._rates_hz.values():
            del rates[:-1]
        self._diagnoses.clear()
        self._samples, self._waiting = [], 0

    def _note_status(self, seconds: float, status: Status) -> None:
        for name, channel in status.channels.items():
            if channel.rate_hz:
                self._rates_hz[name].append((seconds, channel.rate_hz))
        # An alarm from before the recording began is known only from here.
        for alarm in status.alarms:
            self.alarms[alarm.source].enter(seconds, alarm.severity, alarm.label, alarm.text)

    def _add_signals(self) -> None:
        samples = self._samples
        seconds = np.array([sample.at for sample in samples]) - (self._began_at or 0.0)
        sent_t = np.array([sample.t for sample in samples])
        for name in dict.fromkeys(name for sample in samples for name in sample.values):
            if name not in self._read_t and len(self._read_t) >= MAX_CHANNELS:
                continue
            values = np.array([sample.values.get(name) for sample in samples], float)
            read = np.isfinite(values)
            if read.any():
                t = sent_t[read]
                intervals = np.abs(np.diff(t, prepend=self._read_t.get(name, t[0])))
                self._read_t[name] = t[-1]
                since_s, rate_hz = np.array(self._rates_hz.get(name) or [(0.0, 0.0)]).T
                after_gap = intervals * np.interp(seconds[read], since_s, rate_hz) > GAP_PERIODS
                self._extend(Key("signal", name), seconds[read], values[read], after_gap)

    def _add_diagnoses(self, source: str, timed: list[tuple[float, Diagnosis]]) -> None:
        lane = self.states[source]
        for seconds, each in timed:
            lane.enter(seconds, each.state, each.label or each.state, each.reason or "")
        t, diagnoses = np.array([pair[0] for pair in timed]), [pair[1] for pair in timed]
        self._add_column(Key("risk", source), t, [each.risk for each in diagnoses])
        if source in ("nav", "anomaly.nav"):
            filled = [None if each.state == "stale" else each.filled for each in diagnoses]
            self._add_column(Key("filled", source), t, filled)
        tables = [each.probabilities or {} for each in diagnoses]
        known = [key.label for key in self.series if key[:2] == ("probability", source)]
        for label in dict.fromkeys((*known, *(label for table in tables for label in table))):
            self._add_column(Key("probability", source, label), t, [table.get(label) for table in tables])

    def _add_column(self, key: Key, t: Doubles, column: Sequence[float | None]) -> None:
        values = np.array(column, float)
        missing = ~np.isfinite(values)
        after_gap = np.concatenate(([key in self._interrupted], missing[:-1]))
        (self._interrupted.add if missing[-1] else self._interrupted.discard)(key)
        if not missing.all():
            self._extend(key, t[~missing], values[~missing], after_gap[~missing])

    def _extend(self, key: Key, t: Doubles, values: Doubles, after_gap: NDArray[np.bool_]) -> None:
        series = self.series.setdefault(key, Series())
        capacity = min(MAX_POINTS, max(LEAST_POINTS, PAGE_POINTS // len(self.series)))
        series.extend(t, values, after_gap, capacity)


class Meter:
    """One thruster's vibration in g, about its mean and over all axes, whatever the size of its packets."""

    def __init__(self) -> None:
        # Seconds, RMS, peak, and whether packets were lost before it.
        self.levels: list[tuple[float, float, float, bool]] = []
        self._blocks: list[Doubles] = []
        self._count = 0
        self._next_seq: int | None = None
        self._after_gap = False

    def put(self, seconds: float, packet: VibPacket) -> None:
        self._after_gap |= self._next_seq not in (None, packet.seq)
        self._next_seq = packet.seq + 1
        if self._blocks and len(self._blocks[0]) != packet.axes:
            self._blocks, self._count = [], 0
        with np.errstate(all="ignore"):
            self._blocks.append(packet.counts().astype(np.float64, order="C") * packet.scale)
            self._count += self._blocks[-1].shape[1]
            if self._count < LEVEL_SAMPLES:
                return
            signal = np.concatenate(self._blocks, axis=1)
            power = np.square(signal - signal.mean(axis=1, keepdims=True)).sum(axis=0)
            rms, peak = float(power.mean() ** 0.5), float(power.max() ** 0.5)
        if usable := bool(np.isfinite(rms)):
            self.levels.append((seconds, rms, peak, self._after_gap))
        self._blocks, self._count, self._after_gap = [], 0, not usable
