"""What the vibration formats share: the choice of axes, the scale, and packets."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.decode.header import key, name_and_unit
from auvdiag.errors import FileError
from auvdiag.events import Skipped, VibPacket
from auvdiag.recordings import manifest
from auvdiag.recordings.options import ReadOptions

# The hop between frames, so that a file gives about one diagnosis a packet; 12 KB at most.
PACKET_SAMPLES = 1024
MAX_AXES = 3


def stated_scale(path: Path, options: ReadOptions) -> float | None:
    return options.scale or manifest.number_for(path, "scale")


def choose_axes(path: Path, options: ReadOptions, titles: list[str], candidates: list[int]) -> list[int]:
    keys = [key(name_and_unit(title)[0]) for title in titles]
    chosen = []
    for column in options.columns:
        wanted = key(name_and_unit(column)[0])
        if wanted and keys.count(wanted) == 1:
            chosen.append(keys.index(wanted))
        elif column.isdecimal() and len(column) < 9 and 1 <= int(column) <= len(titles):
            chosen.append(int(column) - 1)
        else:
            raise FileError(
                path, f"{column!r} is not the title or number of one of its {len(titles)} columns"
            )
    chosen = chosen or candidates
    if not 1 <= len(chosen) <= MAX_AXES:
        raise FileError(
            path, f"it has {len(chosen)} columns of vibration; choose one to three with --columns"
        )
    return chosen


class Packets:
    """Numbers and times the blocks of one waveform."""

    def __init__(self, path: Path, options: ReadOptions, rate_hz: float, scale: float) -> None:
        self._thruster = options.thruster
        self._speed_rpm = None
        # The samples can be read without it, and a manifest may say 0 or "unknown".
        with suppress(FileError):
            self._speed_rpm = manifest.number_for(path, "speed_rpm")
        self._rate_hz = float(rate_hz)
        self._scale = scale
        self._seq = 0
        self._samples = 0

    @property
    def now(self) -> float:
        return self._samples / self._rate_hz

    def of(self, block: NDArray[Any]) -> Iterator[VibPacket | Skipped]:
        """The packets of a [time, axis] block. A sample that is no number is lost, and leaves a gap."""
        good = np.isfinite(block).all(axis=1)
        for run in np.split(block, np.flatnonzero(good[1:] != good[:-1]) + 1) if len(block) else ():
            if np.isfinite(run[0]).all():
                yield VibPacket(
                    thruster=self._thruster,
                    seq=self._seq,
                    t=self.now,
                    at=self.now,
                    rate_hz=self._rate_hz,
                    data=run.astype(run.dtype.newbyteorder("<"), copy=False).tobytes(),
                    axes=run.shape[1],
                    dtype="<i2" if run.dtype == np.int16 else "<f4",
                    scale=self._scale,
                    speed_rpm=self._speed_rpm,
                )
            else:
                cause = f"sample {self._samples + 1} is not a number"
                yield Skipped(self.now, self._thruster, "malformed", cause, len(run))
            self._seq += 1
            self._samples += len(run)
