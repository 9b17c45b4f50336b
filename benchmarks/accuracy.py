"""The scoreboard: the default recipe, scored on every set in DATA that has commands, real ones first.

docs/evaluation.md says what each figure means.
"""

import argparse
import csv
import math
import os
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

# Before NumPy loads, here and in each worker: a pool of BLAS threads would only fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import msgspec
from msgspec.structs import replace

from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.conditions import CONDITIONS
from auvdiag.evaluation.folders import learner_for, open_log, open_logs, trials_for
from auvdiag.evaluation.folds import split
from auvdiag.evaluation.scoring import names_part, names_thruster
from auvdiag.evaluation.table import FAULT_TITLES, fault_row, mission_tables, share
from auvdiag.evaluation.totals import calibration, median_delay, mistakes, shares_judged
from auvdiag.evaluation.trials import Trial, run_trials
from auvdiag.learn.injection import SLIP
from auvdiag.learn.labels import NORMAL, Span
from auvdiag.learn.logs import Outline, Situation
from auvdiag.models.model import Model
from auvdiag.recordings import ReadOptions
from auvdiag.tables import table

LINKS = dict(zip(("logged", "default", "loss"), CONDITIONS, strict=True))
# What is true of each situation that the lists describe, by a word of theirs.
HELD = {"advisories": ("stuck",), "held": True}
SITUATIONS = {
    **dict.fromkeys(("wall", "on the bottom", "tether", "fixed structure"), HELD),
    "carries": {"alarms": ("added_weight",)},
    "skid": {"advisories": ("added_weight", "added_drag", "trim_shift")},
    "fresh water": {"advisories": ("added_weight",)},
    "empty battery": {"advisories": ("low_battery",)},
    "waves": {"advisories": ("disagreement",)},
}
# The Iver is healthy up to the first of these seconds, and sticks at the second (model-labelled).
IVER_HEALTHY_S, IVER_STUCK_S = 1400.0, 1534.0
IVER_SLIP_COUNTS = 20.0
# Wear should be named with this share of thrust left, and flooding by this many newtons.
WORN, FLOODED_N = 0.65, 10.0


def real_dives(folder):
    return trials_for(folder, open_logs(folder, ReadOptions()), ReadOptions(), slip=SLIP)


def real_log(path, learnt_share=1 / 3, options=ReadOptions(), slip=SLIP):  # noqa: B008
    log, learner = open_log(path, path.parent, options), learner_for(options)
    return [Trial.of(split(log, Outline.of(log).moment_s(learnt_share)), learner, slip)]


def iver(folder):
    options = ReadOptions(profile=folder / "iver-fins.toml", to_s=IVER_HEALTHY_S)
    return real_log(folder / "stuck.csv", options=options, slip=IVER_SLIP_COUNTS)


def iver_stuck(folder):
    options = ReadOptions(profile=folder / "iver-fins.toml")
    labels = [Span(0, IVER_STUCK_S, NORMAL), Span(IVER_STUCK_S, math.inf, "stuck")]
    log = replace(open_log(folder / "stuck.csv", folder, options), labels=labels)
    return [Trial.of(split(log, IVER_HEALTHY_S), learner_for(options))]


def simulated(folder):
    profile = folder / "profile.toml"
    options, listed = ReadOptions(profile=profile if profile.exists() else None), situations(folder)
    logs = [
        replace(log, labels=list(map(with_pace, log.labels)), situations=listed[log.name])
        for log in open_logs(folder, options)
    ]
    return trials_for(folder, logs, options)


# By name: where it lies, and what makes its trials. A third of an ArduSub log is too little to learn from.
REAL = {
    "bluerov/six": ("sea/bluerov/six", real_dives),
    "bluerov/eight": ("sea/bluerov/eight", real_dives),
    "ardusub/robosub": ("ardusub/robosub_dive.tlog", partial(real_log, learnt_share=0.5)),
    "ardusub/pier": ("ardusub/pier_dive.BIN", partial(real_log, learnt_share=0.5)),
    "sea/finned": ("sea/finned/dive.csv", real_log),
    "sea/iver": ("sea/iver", iver),
    "sea/iver-stuck": ("sea/iver", iver_stuck),
}
SIMULATED = (
    "sitl/heavy",
    "sitl/standard",
    "sitl/stock",
    "rough/work",
    "rough/work2",
    "finned/remus",
    "finned/large",
)
SETS = REAL | {name: (name, simulated) for name in SIMULATED}


