"""Turns scores into the tables and plots of `auvdiag evaluate`."""

import statistics
from collections.abc import Sequence

import numpy as np

from auvdiag.models.card import Fill
from auvdiag_training.dataset import NORMAL
from auvdiag_training.haizhe import HIDDEN_WHEN_SUBMERGED
from auvdiag_training.metrics import NO_VERDICT, Classes, Share, calibration, confusion, mean_cost, share
from auvdiag_training.navigation.loss import PATTERNS, SHARES
from auvdiag_training.navigation.survey import Task
from auvdiag_training.navigation.trials import EARLY_STEPS, FILLS, TRIM_DEG, Mission, Scores, Trial
from auvdiag_training.plots import calibration_plot, confusion_plot, lines_plot
from auvdiag_training.results import Cell, Results, Table, confusion_table


def accuracy(trials: Sequence[Trial]) -> Share:
    return share([trial.label == trial.truth for trial in trials], [trial.dive for trial in trials])


def classes(trials: Sequence[Trial], labels: tuple[str, ...]) -> tuple[Classes, Classes]:
    """The true labels and the verdicts, as numbers."""
    verdicts = [NO_VERDICT if trial.label is None else labels.index(trial.label) for trial in trials]
    return np.array([labels.index(trial.truth) for trial in trials]), np.array(verdicts)


def probabilities(trials: Sequence[Trial], labels: tuple[str, ...]) -> list[list[float]]:
    """With no verdict, every label is as likely."""
    even = dict.fromkeys(labels, 1 / len(labels))
    return [[(trial.probabilities or even)[label] for label in labels] for trial in trials]


def summarise(results: Results, scores: Scores, task: Task, fill: Fill, controls: dict[str, Share]) -> None:
    labels = task.labels
    rows = {
        "Clean": scores.row("clean"),
        "Loss grid": scores.lossy(fill),
        "Early": scores.row("early"),
        "Rolled": scores.row("rolled"),
    }
    figures = {name: _figures(trials, task) for name, trials in rows.items()}
    note = f"Early is the first {EARLY_STEPS} steps; Rolled is the rest. No verdict counts as wrong."
    if HIDDEN_WHEN_SUBMERGED in labels:
        hidden = {HIDDEN_WHEN_SUBMERGED: NORMAL}
        hits = [
            hidden.get(each.label or "", each.label) == hidden.get(each.truth, each.truth)
            for each in rows["Rolled"]
        ]
        figures["Rolled, every label apart"] = figures["Rolled"]
        figures["Rolled"] = {"accuracy": share(hits, [trial.dive for trial in rows["Rolled"]])}
        note += f" Rolled counts {HIDDEN_WHEN_SUBMERGED} as normal."
    counts = {name: confusion(*classes(trials, labels), len(labels)) for name, trials in rows.items()}
    recall: dict[str, dict[str, Cell]] = {
        label: {
            name: accuracy([each for each in trials if each.truth == label]) for name, trials in rows.items()
        }
        for label in labels
    }
    grid = {
        f"{pattern}, {method}": [accuracy(scores.lossy(method, pattern, lost)) for lost in SHARES]
        for method in FILLS
        for pattern in PATTERNS
    }
    losses: dict[str, dict[str, Cell]] = {
        name: {f"{lost:.0%}": cell for lost, cell in zip(SHARES, cells, strict=True)}
        for name, cells in grid.items()
    }
    controls = {
        **controls,
        f"Roll and pitch trim moved by {TRIM_DEG:g} degrees": accuracy(scores.row("trim")),
    }
    results.tables |= {
        "accuracy": Table("Last diagnosis", figures, note),
        "recall": Table("Recall", recall),
        "confusion": confusion_table("Confusion, clean", counts["Clean"], labels),
        "loss_grid": Table(
            "Accuracy by share lost", losses, f"The loss grid above is the mean for {fill} fill."
        ),
        "alarms": _alarms(scores.missions, labels),
        "stability": _stability(scores),
        "controls": Table("Controls", {name: {"right": found} for name, found in controls.items()}),
    }
    pooled = [trial for name in ("clean", "early", "rolled") for trial in scores.row(name)]
    reliability = calibration(classes(pooled, labels)[0], np.array(probabilities(pooled, labels)))
    curves = {
        name: ([100 * lost for lost in SHARES], [cell.value for cell in cells])
        for name, cells in grid.items()
    }
    results.details |= {
        "calibration": reliability,
        "confusion": {name: each.tolist() for name, each in counts.items()},
    }
    results.plots |= {
        "confusion": confusion_plot(counts, labels),
        "calibration": calibration_plot(reliability),
        "loss_grid": lines_plot({"Accuracy under loss": curves}, "% lost", "accuracy"),
    }


def _figures(trials: Sequence[Trial], task: Task) -> dict[str, Cell]:
    truth, verdicts = classes(trials, task.labels)
    found = calibration(truth, np.array(probabilities(trials, task.labels)))
    return {
        "accuracy": accuracy(trials),
        "no verdict": share(verdicts == NO_VERDICT, [trial.dive for trial in trials]),
        "mean cost": mean_cost(truth, verdicts, task.costs),
        "calibration error": found.expected_error,
        "Brier": found.brier,
    }


def _alarms(missions: list[Mission], labels: tuple[str, ...]) -> Table:
    groups = {label: [each for each in missions if each.truth == label] for label in labels}
    groups["every fault"] = [each for each in missions if each.truth != NORMAL]
    rows: dict[str, dict[str, Cell]] = {}
    for name, group in groups.items():
        dives = [mission.dive for mission in group]
        delays = [mission.alarm_s for mission in group if mission.alarm_s is not None]
        named = share([mission.alarm_label == mission.truth for mission in group], dives)
        rows[name] = {
            "alarmed": share([mission.alarm_s is not None for mission in group], dives),
            "with the true label": None if name == NORMAL else named,
            "median s from launch": statistics.median(delays) if delays else None,
            "sensor or data alarms": share([mission.other_alarms for mission in group], dives),
        }
    return Table("Alarms over whole dives, with default settings", rows)


def _stability(scores: Scores) -> Table:
    nuisance = scores.row("nuisance")
    steps = [
        (each.dive, right) for each in scores.missions if each.truth == NORMAL for right in each.past_window
    ]
    shares = {
        "Verdicts unchanged by air pressure or heading": share(
            [trial.same_as_clean for trial in nuisance], [trial.dive for trial in nuisance]
        ),
        "Long healthy dives, ok past the window": share(
            [right for _, right in steps], [dive for dive, _ in steps]
        ),
    }
    silent = not any(trial.label for trial in nuisance)
    remark = "The model gave no verdict here at all; `auvdiag replay` of a file says why." if silent else ""
    return Table("Stability", {name: {"share": found} for name, found in shares.items()}, remark)
