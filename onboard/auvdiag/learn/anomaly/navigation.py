"""From healthy navigation logs to a baseline model."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from auvdiag.channels import ANGLES, CHANNELS, PWM_DEADBAND, PWMS, SURFACE_M, describe
from auvdiag.engine import offline
from auvdiag.engine.diagnoser import LEAD_IN_STEPS, MIN_READINGS, PAUSE_S
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats, Mask, NavSample
from auvdiag.learn.anomaly.checks import owners, plan_checks
from auvdiag.learn.anomaly.graph import LABELS, build_graph
from auvdiag.learn.anomaly.normal import Windows, learn
from auvdiag.learn.survey import survey
from auvdiag.models.card import Card
from auvdiag.models.features.response import Response
from auvdiag.models.model import Model
from auvdiag.models.save import assemble

# Each fold then holds out at least two spans' worth.
MIN_SPANS = 12
# Diagnosis starts by this step.
MAX_MIN_STEPS = 40
# Seconds of anomaly before an alarm: longer than a bump, and well within ten after the span's delay.
THRESHOLD_S = 2.0
# Longer logs are sampled more sparsely, so that learning takes seconds.
MAX_WINDOWS = 8_000
# Launches are learnt where the logs hold this many, in phases of a second, for this long.
MIN_LAUNCHES = 10
LAUNCH_S = 11.0
LAST_PHASE_S = 2.0
# Thrust commands that move less than this within a recording are a setting, not something to respond to.
STEERING_US = 10.0
# The share of a channel's usual change from one reading to the next that is too small to matter.
QUIET_SHARE = 0.05

Context = Literal["any", "armed", "thrusting"]


def learn_navigation(
    recordings: Sequence[Iterable[NavSample]], name: str = "baseline", ignore: Collection[str] = ()
) -> Model:
    """Each recording is read twice, so it cannot be an iterator."""
    found = survey(recordings, ignore)
    card = Card(
        name=name,
        kind="navigation",
        role="baseline",
        labels=LABELS,
        channels=(*found.channels, "armed"),
        units=(),
        rate_hz=found.rate_hz,
        min_rate_hz=found.rate_hz,
        window=found.span,
        min_steps=min(found.span, MAX_MIN_STEPS),
        pwm_stopped=found.pwm_stopped,
        features="response",
        false_alarm_cost=1.0,
        threshold=THRESHOLD_S,
    )
    grids = [grid for samples in recordings if (grid := offline.grid(samples, card)).size]
    context, runs = _runs(grids, card)
    seconds = sum(np.isfinite(run).any(axis=0).sum() for _, run in runs) / card.rate_hz
    needed = MIN_SPANS * found.span / card.rate_hz
    if seconds < needed:
        doing = "" if context == "any" else f" with the vehicle {context}"
        raise AuvdiagError(
            f"too little data: the recordings hold {seconds:.0f} s{doing}, in stretches of at least "
            f"{found.span / card.rate_hz:.0f} s, and a baseline needs {needed:.0f} s"
        )

    drifting = _drifting([run for _, run in runs], found.channels)
    keep = [row for row, channel in enumerate(found.channels) if channel not in drifting]
    if all(found.channels[row] in PWMS for row in keep):
        raise AuvdiagError(f"too little data: {', '.join(drifting)} only rises or falls, as a counter does")
    runs = [(recording, run[keep]) for recording, run in runs]
    channels = tuple(found.channels[row] for row in keep)
    card = replace(card, channels=channels, context=context, min_rate_hz=found.min_rate_hz(channels))
    card = _describe(card, [run for _, run in runs])

    response = Response(card)
    phases = _windows(runs, card, response)
    if phases[0].independent() < MIN_SPANS / 2:
        raise AuvdiagError("too little data: most of the recordings' readings are lost")
    steered = _steered([run for _, run in runs], card)
    checks = plan_checks(card, response.figures, steered)
    normals = [[learn(windows, check) for check in checks] for windows in phases]
    origin = {
        "recordings": len({recording for recording, _ in runs}),
        "seconds": round(float(seconds)),
        "follows_thrust": steered,
        "left_out": found.left_out | dict.fromkeys(drifting, "only rises or falls"),
    }
    return assemble(
        build_graph(normals, checks, owners(card, response.figures)), replace(card, origin=origin)
    )


def _runs(grids: list[Floats], card: Card) -> tuple[Context, list[tuple[int, Floats]]]:
    """What the vehicle was doing, and each recording's stretches of that, less the `armed` row."""
    held = [fill(grid, replace(card, means=(1.0,) * len(grid))).values for grid in grids]
    active = [values[-1] > 0.5 for values in held]
    context: Context = "armed" if any(np.isfinite(grid[-1]).any() for grid in grids) else "any"
    if card.pwm_stopped and (thrust := _thrust_rows(card)):
        running = [(np.abs(values[thrust] - card.pwm_stopped) > PWM_DEADBAND).any(axis=0) for values in held]
        running = [armed & thrusting for armed, thrusting in zip(active, running, strict=True)]
        # A vehicle that often drifts with its thrusters stopped is judged then too, if it says it is armed.
        if context == "any" or sum(map(np.sum, running)) > 0.9 * sum(map(np.sum, active)):
            context, active = "thrusting", running
    runs = []
    for recording, (grid, judged) in enumerate(zip(grids, active, strict=True)):
        judged = _bridge(judged, round(PAUSE_S * card.rate_hz))
        judged &= _bridge(np.isfinite(grid[:-1]).sum(axis=0) > 0, card.window)
        for start, end in _stretches(judged):
            if end - start >= card.window:
                runs.append((recording, grid[:-1, max(0, start - LEAD_IN_STEPS) : end]))
    return context, runs


