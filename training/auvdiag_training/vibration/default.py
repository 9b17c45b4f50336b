"""The default recipe for vibration: discriminants on each frame's spectra and shaft orders."""

from itertools import groupby

import numpy as np
from msgspec import structs

from auvdiag.errors import FileError
from auvdiag.events import Floats
from auvdiag.models.features import View, cross_spectrum, extractor, level
from auvdiag_export.runs import Run
from auvdiag_training.calibration import Rows, fit_run
from auvdiag_training.dataset import Dataset
from auvdiag_training.discriminants import Tuning
from auvdiag_training.recipes import RMS_CONTROL, Choices
from auvdiag_training.vibration.augment import draw
from auvdiag_training.vibration.signals import HOP, Signal, fit_ranges, outline

# Augmented frames are counted, and not the recordings, so training takes as long on any data set.
FRAMES_PER_LABEL = 2_400
# Alarms are set on the start of each signal, up to about this many frames in all.
PLAYED_FRAMES = 8_000
# Far more than for navigation, since there are several hundred features.
SHRINKAGE = 1.0
# Loose, since an unknown fault may be one new tone.
CLIP = 20.0
# With one group of some label, nothing shows how far a refit moves the spectrum. On the rotor rig, another
# load moves it by up to this many times the open-set limit.
REFIT_SLACK = 2.5
# The control rejects nothing, so that it shows all that loudness gives away.
CONTROL = Tuning(0.0, CLIP, slack=1e6)


def train(dataset: Dataset, choices: Choices) -> Run:
    features = level if choices.arch == RMS_CONTROL else cross_spectrum
    card, signals = outline(dataset, choices, features.__name__.rpartition(".")[2])
    speeds = _speeds(signals) if features is cross_spectrum else {}
    card = structs.replace(card, scaling=card.scaling | speeds)
    extract = extractor(card)
    pieces: list[Rows] = []
    summaries: list[Floats] = []

    def add(signal: Signal, views: list[View], step_s: float | None = None) -> None:
        """With speeds, each frame is learnt both ways, since the daemon may not be told them."""
        groups = (signal.speed_rpm, signal.recording.cells.get("group") or None, signal.recording.name)
        for told in (True, False) if speeds else (False,):
            rows, summary = zip(
                *(extract(view if told else View(view.values)) for view in views), strict=True
            )
            pieces.append(Rows(np.array(rows), np.full(len(rows), told), signal.label, groups, step_s))
        summaries.extend(summary)

    drawn = draw(signals, FRAMES_PER_LABEL * len(card.labels), np.random.default_rng(choices.seed))
    for place, own in groupby(drawn, lambda each: each[0]):
        add(signals[place], [view for _, view in own])
    # Held out, the slowest and the fastest runs would lie beyond all that was learnt, as they will not later.
    known = sorted({signal.speed_rpm for signal in signals if speeds and signal.speed_rpm})
    for signal in (it for it in signals if len(known) < 3 or it.speed_rpm in known[1:-1]):
        frames = signal.frames()[: 1 + PLAYED_FRAMES // len(signals)]
        add(signal, [View(frame, speed_rpm=signal.speed_rpm) for frame in frames], HOP / card.rate_hz)
    ranges = fit_ranges(features.summary_names(card), np.array(summaries), len(card.channels))
    groups = {label: set[str | None]() for label in range(len(card.labels))}
    for signal in signals:
        groups[signal.label].add(signal.recording.cells.get("group"))
    slack = REFIT_SLACK if any(len(own) == 1 and all(own) for own in groups.values()) else 1.0
    tuning = (
        CONTROL if features is level else Tuning(SHRINKAGE, CLIP, cross_spectrum.band_powers(card), slack)
    )
    return fit_run(pieces, structs.replace(card, ranges=ranges), tuning, choices.seed)


def _speeds(signals: list[Signal]) -> dict[str, tuple[float, ...]]:
    """The shaft's speeds if all are known, and if the manifest gives them, the commands that made them."""
    if not all(signal.speed_rpm for signal in signals):
        return {}
    by_command: dict[float, list[float]] = {}
    for signal in signals:
        if cell := signal.recording.cells.get("command"):
            if not cell.isdecimal():
                raise FileError(
                    signal.recording.name, f"its command, {cell!r}, is no PWM in whole microseconds"
                )
            by_command.setdefault(float(cell), []).append(signal.speed_rpm or 0.0)
    if not by_command:
        return {"speeds_rpm": tuple(sorted({signal.speed_rpm or 0.0 for signal in signals}))}
    commands = tuple(sorted(by_command))
    return {"commands": commands, "speeds_rpm": tuple(float(np.median(by_command[it])) for it in commands)}
