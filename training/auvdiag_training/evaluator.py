"""Cross-validates a recipe, or scores a finished model. Every figure comes from an exported model."""

import zlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.learn.labels import NORMAL
from auvdiag.models.model import Model
from auvdiag_export.convert import export
from auvdiag_training import recipes
from auvdiag_training.dataset import Dataset, Recording
from auvdiag_training.evaluation.folds import Fold, make_folds
from auvdiag_training.evaluation.jobs import Workers, run_jobs
from auvdiag_training.evaluation.metrics import accuracy
from auvdiag_training.evaluation.results import Results, Table
from auvdiag_training.evaluation.tables import add_tables, unseen_table
from auvdiag_training.evaluation.trials import Scores
from auvdiag_training.haizhe import HIDDEN_WHEN_SUBMERGED
from auvdiag_training.navigation import tables as navigation_tables
from auvdiag_training.navigation import trials as navigation
from auvdiag_training.progress import note
from auvdiag_training.recipes import DEFAULT, PAPERS, RMS_CONTROL, Choices
from auvdiag_training.vibration import tables as vibration_tables
from auvdiag_training.vibration import trials as vibration

# Each kind's `score`, and the conditions that it plays.
KINDS: dict[str, Any] = {"navigation": navigation, "vibration": vibration}
# Seeds of the default navigation recipe, and of the second paper's first fold.
REPEATS = 3
# Recordings in each job, when one model is scored.
BATCH = 12
# `train` holds each recording out once, and wants a score this many standard errors over chance (95% sure).
CHECK_FOLDS, CHECK_ERRORS = 3, 1.645


class Plan(NamedTuple):
    paper: bool = False
    unseen: bool = False
    folds: int = 5
    repeats: int | None = None
    group_by: str | None = None
    hold_out: tuple[str, ...] = ()


class Tested(Struct):
    """One trained model's scores on its fold."""

    scores: Scores
    channels: tuple[str, ...]
    parameters: int
    history: dict[str, list[float]] | None


def score_graph(graph: bytes, held: tuple[Recording, ...], seed: int, quick: bool = False) -> Scores:
    model, scores = Model(graph), Scores()
    for recording in held:
        random = np.random.default_rng([seed, zlib.crc32(recording.name.encode())])
        scores += KINDS[model.card.kind].score(recording, model, random, quick)
    return scores


def train_and_score(dataset: Dataset, choices: Choices, held: tuple[Recording, ...], quick: bool) -> Tested:
    run = recipes.train(dataset, structs.replace(choices, watched=() if quick else held))
    scores = score_graph(export(run).graph, held, choices.seed, quick)
    return Tested(scores, run.card.channels, run.network.count_params(), run.history)


def _test(
    dataset: Dataset, choices: Choices, folds: list[Fold], workers: Workers, quick: bool = False
) -> list[Tested]:
    jobs = [
        (dataset.without(it.held), structs.replace(choices, seed=it.seed), it.held, quick) for it in folds
    ]
    return run_jobs(f"Testing {choices.arch}", train_and_score, jobs, Tested, workers)


def _pooled(tested: list[Tested]) -> Scores:
    return sum((each.scores for each in tested), Scores())


def cross_validate(dataset: Dataset, choices: Choices, plan: Plan, workers: Workers) -> Results:
    kind = dataset.kind
    is_repeated = plan.paper if kind == "vibration" else choices.arch == DEFAULT and not plan.paper
    seeds = range(choices.seed, choices.seed + (plan.repeats or (REPEATS if is_repeated else 1)))
    by_seed = [make_folds(dataset, plan.folds, seed, plan.group_by, plan.hold_out) for seed in seeds]
    folds, repeats = [fold for own in by_seed for fold in own], []
    if plan.paper and kind == "vibration":
        # That paper repeats one split, and pools none of the repeats.
        folds, repeats = by_seed[0], [by_seed[0][0]._replace(seed=seed) for seed in seeds[1:]]
    archs = (*PAPERS[kind], *[DEFAULT] * (kind == "vibration")) if plan.paper else (choices.arch,)
    tested = {it: _test(dataset, structs.replace(choices, arch=it), folds + repeats, workers) for it in archs}
    pooled = {arch: _pooled(own[: len(folds)]) for arch, own in tested.items()}
    method = f"{', '.join(fold.name for fold in by_seed[0])}; seeds {', '.join(map(str, seeds))}"
    results = Results({"architecture": ", ".join(archs), "data": _described(dataset), "held out": method})
    if plan.paper and kind == "navigation":
        from auvdiag_training.papers.lstm_tables import add_paper_tables

        add_paper_tables(results, pooled, dataset, choices)
        return results
    for arch, scores in pooled.items():
        add_tables(results, scores, dataset, KINDS[kind], f"_{arch}" * plan.paper)
    headline = KINDS[kind].HEADLINE
    results.tables["runs"] = Table(
        "Each run",
        {
            f"{arch}, {fold.name}, seed {fold.seed}": {
                headline: accuracy(each.scores.under(headline)),
                "parameters": each.parameters,
            }
            for arch, own in tested.items()
            for fold, each in zip(folds + repeats, own, strict=True)
        },
    )
    if kind == "navigation":
        controls = {"Extra trees on the first row alone": navigation_tables.first_row_control(dataset, folds)}
        channels = tuple(
            name for name in tested[choices.arch][0].channels if name not in ("depth", "pressure")
        )
        if HIDDEN_WHEN_SUBMERGED in dataset.labels and channels:
            # A depth bias that is found with no depth sensor is found by something else, such as the day.
            blind = _pooled(_test(dataset, structs.replace(choices, channels=channels), by_seed[0], workers))
            biased = [each for each in blind.under(headline) if each.truth == HIDDEN_WHEN_SUBMERGED]
            controls[f"Recall of {HIDDEN_WHEN_SUBMERGED} without depth and pressure"] = accuracy(biased)
        navigation_tables.add_tables(results, pooled[choices.arch], controls)
    else:
        first = {arch: own[0].scores for arch, own in tested.items()}
        pooled[RMS_CONTROL] = _pooled(
            _test(dataset, structs.replace(choices, arch=RMS_CONTROL), by_seed[0], workers)
        )
        vibration_tables.add_tables(results, pooled, first, dataset.labels)
        if plan.paper:
            curves = {arch: own[0].history for arch, own in tested.items() if own[0].history}
            repeated = {
                arch: [it.scores for it in (own[0], *own[len(folds) :])] for arch, own in tested.items()
            }
            vibration_tables.add_paper_tables(results, curves, repeated)
    if plan.unseen:
        results.tables["unseen"] = unseen_table(
            _leave_each_fault_out(dataset, choices, workers), dataset.labels[:1]
        )
    return results