def _stretches(mask: Mask) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def _bridge(mask: Mask, steps: int) -> Mask:
    """Closes the gaps inside a mask that are shorter than `steps`."""
    bridged = mask.copy()
    for start, end in _stretches(~mask):
        bridged[start:end] = start > 0 and end < len(mask) and end - start < steps
    return bridged


def _thrust_rows(card: Card) -> list[int]:
    return [row for row, name in enumerate(card.channels) if name in PWMS]


def _readings(runs: list[Floats], row: int) -> list[Floats]:
    return [run[row, np.isfinite(run[row])] for run in runs]


def _drifting(runs: list[Floats], channels: tuple[str, ...]) -> list[str]:
    """Users' own channels that go one way, such as a clock or the charge used, have no normal level."""
    drifting = []
    for row, name in enumerate(channels):
        if name not in CHANNELS:
            moves = np.concatenate([np.diff(each[:: 1 + len(each) // 20]) for each in _readings(runs, row)])
            drifting += [name] if abs(moves.sum()) >= 0.8 * np.abs(moves).sum() else []
    return drifting


def _steered(runs: list[Floats], card: Card) -> bool:
    moving = (each for row in _thrust_rows(card) for each in _readings(runs, row) if len(each))
    ranges = [np.ptp(np.quantile(each, [0.1, 0.9])) for each in moving]
    return bool(ranges and np.mean(ranges) > STEERING_US)


def _describe(card: Card, runs: list[Floats]) -> Card:
    """Adds to the card what the features need to know about these logs."""
    quiet = []
    for row, name in enumerate(card.channels):
        changes = np.concatenate([np.diff(each) for each in _readings(runs, row)])
        if name in ANGLES:
            changes = (changes + 180) % 360 - 180
        quiet.append(max(1e-9, QUIET_SHARE * float(np.abs(changes).sum()) / max(1, len(changes))))
    read = sum(np.isfinite(run).sum() for run in runs) / sum(run.size for run in runs)
    ages = _launch_ages(card, runs)
    return replace(
        card,
        units=tuple(describe(name).unit for name in card.channels),
        window=ages[-1] + round(LAST_PHASE_S * card.rate_hz) if ages else card.window,
        scaling={"span": (card.window,), "quiet": tuple(quiet), "read": (float(read),), "launch_ages": ages},
    )


def _launch_ages(card: Card, runs: list[Floats]) -> tuple[int, ...]:
    """The step at which each second after launch begins, for as long as enough launches last."""
    if card.context != "thrusting" or "depth" not in card.channels or card.rate_hz < 5:
        return ()
    depth, thrust, stopped = card.channels.index("depth"), _thrust_rows(card), card.pwm_stopped or 0.0
    lengths = sorted(
        run.shape[1]
        for run in runs
        if abs(run[depth, 0]) < SURFACE_M and (np.abs(run[thrust, 0] - stopped) <= PWM_DEADBAND).all()
    )
    if len(lengths) < MIN_LAUNCHES:
        return ()
    second = round(card.rate_hz)
    last = min(lengths[-MIN_LAUNCHES] - second // 2, round(LAUNCH_S * card.rate_hz))
    ages = tuple(range(min(second, card.min_steps), last, second))
    return ages if len(ages) > 1 and ages[-1] + second > card.window else ()


def _windows(runs: list[tuple[int, Floats]], card: Card, response: Response) -> list[Windows]:
    """The windows of each phase. Every stretch also teaches cruising, as if its launch had rolled out."""
    span, ages = int(card.scaling["span"][0]), card.scaling["launch_ages"]
    stride = max(1, span // 20, sum(run.shape[1] for _, run in runs) // MAX_WINDOWS)
    found: list[list[tuple[Floats, int, int, int]]] = [[] for _ in range(response.phases)]
    offset = 0
    for recording, run in runs:
        steps = run.shape[1]
        crops = [(end - span, end) for end in range(span + LEAD_IN_STEPS, steps + 1, stride)]
        if ages:
            crops += [
                (0, end) for end in range(int(ages[0]), min(steps, card.window) + 1, max(1, span // 20))
            ]
        for start, end in crops:
            view = fill(run[:, start:end], card)
            if view.real is None or view.real.sum(axis=1).min() >= MIN_READINGS:
                phase, figures = response.measure(view)
                if (phase > 0) == (start == 0):
                    found[phase].append((figures, recording, offset + start, offset + end))
        offset += steps
    if not all(found):
        raise AuvdiagError("too little data: the channels are hardly ever read at the same time")
    columns = ([np.array(column) for column in zip(*rows, strict=True)] for rows in found)
    return [Windows(figures.astype(np.float64), *places) for figures, *places in columns]
