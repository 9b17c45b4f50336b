"""From healthy navigation logs to a baseline model."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from onnx import ModelProto

from auvdiag.channels import (
    ANGLES,
    ATTITUDE,
    COMMAND_SUFFIX,
    PWMS,
    RATES,
    SURFACE_M,
    describe,
    is_command,
    is_running,
    wrapped,
)
from auvdiag.engine import learning
from auvdiag.engine.learning import Segment
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.lacking import is_enough
from auvdiag.engine.streams.navigation.windowing import with_lacking
from auvdiag.errors import AuvdiagError
from auvdiag.events import Event, Floats, Mask
from auvdiag.learn.anomaly.checks import limits, owners, plan_checks
from auvdiag.learn.anomaly.graph import LABELS, build_graph
from auvdiag.learn.anomaly.normal import Check, Windows, learn
from auvdiag.learn.anomaly.outliers import find_outliers
from auvdiag.learn.anomaly.propulsion import MIN_MOTION, Series, learn_actuators, learn_propulsion
from auvdiag.learn.channel_choice import ChannelChoice, choose_channels
from auvdiag.learn.survey import BRIEF_S, Survey
from auvdiag.models.card import Card
from auvdiag.models.features.response import Response
from auvdiag.models.model import Model
from auvdiag.models.save import assemble

# Long enough to average out a manoeuvre, and short enough to notice a fault within ten seconds.
SPAN_S, MIN_SPAN_STEPS = 5.0, 10
# Each fold then holds out at least two spans' worth.
MIN_SPANS = 12
# Figures over a span change little between verdicts at this rate.
VERDICT_HZ = 2.0
# Certain evidence alarms after this long, which is longer than a bump, and after this many steps.
THRESHOLD_S, THRESHOLD_STEPS = 2.0, 2
# Longer logs are sampled more sparsely, in pieces, so that learning takes seconds and bounded memory.
MAX_WINDOWS, MAX_STEPS, PIECE_STEPS = 8_000, 200_000, 6_000
# Launches are learnt where the logs hold this many, in phases of a second, for this long.
MIN_LAUNCHES = 10
LAUNCH_S = 11.0
LAST_PHASE_S = 2.0
# A second of slower data is too few steps for a phase of its own.
MIN_LAUNCH_HZ = 5.0
# Thrust commands that move less than this within a recording are a setting, not something to respond to.
STEERING_US = 10.0
# A channel that is read at under this share of the steps is slower than the grid.
SLOW_SHARE = 0.75
# The share of a channel's usual change from one reading to the next that is too small to matter.
QUIET_SHARE = 0.05

# A channel that is known in this share of the windows is always learnt from.
USUAL_SHARE = 0.6

# A segment, and the number of the recording that it is from.
Numbered = tuple[int, Segment]


def learn_navigation(
    recordings: Sequence[Iterable[Event]],
    name: str = "baseline",
    ignore: Collection[str] = (),
    declared_commands: Collection[str] = (),
) -> Model:
    """With no self-test. Each recording is read more than once, so it cannot be an iterator."""
    titles = [f"recording {number + 1}" for number in range(len(recordings))]
    return assemble(*learn_surveyed(Survey(recordings, titles, ignore), name, declared_commands))


def learn_surveyed(survey: Survey, name: str, declared_commands: Collection[str]) -> tuple[ModelProto, Card]:
    recordings, logs = survey.recordings, survey.summaries
    brief = bool(np.median([log.seconds for log in logs]) < BRIEF_S)
    scarce: list[str] = []
    while True:
        choice = choose(survey, declared_commands, scarce)
        card = replace(_outline(name, choice), commands=tuple(declared_commands))
        # A vehicle that says it is armed is judged adrift too. Launches are timed from the first thrust.
        if not brief and all("armed" in log.rates_hz for log in logs if log.seconds):
            card = replace(card, context="armed")
        keep_every = math.ceil(sum(log.seconds for log in logs) * card.rate_hz / MAX_STEPS) or 1
        card, numbered = _choose_segments(recordings, card, keep_every, brief)
        segments = [segment for _, segment in numbered]
        card = _with_scaling(card, segments)
        response = Response(card)
        cruising, *launching = _windows(numbered, card, response)
        if not (more := _scarce(card, response, cruising)):
            break
        scarce += more

    filled = _filled(numbered, card)
    actuators = learn_actuators(filled, card.rate_hz)
    steered = _is_steered(segments, card)
    commands = [name for name in choice.commands if steered or name not in PWMS]
    slow = [name for name, rate_hz in choice.channel_rates_hz.items() if rate_hz < SLOW_SHARE * card.rate_hz]
    checks = plan_checks(card, response.figures, commands, [actuator.channel for actuator in actuators], slow)
    # Logs of little but launches have no usual cruising to tell an outlier from.
    outliers = find_outliers(cruising, checks, response.figures) & (not launching)
    phases = [cruising[~outliers], *launching]
    if not _can_teach(phases[0], checks[0]):
        raise AuvdiagError("too little data: most of the recordings' readings are lost, or are outliers")
    checks = [check for check in checks if _can_teach(phases[0], check)]
    normals = [[learn(windows, check) for check in checks] for windows in phases]

    parts, notes = survey.parts.finish()
    seconds = keep_every * _seconds(segments, card)
    healthy, tolerances = limits(response.figures, checks, normals[0], phases[0])
    card = replace(
        card,
        scaling=card.scaling
        | {
            "judged": tuple(column for check in checks for column in check.judged),
            "independent": (phases[0].teaching(checks[0]).independent(),),
        },
        healthy=healthy,
        parts=parts,
        propulsion=learn_propulsion(filled, choice.commands, card.rate_hz, card.pwm_stopped),
        actuators=actuators,
        origin={
            "recordings": len({logs[recording].name for recording, _ in numbered}),
            "seconds": round(seconds),
            "outlier_seconds": round(seconds * float(outliers.mean())),
            "follows_thrust": bool(commands),
            "left_out": choice.left_out | dict.fromkeys(scarce, "too seldom read"),
            "parts": notes,
            "tolerances": tolerances,
        },
    )
    return build_graph(normals, checks, owners(card, response.figures)), card


def choose(survey: Survey, declared_commands: Collection[str], scarce: Collection[str] = ()) -> ChannelChoice:
    return choose_channels(
        survey.summaries,
        _span,
        ignore=[*survey.ignore, *scarce],
        declared_commands=declared_commands,
        with_commands=True,
        with_gaps=True,
    )


def _scarce(card: Card, response: Response, windows: Windows) -> list[str]:
    """The channels that are known too seldom to learn from. A cause is needed by every check of motion."""
    scarce = []
    for name in card.channels:
        known = np.isfinite(windows.figures[:, response.figures.index(("level", name))])
        is_cause = is_command(name) or name in card.commands or name + COMMAND_SUFFIX in card.channels
        if known.mean() < USUAL_SHARE and (is_cause or windows[known].independent() < MIN_SPANS):
            scarce.append(name)
    return scarce


def _can_teach(windows: Windows, check: Check) -> bool:
    return windows.teaching(check).independent() >= MIN_SPANS / 2


def _filled(numbered: list[Numbered], card: Card) -> list[dict[str, Series]]:
    """Each segment's channels with lost readings filled in, from the recordings that have the most."""
    read: dict[int, Mask] = defaultdict(lambda: np.full(len(card.channels), False))
    for recording, segment in numbered:
        read[recording] |= np.isfinite(segment.values).any(axis=1)
    used = [
        name in (*MIN_MOTION, "pitch") or name + COMMAND_SUFFIX in card.channels for name in card.channels
    ]
    most = max(each[used].sum() for each in read.values())
    return [
        dict(zip(card.channels, fill(segment.values, card).values.astype(float), strict=True))
        for recording, segment in numbered
        if read[recording][used].sum() == most
    ]


