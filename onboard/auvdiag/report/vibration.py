"""One thruster's vibration for a report: its level through time, and the signal behind each alarm."""

from collections import deque
from typing import NamedTuple

import numpy as np

from auvdiag.events import VibPacket
from auvdiag.messages import AlarmChange, Diagnosis
from auvdiag.report.series import Doubles

# A level is measured over at least this many samples: several turns of a shaft.
LEVEL_SAMPLES = 1024
# A spectrum is averaged over this many, which is about a second.
CLIP_SAMPLES = 16_384
# Clips take 400 kB each, and later alarms on one thruster seldom show anything new.
MAX_ALARMS = 8


class Clip(NamedTuple):
    # When it ended.
    seconds: float
    rate_hz: float
    # The shaft's, where the sender gives it.
    speed_rpm: float | None
    # In g, each shaped [axis, time].
    blocks: tuple[Doubles, ...]


class Evidence(NamedTuple):
    faulty: Clip
    # The latest before it that was judged healthy throughout.
    healthy: Clip | None


class Vibration:
    def __init__(self) -> None:
        # Seconds, RMS and peak in g about the mean and over all axes, and whether packets were lost before.
        self.levels: list[tuple[float, float, float, bool]] = []
        # By the alarm's id.
        self.evidence: dict[str, Evidence] = {}
        self._seconds = 0.0
        self._speed_rpm: float | None = None
        self._layout = (0.0, 0)
        self._pending: list[Doubles] = []
        self._pending_samples = 0
        self._recent: deque[Doubles] = deque()
        self._next_seq: int | None = None
        self._after_gap = False
        self._healthy: Clip | None = None
        # A fault takes a moment to show, so a clip is trusted once the one after it is healthy too.
        self._candidate: Clip | None = None
        self._healthy_samples = 0
        # An alarm may come within a clip's length of its fault, so its clip moves on by that many samples.
        self._following: dict[str, int] = {}

    def put(self, seconds: float, packet: VibPacket) -> None:
        self._after_gap |= self._next_seq not in (None, packet.seq)
        self._seconds, self._next_seq, self._speed_rpm = seconds, packet.seq + 1, packet.speed_rpm
        if self._layout != (packet.rate_hz, packet.axes):
            self._layout, self._pending, self._pending_samples = (packet.rate_hz, packet.axes), [], 0
            self._recent.clear()
        with np.errstate(all="ignore"):
            self._pending.append(packet.counts().astype(np.float64, order="C") * packet.scale)
            self._pending_samples += self._pending[-1].shape[1]
            if self._pending_samples < LEVEL_SAMPLES:
                return
            block = np.concatenate(self._pending, axis=1)
            power = np.square(block - block.mean(axis=1, keepdims=True)).sum(axis=0)
            rms, peak = float(power.mean() ** 0.5), float(power.max() ** 0.5)
        if usable := bool(np.isfinite(rms)):
            self.levels.append((seconds, rms, peak, self._after_gap))
            self._healthy_samples += block.shape[1]
            self._recent.append(block)
            while (len(self._recent) - 1) * block.shape[1] >= CLIP_SAMPLES:
                self._recent.popleft()
            for alarm_id, left in self._following.items():
                if left > 0:
                    self._following[alarm_id] -= block.shape[1]
                    self.evidence[alarm_id] = self.evidence[alarm_id]._replace(faulty=self._clip())
        self._pending, self._pending_samples, self._after_gap = [], 0, not usable

    def note_diagnosis(self, diagnosis: Diagnosis) -> None:
        if diagnosis.state != "ok":
            self._healthy_samples, self._candidate = 0, None
        elif self._healthy_samples >= CLIP_SAMPLES:
            self._healthy = self._candidate or self._healthy
            self._healthy_samples, self._candidate = 0, self._clip()

    def note_alarm(self, change: AlarmChange) -> None:
        room = change.id in self.evidence or len(self.evidence) < MAX_ALARMS
        if room and self._recent and change.event in ("raised", "escalated", "relabelled"):
            self.evidence[change.id] = Evidence(self._clip(), self._healthy)
            self._following[change.id] = CLIP_SAMPLES
        elif change.event == "cleared":
            self._following.pop(change.id, None)

    def _clip(self) -> Clip:
        return Clip(self._seconds, self._layout[0], self._speed_rpm, tuple(self._recent))
