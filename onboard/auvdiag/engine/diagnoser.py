"""Decides whether one model's window can be judged, and has it judged."""

import numpy as np
from msgspec import Struct, field, structs

from auvdiag.channels import ANGLES, describe
from auvdiag.engine.context import Context
from auvdiag.engine.jolts import without_jolts
from auvdiag.engine.monitor import Monitor
from auvdiag.engine.sensors import SensorState
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.screen import Screen, Track
from auvdiag.engine.streams.navigation.timeline import Timeline
from auvdiag.engine.streams.navigation.window import Window
from auvdiag.models.card import Card, Fill

MAX_FILLED = 0.85
MIN_READINGS = 3
# Motors may rest this long before the window starts again. A launch keeps a few steps from before it.
PAUSE_S = 0.5
LEAD_IN_STEPS = 3
# A channel whose period is under this many steps is due at every step.
EVERY_STEP = 1.1
# A window is evidence once it holds this share of the readings that the shortest whole one would.
EVIDENT_SHARE = 0.75
# A sender may repeat its IMU's latest readings for this long.
HOLD_S = 0.12
# Only a window that looks less healthy than this is searched for a jolt.
HEALTHY = 0.9
RACING = "the sender's clock leaps by seconds with every packet"

# The channels slower than the grid with their steps between readings, what is amiss, and the least steps.
Pace = tuple[list[tuple[int, float]], str | None, float]


class NavigationState(Struct):
    timeline: Timeline = field(default_factory=Timeline)
    screen: Screen = field(default_factory=Screen)
    context: Context = field(default_factory=Context)
    sensors: SensorState = field(default_factory=SensorState)
    # For each monitor, when the vehicle left the context that its model was trained in.
    paused_s: dict[str, float] = {}
    # As a sender stated it.
    pwm_stopped: float | None = None
    # The sender whose clock cannot be in seconds.
    racing: str | None = None


class Diagnoser:
    def __init__(self, monitor: Monitor, method: Fill | None, state: NavigationState) -> None:
        self.monitor, self._state = monitor, state
        card = monitor.model.card
        self._card = structs.replace(card, fill=method or card.fill)
        self._channels = frozenset(card.channels)
        self._inertial = [name for name in card.channels if describe(name).sensor == "imu"]
        # A baseline's limits were learnt with its logs' own jolts in them.
        shaken = [name in self._inertial and name not in ANGLES for name in card.channels]
        self._shaken = np.flatnonzero(shaken if card.role == "classifier" else [])
        self._normal = card.normal
        # Rates change only when they are estimated again, so what follows from them is kept until then.
        self._paced: tuple[float, int] | None = None
        self._pace: Pace = ([], None, 1.0)
        self.window = Window(card, monitor.state.window)

    def restart(self) -> None:
        self.window.keep(0)
        self.monitor.forget()

    def step(self, time_s: float, diagnose: bool) -> None:
        if reason := self._unfit(time_s):
            self.monitor.forget()
            self.monitor.abstain("unknown", reason)
        elif diagnose:
            self._diagnose()

    def _diagnose(self) -> None:
        monitor, card, state = self.monitor, self._card, self._state
        raw = self.window.raw()
        view = fill(raw, card)
        length = view.values.shape[1]
        filled, scarce, spacing = (
            (0.0, None, 1.0) if view.counts is None else self._coverage(view.counts, length)
        )
        if length < card.min_steps:
            monitor.abstain("starting", f"{length} of {card.min_steps} steps", filled)
        elif scarce:
            monitor.abstain("unknown", scarce, filled)
        elif filled > MAX_FILLED:
            monitor.abstain("unknown", f"more than {MAX_FILLED:.0%} of the window is filled in", filled)
        else:
            prediction = monitor.model.predict(view)
            healthy = not prediction.out_of_distribution and prediction.probabilities[self._normal] > HEALTHY
            if not healthy and (calmed := without_jolts(raw, view.values, self._shaken)) is not None:
                prediction = monitor.model.predict(fill(calmed, card))
            thin = (1 - filled) * length < EVIDENT_SHARE * card.min_steps
            seconds = 0.0 if thin or self._in_doubt() else spacing / card.rate_hz
            if prediction.out_of_distribution:
                monitor.puzzle(
                    prediction.out_of_distribution, filled, seconds * (state.context.submerged is not False)
                )
            else:
                monitor.judge(prediction, filled, seconds)

    def _in_doubt(self) -> bool:
        """Whether a sensor may be dying, or the motors stopping. Such steps are no evidence of a fault."""
        state = self._state
        if self.monitor.source in state.paused_s or not self._channels.isdisjoint(state.sensors.doubted):
            return True
        # A live IMU never repeats itself on every channel at once.
        for name in self._inertial:
            track = state.screen.tracks[name]
            if track.read_s - track.changed_s < HOLD_S:
                return False
        return len(self._inertial) >= 3

    def _unfit(self, time_s: float) -> str | None:
        """Why the present must not be judged, now or as part of a later window."""
        state, source = self._state, self.monitor.source
        if state.racing is not None:
            return RACING
        if reason := state.context.outside(self._card.context):
            if time_s - state.paused_s.setdefault(source, time_s) >= PAUSE_S:
                self.window.keep(LEAD_IN_STEPS)
                return reason
        elif state.paused_s:
            state.paused_s.pop(source, None)
        for name, problem in state.sensors.blind.items():
            if name in self._channels:
                self.window.keep(1)
                return problem
        return None

    def _coverage(self, counts: list[int], length: int) -> tuple[float, str | None, float]:
        """The share filled in, what is too scarce to judge, and the steps between readings.

        A channel that is slower than the grid has lost only the readings that were due at its rate.
        """
        screen = self._state.screen
        if self._paced != (screen.rated_s, len(screen.tracks)):
            self._paced = (screen.rated_s, len(screen.tracks))
            self._pace = _pace(self._card, screen.tracks)
        slow, scarce, spacing = self._pace
        covered: float = sum(counts)
        for row, steps in slow:
            covered += min(length, (counts[row] + 1) * steps) - counts[row]
        if not scarce and (fewest := min(counts)) < MIN_READINGS:
            scarce = f"too few readings of {self._card.channels[counts.index(fewest)]}"
        return 1 - covered / (length * len(counts)), scarce, spacing


def _pace(card: Card, tracks: dict[str, Track]) -> Pace:
    for name in card.channels:
        if name not in tracks:
            return [], f"the model needs {name}, which is absent", 1.0
    spacings = [(tracks[name].period_s or 0.0) * card.rate_hz for name in card.channels]
    spacings = [steps if steps >= EVERY_STEP else 1.0 for steps in spacings]
    rate_hz, problem = card.rate_hz / sorted(spacings)[len(spacings) // 2], None
    for name, limit in card.max_slowdowns.items():
        if spacings[card.channels.index(name)] > limit * min(spacings):
            problem = f"{name} arrives too slowly for the model, beside its other channels"
    if rate_hz < 0.95 * card.min_rate_hz:
        problem = f"data at {rate_hz:.2g} Hz is slower than the model's least, {card.min_rate_hz:g} Hz"
    return [(row, steps) for row, steps in enumerate(spacings) if steps > 1], problem, min(spacings)