def _spells(flags: Mask) -> list[list[int]]:
    """The start and end of each run of true flags."""
    return list(np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist())


def _span(rate_hz: float) -> int:
    return max(MIN_SPAN_STEPS, round(SPAN_S * rate_hz))


def _outline(name: str, choice: ChannelChoice) -> Card:
    span = _span(choice.rate_hz)
    # Heading serves only to check three gyros, and to see a turn that was commanded.
    turns = {*ATTITUDE, *RATES} <= set(choice.channels) or choice.commands
    channels = tuple(channel for channel in choice.channels if channel != "yaw" or turns)
    if set(channels) <= {*choice.commands, "yaw"}:
        raise AuvdiagError("too little data: no sensor channel but the heading can be learnt from")
    return Card(
        name=name,
        kind="navigation",
        role="baseline",
        labels=LABELS,
        channels=channels,
        units=tuple(describe(channel).unit for channel in channels),
        rate_hz=choice.rate_hz,
        min_rate_hz=min(choice.min_rate_hz(channels), MIN_SPAN_STEPS / SPAN_S),
        window=span,
        # Limits are wider until the window has filled.
        min_steps=span // 2,
        hop=max(1, round(choice.rate_hz / VERDICT_HZ)),
        context=choice.context,
        pwm_stopped=choice.pwm_stopped,
        features="response",
        false_alarm_cost=1.0,
        threshold=max(THRESHOLD_S, THRESHOLD_STEPS / choice.rate_hz),
    )