def situations(folder):
    found, path = defaultdict(list), folder.with_name(f"{folder.name}-situations.csv")
    for row in csv.DictReader(path.read_text().splitlines() if path.exists() else ()):
        span = float(row["from_s"]), float(row["to_s"] or math.inf)
        found[row["file"]] += [
            Situation(*span, **it) for word, it in SITUATIONS.items() if word in row["what"]
        ]
    return found


def with_pace(span):
    """The sets tell of a gradual fault in a note."""
    note = span.cells.get("note", "")
    if match := re.search(r"over (\d+) s", note):
        return replace(span, cells=span.cells | {"over_s": match[1]})
    if match := re.search(r"(\d+) N more every (\d+) s", note):
        # It goes on for longer than any of these dives.
        return replace(
            span, size=100 * float(match[1]), cells=span.cells | {"over_s": f"{100 * int(match[2])}"}
        )
    return span


def kept(stem, learn, condition):
    path = stem.with_name(f"{stem.name}-{condition.__name__}.onnx")
    if not path.exists():
        graph = learn(condition).graph
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(graph)
    return Model(path.read_bytes())


def measure(data, names, conditions, models, jobs):
    """By condition and set, the dives' scores."""
    owners, trials = [], []
    for name in names:
        place, make = SETS[name]
        for number, trial in enumerate(make(data / place)):
            owners.append(name)
            learn = partial(kept, models / f"{name}-{number}", trial.learn) if models else trial.learn
            trials.append(trial._replace(learn=learn))
    scores = {condition: defaultdict(list) for condition in conditions}
    for condition, results in run_trials(trials, conditions, jobs).items():
        for name, dives in zip(owners, results, strict=True):
            scores[condition][name] += dives
    return scores


def families(sets):
    """The sets that share the first part of their name are one family, but for those of `sea`."""
    found = defaultdict(dict)
    for name, dives in sets.items():
        found[name if name.startswith("sea/") else name.partition("/")[0]][name] = dives
    return {family: (own, [dive for each in own.values() for dive in each]) for family, own in found.items()}


TITLES = (
    *(
        "SET",
        "DATA",
        "DIVES",
        "HEALTHY",
        "FALSE",
        "CRITICAL",
        "ON PART",
        "ON THRUSTER",
        "NAMED",
        "LABEL",
        "DELAY",
    ),
    *(
        "WRONG THRUSTER",
        "ANY PART",
        "INJ REVERSED/SLIP",
        "INJ WEAK",
        "INJ WRONG",
        "COVERAGE",
        "IN 2 SD",
        "SD",
    ),
)


def board(sets):
    rows = []
    for family, (own, together) in families(sets).items():
        kind = "real" if own.keys() <= REAL.keys() else "simulated"
        rows += [(name, kind, *row(dives)) for name, dives in own.items()]
        rows += [(f"{family}, all", kind, *row(together))] * (len(own) > 1)
    return table(TITLES, rows)


def row(dives):
    healthy = [dive for dive in dives if not dive.outcomes] or dives
    false = [alarm for dive in healthy for alarm in dive.false_alarms]
    faults = [outcome for dive in dives for outcome in dive.outcomes]
    injected = [each for dive in dives for each in dive.injected]
    weak = [each.outcome for each in injected if "weak" in each.outcome.label]
    gross = [each.outcome for each in injected if "weak" not in each.outcome.label]
    coverage = shares_judged([dive.free_coverage for dive in dives])
    estimates = calibration([each for dive in dives for each in (dive.sound, dive.failing)])
    return (
        len(dives),
        f"{sum(dive.healthy_s for dive in healthy) / 3600:.2f} h",
        len(false),
        sum(alarm.severity == "critical" for alarm in false),
        sum(map(names_part, false)),
        sum(map(names_thruster, false)),
        count([each.delay_s is not None for each in faults]),
        count([each.named_as == each.label for each in faults]),
        median_delay(faults + gross + weak),
        count([any(map(names_thruster, dive.wrong)) for dive in dives]),
        count([bool(dive.wrong) for dive in dives]),
        count([each.delay_s is not None for each in gross]),
        count([each.delay_s is not None for each in weak]),
        count(
            [any(names_thruster(it) or it.label.startswith("fin_") for it in each.wrong) for each in injected]
        ),
        f"{coverage.get('parts', 0.0):.0%}",
        *((f"{estimates[0]:.0%}", f"{estimates[1]:.2f}") if estimates else (None, None)),
    )


