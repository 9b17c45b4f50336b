"""Runs the parts model on live readings, a block of steps at a time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from auvdiag.models.parts import physics
from auvdiag.models.parts.battery import Battery
from auvdiag.models.parts.buoyancy import MAX_TILT, Balance, lift
from auvdiag.models.parts.depth_step import DepthStep
from auvdiag.models.parts.grid import GAP, PLANES, VALUE, Array, Grid
from auvdiag.models.parts.jumps import Belief
from auvdiag.models.parts.parameters import Parts
from auvdiag.models.parts.physics import AXES, ECHO, HISTORY, SENSED, STEP_ROWS, STEP_S
from auvdiag.models.parts.prediction import Prediction, Predictor
from auvdiag.models.parts.tracker import Tracker, TrackerState

# A call into numpy costs the same for one step as for a few.
BLOCK_STEPS = 3
BLOCK_S = BLOCK_STEPS * STEP_S
WARM_UP_S = 5.0
# An autopilot's depth takes this long to settle after its sensor steps.
SETTLING_S = 10.0
# A change may fall anywhere between two readings. Each squared second of gap beyond the usual adds these
# multiples of the step's squared change, and of its noise.
GAP_DOUBT, GAP_NOISE = 1.0, 5.0
HEAVE, SINK, CURRENT = (AXES.index(axis) for axis in ("heave", "sink", "current"))


class EstimatorState(Struct):
    grid: Grid | None = None
    # The latest rows, then the thrusters' effects in the latest steps, as float64.
    history: bytearray = bytearray()
    tracker: TrackerState = field(default_factory=TrackerState)
    balance: Balance = field(default_factory=Balance)
    battery: Battery = field(default_factory=Battery)
    depth: DepthStep = field(default_factory=DepthStep)
    judging: bool = False


class Block(NamedTuple):
    belief: Belief
    # Each thruster's greatest thrust as commanded, as a share of full.
    load: Array
    # The battery's current as measured, and as expected of sound thrusters; and each one's part in that.
    current: tuple[float, float] | None
    amps: Array | None


class Estimator:
    def __init__(self, parts: Parts, state: EstimatorState) -> None:
        self.parts, self.state = parts, state
        self.tracker = Tracker(parts, state.tracker)
        self.channels = SENSED + parts.thrusters
        responses = parts.responses
        self._axes = np.array([AXES.index(each.axis) for each in responses])
        self._is_current = self._axes == CURRENT
        self._usual_gaps = np.array([[each.gaps_s2] for each in responses])
        self._usual_noise = np.array([[each.noise.white + each.noise.disturbance] for each in responses])
        self._predictor = Predictor(parts, BLOCK_STEPS)
        if buoyancy := parts.buoyancy:
            self._vertical = physics.response_matrix(physics.kernel(buoyancy.timing), BLOCK_STEPS)
        rows = PLANES * (HISTORY + BLOCK_STEPS * STEP_ROWS) * len(self.channels)
        size = rows + (ECHO + 1 + BLOCK_STEPS) * len(responses) * len(parts.thrusters)
        if len(state.history) != 8 * size:
            state.history = bytearray(np.full(size, np.nan).tobytes())
        numbers = np.frombuffer(state.history)
        self._planes = numbers[:rows].reshape(PLANES, -1, len(self.channels))
        self._rows = self._planes[VALUE]
        self._recent = numbers[rows:].reshape(len(responses), -1, len(parts.thrusters))

    def restart(self) -> None:
        """What comes next does not follow on. What is known of the parts is kept."""
        self.state.grid, self.state.judging, self.state.depth.read_s = None, False, None

    def missing(self) -> list[str]:
        """The channels for want of which the last block could not be judged."""
        lacking = np.isnan(self._rows[HISTORY // 2 :].sum(axis=0)).tolist()
        needed = (*SENSED[:3], *self.parts.thrusters)
        return [name for name, lacks in zip(self.channels, lacking, strict=True) if lacks and name in needed]

    def add(self, time_s: float, readings: Mapping[str, float], under_way: bool) -> list[Block | None]:
        """Each block that these readings complete, or None for one that cannot be judged."""
        state = self.state
        if state.grid is None or state.grid.is_leap(time_s):
            state.grid, self._planes[:] = Grid.of(self.channels, time_s), np.nan
        state.grid.add(time_s, readings, under_way)
        if under_way:
            state.depth.add(time_s, readings)
        blocks = []
        while state.grid.is_ready(BLOCK_STEPS * STEP_ROWS):
            self._planes[:, :HISTORY] = self._planes[:, -HISTORY:]
            self._planes[:, HISTORY:] = state.grid.take(BLOCK_STEPS * STEP_ROWS)
            blocks.append(self._block(state.grid.next_s))
            state.judging = blocks[-1] is not None
        return blocks

    def _block(self, time_s: float) -> Block | None:
        state, rows = self.state, self._rows
        means = physics.step_means(rows[HISTORY:])
        for amps, volts in means[:, physics.CURRENT : physics.VOLTAGE + 1].tolist():
            state.battery.add(volts, amps)
        if not (means[:, physics.UNDER_WAY] == 1).all():
            return None
        # A gap just behind spoils the prediction; one further back hardly counts in it.
        if math.isnan(rows[HISTORY // 2 :, len(SENSED) :].sum()):
            return None
        sensed, terms = physics.motion(rows)
        state.depth.feel(float(np.abs(sensed[:, HEAVE]).max()))
        is_felt = HEAVE in self._axes and not math.isnan(sensed[:, HEAVE].sum())
        is_settling = state.depth.stepped_s is not None and time_s < state.depth.stepped_s + SETTLING_S
        acceleration = sensed[:, HEAVE if is_felt else SINK].copy()
        if is_felt or is_settling:
            sensed[:, SINK] = np.nan
        measured = sensed.T[self._axes]
        if np.isnan(measured[~self._is_current]).all():
            return None

        predicted = self._predictor.predict(self._planes, terms, self.tracker.shares())
        belief = self._track(measured, predicted)
        if not is_settling:
            self._balance(predicted.thrust, belief, terms, acceleration)
        load = np.abs(predicted.thrust[HISTORY:]).max(axis=0)
        # The current is the last response, where there is one.
        drawn = float(measured[-1].sum()) / BLOCK_STEPS
        if not self._is_current[-1] or math.isnan(drawn):
            return Block(belief, load, None, None)
        healthy = float(predicted.expected[-1].sum()) / BLOCK_STEPS + self.tracker.level(-1)
        return Block(belief, load, (drawn, healthy), predicted.effects[-1].sum(axis=0) / BLOCK_STEPS)

    def _track(self, measured: Array, predicted: Prediction) -> Belief:
        if not self.state.judging:
            self.tracker.resume()
            self._recent[:] = predicted.effects[:, :1]
        self._recent[:, :-BLOCK_STEPS] = self._recent[:, BLOCK_STEPS:]
        self._recent[:, -BLOCK_STEPS:] = predicted.effects
        activity = physics.activity(self._recent)
        gaps_s2 = physics.gaps_squared(self._planes[GAP, HISTORY:]).T[self._axes]
        unknown = GAP_DOUBT * np.maximum(activity[..., 0], activity[..., 1]) + GAP_NOISE * self._usual_noise
        doubt = np.maximum(gaps_s2 - self._usual_gaps, 0) * unknown
        return self.tracker.update(
            measured - predicted.expected, predicted.efforts, predicted.reshaped, activity, doubt
        )

    def _balance(self, thrust: Array, belief: Belief, terms: Array, acceleration: Array) -> None:
        buoyancy, latest = self.parts.buoyancy, self._rows[-1].tolist()
        depth_m, tilt = latest[physics.DEPTH], max(abs(latest[physics.ROLL]), abs(latest[physics.PITCH]))
        if not buoyancy or tilt > MAX_TILT or math.isnan(acceleration.sum() + depth_m):
            return
        force = lift(buoyancy, self._vertical @ thrust, belief, terms, acceleration)
        self.state.balance.add(force, depth_m, buoyancy.limit)