def _leave_each_fault_out(dataset: Dataset, choices: Choices, workers: Workers) -> Scores:
    if len(dataset.labels) < 3:
        raise AuvdiagError("--unseen needs two faults or more, so that one is left to train on")
    jobs = []
    for fault in dataset.labels[1:]:
        held = tuple(each.keeping((fault,)) for each in dataset.recordings if fault in each.labels)
        rest = dataset.without(held)
        labels = tuple(label for label in rest.labels if any(label in it.labels for it in rest.recordings))
        jobs.append((structs.replace(rest, labels=labels), choices, held, True))
    return _pooled(run_jobs("Leaving out each fault", train_and_score, jobs, Tested, workers))


def score_model(model: Model, dataset: Dataset, choices: Choices, workers: Workers) -> Results:
    card = model.card
    if card.kind != dataset.kind:
        raise FileError(card.name, f"is a {card.kind} model, but {dataset.name} holds {dataset.kind} data")
    held = tuple(each for each in dataset.recordings if each.test) or dataset.recordings
    if card.role == "baseline":
        # It has one label for every fault.
        fault = card.labels[1 - card.normal]
        held = tuple(
            structs.replace(
                each,
                spans=tuple(structs.replace(it, label=fault) if it.is_fault else it for it in each.spans),
            )
            for each in held
        )
    graph = navigation.filling(model, choices.fill).graph if choices.fill else model.graph
    jobs = [(graph, held[start : start + BATCH], choices.seed) for start in range(0, len(held), BATCH)]
    scores = sum(run_jobs(f"Scoring {card.name}", score_graph, jobs, Scores, workers), Scores())
    if not scores.trials:
        raise FileError(dataset.name, f"no recording is long enough for a diagnosis by {card.name}")
    dataset = structs.replace(dataset, labels=card.labels, recordings=held)
    caution = "these figures mean nothing if the model was trained on these recordings"
    results = Results({"model": card.name, "data": _described(dataset), "caution": caution})
    known = {it.name for it in held if set(it.labels) <= {NORMAL, *card.labels}}
    if len(known) < len(held):
        results.tables["unseen"] = unseen_table(scores, card.labels)
    trials = [it for it in scores.trials if it.recording in known]
    scores = Scores(trials, [it for it in scores.outcomes if it.recording in known])
    if scores.trials:
        add_tables(results, scores, dataset, KINDS[card.kind])
        if card.kind == "navigation":
            navigation_tables.add_tables(results, scores, {})
        else:
            vibration_tables.add_tables(results, {card.name: scores}, {card.name: scores}, card.labels)
    return results


def held_out_scores(dataset: Dataset, choices: Choices) -> dict[str, Any]:
    """For the card, from whole trainings without the recordings that they score. Refuses one at chance."""
    try:
        folds = make_folds(dataset, CHECK_FOLDS, choices.seed)
    except FileError as error:
        note(f"{error}. The model is written untested.")
        return {}
    hits: dict[str, dict[str, list[bool]]] = {label: defaultdict(list) for label in dataset.labels}
    for each in _pooled(_test(dataset, choices, folds, Workers(), quick=True)).trials:
        hits[each.truth][each.recording].append(each.label == each.truth)
    recalls = [np.mean([np.mean(it) for it in own.values()] or 0) for own in hits.values()]
    score, chance = float(np.mean(recalls)), 1 / len(hits)
    error_of_chance = (
        chance * (1 - chance) * sum(1 / max(1, len(own)) for own in hits.values())
    ) ** 0.5 * chance
    said = f"{score:.0%} of each label's diagnoses were right when held out, and chance gives {chance:.0%}"
    # With very few recordings, halfway to perfect must do.
    if score <= chance + min(CHECK_ERRORS * error_of_chance, (1 - chance) / 2):
        raise AuvdiagError(
            f"no model was written: {said}. With so few recordings, that may be luck. "
            "Record more of each label, check that the faults show in the channels used, or merge labels"
        )
    note(f"{said}.")
    counts = {"recordings": len(dataset.recordings), "folds": len(folds)}
    return {"held_out": {"balanced_accuracy": round(score, 4), "chance": round(chance, 4), **counts}}


def _described(dataset: Dataset) -> str:
    return f"{dataset.name}, {len(dataset.recordings)} recordings"