def _choose_segments(
    recordings: Sequence[Iterable[Event]], card: Card, keep_every: int, brief: bool
) -> tuple[Card, list[Numbered]]:
    """Time under water, unless the logs hold too little of it, or are of little else than launches."""
    needed_s = MIN_SPANS * card.window / card.rate_hz
    numbered, pieces = [], 0
    for recording, events in enumerate(recordings):
        for segment in learning.segments(events, card):
            steps = len(segment.at_s)
            for start in range(0, steps - card.window + 1, PIECE_STEPS if keep_every > 1 else steps):
                if pieces % keep_every == 0:
                    numbered.append(
                        (recording, _cut(segment, start, start + PIECE_STEPS if keep_every > 1 else steps))
                    )
                pieces += 1
    segments = [segment for _, segment in numbered]
    if (seconds := _seconds(segments, card)) < needed_s:
        doing = "" if card.context == "any" else f" with the vehicle {card.context}"
        raise AuvdiagError(
            f"too little data: the recordings hold {seconds:.0f} s{doing}, in stretches of at least "
            f"{card.window / card.rate_hz:.0f} s, and a baseline needs {needed_s:.0f} s"
        )
    wet = [
        (recording, _cut(segment, start, end))
        for recording, segment in numbered
        for start, end in _spells(segment.submerged)
        if end - start >= card.window
    ]
    wet_s = _seconds([segment for _, segment in wet], card)
    if "depth" not in card.channels or wet_s < needed_s or (brief and _launch_ages(card, segments)):
        return card, numbered
    return replace(card, submerged_only=True), wet


def _cut(segment: Segment, start: int, end: int) -> Segment:
    steps = slice(start, end)
    return Segment(
        segment.values[:, steps].copy(), segment.at_s[steps], segment.submerged[steps], segment.modes[steps]
    )


def _seconds(segments: list[Segment], card: Card) -> float:
    return sum(int(np.isfinite(segment.values).any(axis=0).sum()) for segment in segments) / card.rate_hz


def _thrust_rows(card: Card) -> list[int]:
    return [row for row, name in enumerate(card.channels) if name in PWMS]


def _readings(segments: list[Segment], row: int) -> list[Floats]:
    return [segment.values[row, np.isfinite(segment.values[row])] for segment in segments]


def _is_steered(segments: list[Segment], card: Card) -> bool:
    moving = (each for row in _thrust_rows(card) for each in _readings(segments, row) if len(each))
    ranges = [np.ptp(np.quantile(each, [0.1, 0.9])) for each in moving]
    return bool(ranges and np.mean(ranges) > STEERING_US)