def count(truths):
    return f"{sum(truths)}/{len(truths)}" if truths else None


def details(dives):
    """The tables of `auvdiag evaluate`, and the groups of faults that only these sets' names tell."""
    faults = [(dive.file, each) for dive in dives for each in dive.outcomes]
    fins = [(file, each) for file, each in faults if each.label.startswith("fin_")]
    groups = {
        "during work": [each for file, each in faults if "_during_" in file or "_with_" in file],
        "of a fin, hidden from its feedback": [each for file, each in fins if "_shown" not in file],
        "of a torpedo, but of no fin": [it for _, it in faults if fins and not it.label.startswith("fin_")],
    }
    gradual = [each for _, each in faults if each.gradual]
    tests = {
        f"wear named with {WORN} of the thrust left": [
            (each.size_when_named or 0.0) >= WORN for each in gradual if each.label == "weak_thrust"
        ],
        f"flooding named by {FLOODED_N:.0f} N": [
            each.size_when_named is not None and each.size_when_named <= FLOODED_N
            for each in gradual
            if each.label == "added_weight"
        ],
        "a fin hard over is critical within 3 s": [
            each.critical_s is not None and each.critical_s <= 3
            for _, each in fins
            if each.label == "fin_hard_over"
        ],
    }
    parts = [mission_tables(dives, most_listed=0)]
    if rows := [fault_row(name, outcomes) for name, outcomes in groups.items() if outcomes]:
        parts.append(table(FAULT_TITLES, rows))
    if rows := [(name, share(sum(passed), len(passed))) for name, passed in tests.items() if passed]:
        parts.append(table(("MEASURE", "RESULT"), rows))
    return "\n\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--sets", nargs="+", metavar="NAME", help=f"real, or how any of these starts: {', '.join(SETS)}"
    )
    parser.add_argument(
        "--links", nargs="+", choices=LINKS, default=["logged"], help="as logged, at default rates, with loss"
    )
    parser.add_argument(
        "--models", type=Path, metavar="FOLDER", help="use the models there, and add those that it lacks"
    )
    parser.add_argument("--details", action="store_true", help="add each family's tables by kind of fault")
    parser.add_argument("--mistakes", action="store_true", help="list every miss and false alarm")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every dive's score there")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    given = parser.parse_args()
    chosen = set()
    for start in given.sets or [""]:
        found = [name for name in SETS if name.startswith(start) or (start == "real" and name in REAL)]
        # A whole name means that set alone.
        chosen.update(
            [start] if start in SETS else found or parser.error(f"no set's name starts with {start}")
        )
    conditions = [LINKS[name] for name in dict.fromkeys(given.links)]
    try:
        scores = measure(
            given.data.absolute(), [it for it in SETS if it in chosen], conditions, given.models, given.jobs
        )
    except AuvdiagError as error:
        parser.exit(2, f"{error}\n")
    if given.json:
        given.json.write_bytes(msgspec.json.encode(scores))
    for condition, sets in scores.items():
        print(f"{condition.capitalize()}\n\n{board(sets)}\n")
        for family, (_, dives) in families(sets).items() if given.details else ():
            print(f"{family}, {condition}\n\n{details(dives)}\n")
        for name, dives in sets.items():
            for dive in dives:
                if given.mistakes or dive.refusal:
                    for line in list(mistakes(dive))[: None if given.mistakes else 1]:
                        print(f"{name} {dive.file}: {line}")


if __name__ == "__main__":
    main()
