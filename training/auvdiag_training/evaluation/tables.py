"""The tables and plots that both kinds of classifier get."""

import statistics
from typing import Any

from auvdiag.learn.labels import NORMAL
from auvdiag_training.dataset import Dataset
from auvdiag_training.evaluation.metrics import (
    NO_VERDICT,
    Cell,
    accuracy,
    confusion,
    figures,
    reliability,
    share,
)
from auvdiag_training.evaluation.plots import confusion_plot, lines_plot
from auvdiag_training.evaluation.results import Results, Table
from auvdiag_training.evaluation.trials import UNNAMED, Outcome, Scores


def add_tables(results: Results, scores: Scores, dataset: Dataset, kind: Any, suffix: str = "") -> None:
    """`kind` is the module that played the trials. `suffix` tells several models' tables apart."""
    labels, of = dataset.labels, suffix.replace("_", ", ")
    rows = {name: trials for name in kind.CONDITIONS if (trials := scores.under(name))}
    headline = kind.HEADLINE if kind.HEADLINE in rows else next(iter(rows))
    counts = confusion(rows[headline], labels)
    recall = {
        name: {label: accuracy([each for each in trials if each.truth == label]) for label in labels}
        for name, trials in rows.items()
    }
    tables = {
        "accuracy": Table(
            f"Diagnoses{of}",
            {name: figures(trials, labels, dataset.costs) for name, trials in rows.items()},
            "Anything but the true label counts as wrong. Intervals count recordings.",
        ),
        "recall": Table(f"Recall{of}", recall),
        "confusion": Table(
            f"Confusion{of}: {headline}",
            {
                label: dict(zip((*labels, NO_VERDICT), row, strict=True))
                for label, row in zip(labels, counts.tolist(), strict=True)
            },
            "Rows are true labels.",
        ),
    }
    for name in kind.ALARM_CONDITIONS:
        outcomes = [each for each in scores.outcomes if each.condition == name]
        groups = {label: [each for each in outcomes if each.truth == label] for label in labels}
        groups["every fault"] = [each for each in outcomes if each.truth != NORMAL]
        key = "alarms" if name == kind.ALARM_CONDITIONS[0] else f"alarms_{name.lower().replace(' ', '_')}"
        tables[key] = Table(f"Alarms{of}: {name}", {it: _alarms(own) for it, own in groups.items() if own})
    claimed, right, _ = reliability([trial for trials in rows.values() for trial in trials], labels)
    lines = {"perfect": ([0.0, 1.0], [0.0, 1.0]), "model": (claimed.tolist(), right.tolist())}
    results.tables |= {name + suffix: table for name, table in tables.items()}
    results.plots[f"confusion{suffix}"] = confusion_plot({headline: counts}, labels)
    results.plots[f"calibration{suffix}"] = lines_plot({"Calibration": lines}, "confidence", "accuracy")


def _alarms(outcomes: list[Outcome]) -> dict[str, Cell]:
    names, delays = [each.recording for each in outcomes], [each.seconds for each in outcomes if each.alarms]
    row: dict[str, Cell] = {"alarmed": share([bool(each.alarms) for each in outcomes], names)}
    if outcomes[0].truth == NORMAL:
        hours = sum(each.seconds for each in outcomes) / 3600
        row |= {"hours": hours, "per hour": len(delays) / hours if hours else None}
    else:
        row["last under the true label"] = share(
            [each.alarms[-1:] == [each.truth] for each in outcomes], names
        )
        row["median seconds"] = statistics.median(delays) if delays else None
    return row | {"sensor alarms": share([each.other_alarms for each in outcomes], names)}


def unseen_table(scores: Scores, known: tuple[str, ...]) -> Table:
    """Of the recordings as they are, which each kind plays first."""
    unseen = [
        it for it in scores.outcomes if it.truth not in known and it.condition == scores.outcomes[0].condition
    ]
    groups = {
        label: [it for it in unseen if it.truth == label] for label in sorted({it.truth for it in unseen})
    }
    rows = {
        name: {
            "alarmed, with no wrong name": share(
                [bool(it.alarms) and set(it.alarms) <= {*UNNAMED} for it in own]
            ),
            "wrongly named at any time": share([not set(it.alarms) <= {*UNNAMED} for it in own]),
            "no alarm": share([not it.alarms for it in own]),
        }
        for name, own in (groups | {"every fault": unseen}).items()
    }
    return Table("Faults that the model was not trained on", rows)
