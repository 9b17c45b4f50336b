"""Measures one dive for a season: how much each part was used, and what state it was in."""

import math
from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import CHANNELS, PWMS, SURFACE_M, ZERO_CELSIUS_K, is_running
from auvdiag.events import Event, NavSample
from auvdiag.messages import Message, PartsDiagnosis
from auvdiag.report.estimates import Estimates
from auvdiag.report.series import Doubles
from auvdiag.report.watched import Watched

MEASURED = (
    "depth",
    "roll",
    "pitch",
    "voltage",
    "current",
    "hull_pressure",
    "hull_temperature",
    "armed",
    *PWMS,
)
# Thrust and current change no faster than this follows, and ten hours of it take 14 MB.
STEP_S = 0.24
# A reading stands for this long at most, which covers a glider's row every few seconds.
MAX_HOLD_S = 30.0
# Slower than this up or down, over `CLIMB_S`, a vehicle holds its depth.
LEVEL_M_S = 0.03
CLIMB_S = 5.0
# A vehicle that holds its depth for less of a dive than this, such as a glider, has no hover.
HOVER_SHARE = 0.25
# Less than this under water is a dip, whose trim and hull pressure say nothing.
LEAST_S = 30.0
# The hull's air warms by between these shares of what its thermometer, on a circuit board, does.
AIR_WARMING = (0.5, 1.0)

Figure = tuple[str, float]


class WearMeter:
    def __init__(self) -> None:
        self._latest: dict[str, float] = dict.fromkeys(MEASURED, math.nan)
        self._seconds, self._rows, self._due_s = array("d"), array("f"), -math.inf
        self._pwm_stopped: float | None = None
        self._estimates = Estimates()

    def add(self, seconds: float, event: Event, messages: list[Message]) -> None:
        if type(event) is NavSample:
            latest = self._latest
            for name, value in event.values.items():
                if (
                    name in latest
                    and value is not None
                    and CHANNELS[name].low <= value <= CHANNELS[name].high
                ):
                    latest[name] = value
            if seconds >= self._due_s:
                self._due_s, self._pwm_stopped = seconds + STEP_S, event.pwm_stopped or self._pwm_stopped
                self._seconds.append(seconds)
                self._rows.extend(latest.values())
        for _, body in messages:
            if type(body) is PartsDiagnosis and self._seconds:
                for name, part in body.parts.items():
                    if part.state in ("ok", "fault"):
                        self._estimates.add(seconds - self._seconds[0], name, part)

    def figures(self, watched: Watched) -> dict[str, float]:
        """Only what the dive's channels and models give."""
        if len(self._seconds) < 2:
            return {}
        t = np.array(self._seconds)
        held_s = np.diff(t, append=t[-1]).clip(max=MAX_HOLD_S)
        read = dict(zip(MEASURED, np.array(self._rows, float).reshape(len(t), -1).T, strict=True))
        wet = read["depth"] > SURFACE_M
        stopped = self._pwm_stopped or watched.pwm_stopped
        figures = [*_use(read, held_s, wet), *_thruster_hours(read, held_s, watched, stopped)]
        figures += self._estimates.means.items()
        if held_s[wet].sum() >= LEAST_S:
            figures += [*_trim(t, read, wet), *_hull(t, read, wet)]
        return {name: float(f"{value:.4g}") for name, value in figures if math.isfinite(value)}


def _thruster_hours(
    read: dict[str, Doubles], held_s: Doubles, watched: Watched, stopped: float | None
) -> Iterator[Figure]:
    for part, name in watched.thrusters.items():
        if stopped is not None and (read[name] > 0).any():
            yield f"{part}_hours", held_s[is_running(read[name], stopped) & (read["armed"] != 0)].sum() / 3600


def _use(read: dict[str, Doubles], held_s: Doubles, wet: NDArray[np.bool_]) -> Iterator[Figure]:
    if np.isfinite(read["depth"]).any():
        yield "hours_submerged", held_s[wet].sum() / 3600
    for name, rate in (("energy_wh", read["voltage"] * read["current"]), ("charge_ah", read["current"])):
        # An unwired input reads zero or less.
        if (total := np.nansum(rate * held_s) / 3600) > 0:
            yield name, total


def _trim(t: Doubles, read: dict[str, Doubles], wet: NDArray[np.bool_]) -> Iterator[Figure]:
    """The attitude while holding depth; for a vehicle that never does, midway between diving and climbing."""
    climb = (np.interp(t - CLIMB_S, t, read["depth"]) - read["depth"]) / CLIMB_S
    level = wet & (np.abs(climb) < LEVEL_M_S)
    hovers = level.sum() >= HOVER_SHARE * wet.sum()
    phases = [level] if hovers else [wet & (climb >= LEVEL_M_S), wet & (climb <= -LEVEL_M_S)]
    for name in ("roll", "pitch"):
        angles = [read[name][phase & np.isfinite(read[name])] for phase in phases]
        if all(map(len, angles)):
            yield f"{name}_trim_deg", float(np.mean([np.median(each) for each in angles]))


def _hull(t: Doubles, read: dict[str, Doubles], wet: NDArray[np.bool_]) -> Iterator[Figure]:
    """How fast the hull loses its vacuum: the rise in pressure that warming does not explain."""
    pressure, kelvin = read["hull_pressure"], read["hull_temperature"] + ZERO_CELSIUS_K
    known = wet & np.isfinite(pressure * kelvin)
    if known.any() and np.ptp(t[known]) >= LEAST_S:
        t, pressure, kelvin = t[known], pressure[known], kelvin[known]
        warming = (kelvin / np.median(kelvin) - 1) * np.median(pressure)
        # Warming levels off and a leak does not, which tells them apart.
        fitted = np.linalg.lstsq(np.column_stack((warming, t - t[0], np.ones(len(t)))), pressure)[0]
        rows = np.column_stack((t, pressure - np.clip(fitted[0], *AIR_WARMING) * warming))
        # Medians, so that a spike counts for nothing.
        seconds, hpa = np.subtract(*(np.median(half, axis=0) for half in np.array_split(rows, 2)[::-1]))
        yield "hull_pressure_rise_hpa_per_h", 3600 * hpa / seconds