def _with_scaling(card: Card, segments: list[Segment]) -> Card:
    """Adds to the card what the features need to know about these logs."""
    quiet, means = [], []
    for row, name in enumerate(card.channels):
        readings = _readings(segments, row)
        changes = np.concatenate([np.diff(each) for each in readings])
        if name in ANGLES:
            changes = wrapped(changes)
        quiet.append(max(1e-9, QUIET_SHARE * float(np.abs(changes).sum()) / max(1, len(changes))))
        means.append(sum(float(each.sum(dtype=float)) for each in readings) / max(1, sum(map(len, readings))))
    read = sum(np.isfinite(each.values).sum() for each in segments) / sum(
        each.values.size for each in segments
    )
    ages = () if card.submerged_only else _launch_ages(card, segments)
    steps = Counter(mode for segment in segments for mode in segment.modes)
    # A mode needs half of what a whole baseline does, or it counts as one that was never seen.
    modes = sorted(mode for mode, count in steps.items() if mode and count >= MIN_SPANS / 2 * card.window)
    return replace(
        card,
        means=tuple(means),
        modes=tuple(modes),
        window=ages[-1] + round(LAST_PHASE_S * card.rate_hz) if ages else card.window,
        scaling={"span": (card.window,), "quiet": tuple(quiet), "read": (float(read),), "launch_ages": ages},
    )


def _launch_ages(card: Card, segments: list[Segment]) -> tuple[int, ...]:
    """The step at which each second after launch begins, for as long as enough launches last."""
    thrust = _thrust_rows(card)
    if (
        card.context != "thrusting"
        or "depth" not in card.channels
        or card.rate_hz < MIN_LAUNCH_HZ
        or not thrust
    ):
        return ()
    depth, stopped = card.channels.index("depth"), card.pwm_stopped or 0.0
    lengths = sorted(
        values.shape[1]
        for values in (segment.values for segment in segments)
        if abs(values[depth, 0]) < SURFACE_M and not is_running(values[thrust, 0], stopped).any()
    )
    if len(lengths) < MIN_LAUNCHES:
        return ()
    second = round(card.rate_hz)
    last = min(lengths[-MIN_LAUNCHES] - second // 2, round(LAUNCH_S * card.rate_hz))
    ages = tuple(range(min(second, card.min_steps), last, second))
    return ages if len(ages) > 1 and ages[-1] + second > card.window else ()


def _windows(numbered: list[Numbered], card: Card, response: Response) -> list[Windows]:
    """The windows of each phase. Every segment also teaches cruising, as if its launch had rolled out."""
    span, ages = int(card.scaling["span"][0]), card.scaling["launch_ages"]
    stride = max(card.hop, sum(len(segment.at_s) for _, segment in numbered) // MAX_WINDOWS)
    found: list[list[tuple[Floats, int, int, int]]] = [[] for _ in range(response.phases)]
    offset = 0
    for recording, segment in numbered:
        steps = len(segment.at_s)
        crops = [(end - span, end) for end in range(span, steps + 1, stride)]
        if ages:
            crops += [
                (0, end) for end in range(int(ages[0]), min(steps, card.window) + 1, max(1, span // 20))
            ]
        for start, end in crops:
            view = with_lacking(fill(segment.values[:, start:end], card), card)
            if is_enough(card, view.lacking):
                phase, figures = response.measure(view._replace(mode=segment.modes[end - 1]))
                if view.lacking:
                    figures[response.unknown(view.lacking)] = np.nan
                if not ages or (phase > 0) == (start == 0):
                    found[phase].append((figures, recording, offset + start, offset + end))
        offset += steps
    if not all(found):
        raise AuvdiagError("too little data: the channels are hardly ever read at the same time")
    columns = ([np.array(column) for column in zip(*rows, strict=True)] for rows in found)
    return [Windows(figures.astype(np.float64), *places) for figures, *places in columns]
