"""Decides whether one model's window can be judged, and has it judged."""

from collections.abc import Iterable

from msgspec import structs

from auvdiag.channels import describe
from auvdiag.engine.monitors.model import ModelMonitor
from auvdiag.engine.reasons import Reason
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.lacking import dropped_out, is_enough
from auvdiag.engine.streams.navigation.screen import Screen
from auvdiag.engine.streams.navigation.window import Window, WindowState
from auvdiag.engine.tracks import Track
from auvdiag.models.card import Card
from auvdiag.models.features import View
from auvdiag.models.steps import has_stepped

MAX_FILLED = 0.85
MOSTLY_FILLED = Reason("lossy", f"more than {MAX_FILLED:.0%} of the window is filled in")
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

# The steps between the readings of each channel that is used, by row; what is amiss; and the least steps.
Pace = tuple[dict[int, float], Reason | None, float]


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
        self._paced: tuple[float, int, tuple[str, ...]] | None = None
        self._pace: Pace = ({}, None, 1.0)
        self.window = Window(card, state)
        # Why the latest step must not be judged.
        self.unfit: Reason | None = None

    def restart(self) -> None:
        self.window.keep(0)
        self.monitor.forget()

    def discard(self, channels: list[str]) -> None:
        """These channels have proved wrong, and so is what the window holds of them."""
        if self._channels.intersection(channels).issubset(self.window.state.ignored):
            return
        self.monitor.forget()
        if self._card.marginalises:
            self._ignore_failed()
        else:
            self.window.keep(1)

    def stops_without(self, channels: Iterable[str]) -> bool:
        """Whether the model cannot judge for want of these channels, beside any that have failed."""
        if self._channels.isdisjoint(channels := set(channels)):
            return False
        return not self._card.marginalises or not is_enough(self._card, channels.union(self._context.failed))

    def step(self, time_s: float, leaping: Reason | None, diagnose: bool) -> None:
        if self._card.marginalises and (self._context.failed or self.window.state.ignored):
            self._ignore_failed()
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
        if card.marginalises:
            view = with_lacking(view, card, [*self._context.doubted, *_too_slow(card, self._screen.tracks)])
        filled, scarce, spacing = self._coverage(view)
        if length < card.min_steps:
            young = Reason("warming_up", f"the window holds {length} of {card.min_steps} steps")
            monitor.abstain("starting", young, filled)
        elif scarce:
            monitor.abstain("unknown", scarce, filled)
        elif filled > MAX_FILLED:
            monitor.abstain("unknown", MOSTLY_FILLED, filled)
        else:
            thin = (1 - filled) * length < self._evident
            seconds = 0.0 if thin or self._in_doubt(view) else fresh * spacing / card.rate_hz
            mode = self._context.mode
            monitor.judge(view._replace(mode=mode) if mode else view, filled, seconds)

    def _ignore_failed(self) -> None:
        self.window.ignore([name for name in self._card.channels if name in self._context.failed])

    def _in_doubt(self, view: View) -> bool:
        """Whether a sensor may be dying, or the motors stopping. Such steps are no evidence of a fault."""
        doubted = self._channels.intersection(self._context.doubted)
        if self.window.state.paused_s is not None or not doubted.issubset(view.lacking):
            return True
        inertial = [name for name in self._inertial if name not in view.lacking]
        for name in inertial:
            track = self._screen.tracks[name]
            if track.read_s - track.changed_s < HOLD_S:
                return False
        return len(inertial) >= IMU_CHANNELS

    def _unfit(self, time_s: float) -> Reason | None:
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
            if self.stops_without([name]):
                return Reason("missing_channel", problem, name)
        return None

    def _coverage(self, view: View) -> tuple[float, Reason | None, float]:
        """The share filled in, what is too scarce to judge, and the steps between readings.

        A channel that is slower than the grid has lost only the readings that were due at its rate.
        """
        screen, card, counts, length = self._screen, self._card, view.counts, view.values.shape[1]
        too_little = bool(view.lacking) and not is_enough(card, view.lacking)
        if counts is None and not too_little:
            return 0.0, None, 1.0
        counts = counts or [length] * len(card.channels)
        spared = () if too_little else view.lacking
        if self._paced != (screen.rated_s, len(screen.tracks), spared):
            self._paced = (screen.rated_s, len(screen.tracks), spared)
            self._pace = _pace(card, screen.tracks, spared)
        spacings, scarce, spacing = self._pace
        covered = sum(
            min(length, (counts[row] + 1) * steps) if steps > 1 else counts[row]
            for row, steps in spacings.items()
        )
        fewest = min(spacings, key=counts.__getitem__)
        if not scarce and (too_little or counts[fewest] < MIN_READINGS):
            names = ", ".join(view.lacking) if too_little else card.channels[fewest]
            scarce = Reason("missing_channel", f"there are too few readings of {names}", names)
        return 1 - covered / (length * len(spacings)), scarce, spacing


def with_lacking(view: View, card: Card, unusable: Iterable[str] = ()) -> View:
    """The view as a baseline is shown it. A heading that has stepped can be held against no gyro."""
    lacking = dropped_out(view, card, MIN_READINGS).union(unusable)
    if has_stepped("yaw", view._replace(lacking=tuple(lacking)), card):
        lacking.add("yaw")
    return view._replace(lacking=tuple(name for name in card.channels if name in lacking))


def _too_slow(card: Card, tracks: dict[str, Track]) -> list[str]:
    """The channels under the model's least rate, if they are so many that it could not judge with them."""
    least_hz = (1 - RATE_TOLERANCE) * card.min_rate_hz
    periods_s = {name: tracks[name].period_s or 0.0 for name in card.channels if name in tracks}
    slow = [name for name, period_s in periods_s.items() if period_s * least_hz > 1]
    return slow if 2 * len(slow) >= len(periods_s) else []


def _pace(card: Card, tracks: dict[str, Track], spared: tuple[str, ...]) -> Pace:
    used = {row: name for row, name in enumerate(card.channels) if name not in spared}
    for name in used.values():
        if name not in tracks:
            absent = Reason("missing_channel", f"the model needs {name}, which is absent", name)
            return dict.fromkeys(used, 1.0), absent, 1.0
    spacings = {row: (tracks[name].period_s or 0.0) * card.rate_hz for row, name in used.items()}
    spacings = {row: steps if steps >= EVERY_STEP else 1.0 for row, steps in spacings.items()}
    ordered = sorted(spacings.values())
    rate_hz, problem = card.rate_hz / ordered[len(ordered) // 2], None
    for name, limit in card.max_slowdowns.items():
        if spacings.get(card.channels.index(name), 0.0) > limit * ordered[0]:
            said = f"{name} arrives too slowly for the model, beside its other channels"
            problem = Reason("bad_rate", said, name)
    if rate_hz < (1 - RATE_TOLERANCE) * card.min_rate_hz:
        said = f"data at {rate_hz:.2g} Hz is slower than the model's least, {card.min_rate_hz:g} Hz"
        problem = Reason("bad_rate", said)
    return spacings, problem, ordered[0]
