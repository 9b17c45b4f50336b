"""Decides whether one model's window can be judged, and has it judged."""

from msgspec import structs

from auvdiag.channels import describe
from auvdiag.engine.monitors.model import ModelMonitor
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.screen import Screen
from auvdiag.engine.streams.navigation.window import Window, WindowState
from auvdiag.engine.tracks import Track
from auvdiag.models.card import Card

MAX_FILLED = 0.85
MIN_READINGS = 3
# Motors may rest this long before the window starts again. A launch keeps a few steps from before it.
PAUSE_S = 0.5
LEAD_IN_STEPS = 3
# A channel whose period is under this many steps is due at every step.
EVERY_STEP = 1.1
# A rate is estimated to within this share.
RATE_TOLERANCE = 0.05
# A young window is evidence once it holds this share of the readings that the shortest whole one would.
EVIDENT_SHARE = 0.75
# A sender may repeat its IMU's latest readings for this long. A live IMU never does so on three channels.
HOLD_S = 0.12
IMU_CHANNELS = 3

# The channels slower than the grid with their steps between readings, what is amiss, and the least steps.
Pace = tuple[list[tuple[int, float]], str | None, float]


class Windowing:
    def __init__(self, monitor: ModelMonitor, state: WindowState, screen: Screen) -> None:
        self.monitor, self._screen, self._context = monitor, screen, monitor.around.context
        navigation, card = monitor.around.settings.navigation, monitor.card
        self._card = structs.replace(card, fill=(navigation and navigation.fill) or card.fill)
        self._channels = frozenset(card.channels)
        self._inertial = [name for name in card.channels if describe(name).sensor == "imu"]
        # A full window that is fit for a verdict is always evidence.
        self._evident = min(EVIDENT_SHARE * card.min_steps, (1 - MAX_FILLED) * card.window) - 1e-6
        # Rates change only when they are estimated again, so what follows from them is kept until then.
        self._paced: tuple[float, int] | None = None
        self._pace: Pace = ([], None, 1.0)
        self.window = Window(card, state)
        # Why the latest step must not be judged.
        self.unfit: str | None = None

    def restart(self) -> None:
        self.window.keep(0)
        self.monitor.forget()

    def discard(self, channels: list[str]) -> None:
        """These channels have proved wrong, and so is what the window holds of them."""
        if not self._channels.isdisjoint(channels):
            self.window.keep(1)
            self.monitor.forget()

    def step(self, time_s: float, leaping: str | None, diagnose: bool) -> None:
        self.unfit = leaping or self._unfit(time_s)
        state = self.window.state
        state.fresh += 1
        if 0 < state.head - state.diagnosed < self._card.hop:
            return
        fresh, state.fresh, state.diagnosed = state.fresh, 0, state.head
        if self.unfit:
            self.monitor.abstain("unknown", self.unfit)
        elif diagnose:
            self.diagnose(fresh)

    def diagnose(self, fresh: int) -> None:
        """`fresh` is how many steps have brought readings since the last diagnosis."""
        monitor, card = self.monitor, self._card
        view = fill(self.window.raw(), card)
        length = view.values.shape[1]
        filled, scarce, spacing = (
            (0.0, None, 1.0) if view.counts is None else self._coverage(view.counts, length)
        )
        if length < card.min_steps:
            monitor.abstain("starting", f"the window holds {length} of {card.min_steps} steps", filled)
        elif scarce:
            monitor.abstain("unknown", scarce, filled)
        elif filled > MAX_FILLED:
            monitor.abstain("unknown", f"more than {MAX_FILLED:.0%} of the window is filled in", filled)
        else:
            thin = (1 - filled) * length < self._evident
            seconds = 0.0 if thin or self._in_doubt() else fresh * spacing / card.rate_hz
            mode = self._context.mode
            monitor.judge(view._replace(mode=mode) if mode else view, filled, seconds)

    def _in_doubt(self) -> bool:
        """Whether a sensor may be dying, or the motors stopping. Such steps are no evidence of a fault."""
        if self.window.state.paused_s is not None or not self._channels.isdisjoint(self._context.doubted):
            return True
        for name in self._inertial:
            track = self._screen.tracks[name]
            if track.read_s - track.changed_s < HOLD_S:
                return False
        return len(self._inertial) >= IMU_CHANNELS

    def _unfit(self, time_s: float) -> str | None:
        state = self.window.state
        if reason := self._context.outside(self._card):
            state.paused_s = time_s if state.paused_s is None else state.paused_s
            if time_s - state.paused_s >= PAUSE_S:
                self.window.keep(LEAD_IN_STEPS)
                self.monitor.forget()
                return reason
        else:
            state.paused_s = None
        for name, problem in self._context.failed.items():
            if name in self._channels:
                return problem
        return None

    def _coverage(self, counts: list[int], length: int) -> tuple[float, str | None, float]:
        """The share filled in, what is too scarce to judge, and the steps between readings.

        A channel that is slower than the grid has lost only the readings that were due at its rate.
        """
        screen = self._screen
        if self._paced != (screen.rated_s, len(screen.tracks)):
            self._paced = (screen.rated_s, len(screen.tracks))
            self._pace = _pace(self._card, screen.tracks)
        slow, scarce, spacing = self._pace
        covered: float = sum(counts)
        for row, steps in slow:
            covered += min(length, (counts[row] + 1) * steps) - counts[row]
        if not scarce and (fewest := min(counts)) < MIN_READINGS:
            scarce = f"there are too few readings of {self._card.channels[counts.index(fewest)]}"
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
    if rate_hz < (1 - RATE_TOLERANCE) * card.min_rate_hz:
        problem = f"data at {rate_hz:.2g} Hz is slower than the model's least, {card.min_rate_hz:g} Hz"
    return [(row, steps) for row, steps in enumerate(spacings) if steps > 1], problem, min(spacings)
