"""Runs the vehicle's model on live readings, a block of steps at a time."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import Struct, field

from auvdiag.estimation.store import Store, stored
from auvdiag.vehicle import hull
from auvdiag.vehicle.grid import GAP, PLANES, VALUE, Grid
from auvdiag.vehicle.hull import AFLOAT, AXES, COLUMN, COMMANDS, SENSOR_OF
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.parts import Parts
from auvdiag.vehicle.parts.part import BLOCK_STEPS, Block, Setting
from auvdiag.vehicle.prediction import Predictor
from auvdiag.vehicle.steps import HISTORY, STEP_ROWS
from auvdiag.vehicle.tracker import Tracker, TrackerState

BLOCK_ROWS = BLOCK_STEPS * STEP_ROWS
# A gap in the commands within so many rows spoils the prediction; one further back hardly counts in it.
RECENT_ROWS = HISTORY // 2 + BLOCK_ROWS
# In waves, or on a tilted vehicle, a vertical thruster may suck air down to this depth.
IN_AIR_M = 0.5
# No healthy log teaches how a vehicle moves beyond this tilt.
TUMBLING_DEG = 60.0
# Nothing holds a vehicle that turns this fast.
FREE_DEG_S = 45.0


class EstimatorState(Struct):
    grid: Grid | None = None
    store: Store = {}
    tracker: TrackerState = field(default_factory=TrackerState)
    parts: Parts = field(default_factory=Parts)
    judging: bool = False


class Estimator:
    def __init__(self, vehicle: Vehicle, state: EstimatorState, names: dict[str | None, str]) -> None:
        """`names` are those that a user has given to effectors, by channel."""
        self._vehicle, self._state, self._parts = vehicle, state, tuple(state.parts)
        self._tracker = Tracker(vehicle, state.tracker, BLOCK_STEPS)
        self._predictor = Predictor(vehicle, BLOCK_STEPS, state.store)
        self.setting = Setting(vehicle, vehicle.part_names(names), self._tracker)
        self._channels, self._axes = (*COLUMN, *vehicle.commands), vehicle.axes
        self._is_vertical, self._is_motion = np.array(vehicle.is_vertical), ~vehicle.among(("current",))
        self._planes = stored(
            state.store, "planes", (PLANES, HISTORY + BLOCK_ROWS, len(self._channels)), np.nan
        )

    def restart(self) -> None:
        """What comes next does not follow on. What is known of the parts is kept."""
        self._state.grid, self._state.judging = None, False
        for part in self._parts:
            part.interrupt()

    def missing(self) -> list[str]:
        """The channels for want of which the last block could not be judged."""
        lacking = np.isnan(self._planes[VALUE, -RECENT_ROWS:].sum(axis=0)).tolist()
        needed = (*(SENSOR_OF[axis] for axis in ("roll", "pitch", "yaw")), *self._vehicle.commands)
        return [name for name, lacks in zip(self._channels, lacking, strict=True) if lacks and name in needed]

    def add(self, time_s: float, readings: Mapping[str, float], under_way: float) -> Iterator[Block]:
        """Each block that these readings complete, if it can be judged. `under_way` is as in `hull`."""
        state = self._state
        if state.grid is None or state.grid.is_leap(time_s):
            state.grid, self._planes[:] = Grid.of(self._channels, time_s), np.nan
            self._predictor.outputs[:] = 0.0
        state.grid.add(time_s, readings, under_way)
        for part in self._parts if under_way == 1 else ():
            part.hear(time_s, readings)
        while state.grid.is_ready(BLOCK_ROWS):
            self._planes[:, :HISTORY] = self._planes[:, -HISTORY:]
            self._planes[:, HISTORY:] = state.grid.take(BLOCK_ROWS)
            self._predictor.advance(self._planes)
            block = self._block(state.grid.next_s)
            for part in self._parts if state.judging and (not block or block.surfaced) else ():
                part.interrupt()
            state.judging = block is not None
            if block:
                yield block

    def _block(self, time_s: float) -> Block | None:
        rows, tracker, predictor = self._planes[VALUE], self._tracker, self._predictor
        under_way = rows[HISTORY:, COLUMN["under_way"]].min()
        if math.isnan(rows[-RECENT_ROWS:, COMMANDS].sum()):
            return None
        if not under_way >= AFLOAT:
            resting_a = rows[HISTORY:, COLUMN["current"]].mean()
            if not (math.isnan(resting_a) or predictor.outputs[1, -RECENT_ROWS:, 0].any()):
                tracker.filters.rest(resting_a)
            return None
        if distrusted := [COLUMN[name] for part in self._parts for name in part.distrusted(time_s)]:
            rows = rows.copy()
            rows[:, distrusted] = np.nan
        measured, terms = hull.motion(rows)
        if surfaced := bool(under_way < 1):
            # Afloat, the hull's lift changes with its draught, and the current with the air that is sucked.
            measured |= dict.fromkeys(("heave", "sink", "current"), np.full(BLOCK_STEPS, np.nan))
        recent = rows[-RECENT_ROWS:]
        in_air = surfaced | (self._is_vertical & (recent[:, COLUMN["depth"]].min() < IN_AIR_M))
        is_tumbling = bool(np.abs(recent[:, [COLUMN["roll"], COLUMN["pitch"]]]).max() > TUMBLING_DEG)
        is_felt = "heave" in self._axes and not math.isnan(measured["heave"].sum())
        sensed = np.array(
            [measured[axis] * (np.nan if axis == "sink" and is_felt else 1) for axis in self._axes]
        )
        if np.isnan(sensed[self._is_motion]).all():
            return None

        efforts = predictor.efforts()
        terms |= predictor.flow(terms, tracker.likeliest_force(predictor.outputs[0]))
        passive = predictor.passive(terms)
        if surfaced and not self._state.judging:
            tracker.launch()
        if not self._state.judging:
            tracker.resume(efforts)
        if max(np.abs(terms[rate]).max() for rate in "pqr") > math.radians(FREE_DEG_S):
            tracker.release()
        gaps_s2 = hull.gaps_squared(self._planes[GAP]).T[[AXES.index(axis) for axis in self._axes]]
        belief = tracker.update(sensed, passive, efforts, gaps_s2, in_air, is_tumbling)
        current = amps = None
        if "current" in self._axes and not math.isnan(drawn := float(measured["current"].mean())):
            axis = self._axes.index("current")
            amps = efforts[axis, :, 0].mean(axis=0) * self._vehicle.responses[axis].effects
            amps *= 1 + tracker.state_of("gain")[axis]
            rest = passive[axis].mean() + tracker.state_of("level")[axis] + tracker.state_of("fading")[axis]
            current = drawn, float(amps.sum() + rest)
        commanded = predictor.outputs[0, :, 0]
        return Block(
            time_s,
            surfaced,
            rows,
            measured,
            terms,
            commanded,
            commanded * belief.shares[0],
            belief,
            current,
            amps,
        )
