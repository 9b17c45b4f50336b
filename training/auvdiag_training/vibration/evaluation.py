"""`auvdiag evaluate` on vibration: trains what each fold needs, scores it, and reports."""

from typing import Any, NamedTuple

from msgspec import structs

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.models.model import Model
from auvdiag_export.convert import export
from auvdiag_training.jobs import run_jobs
from auvdiag_training.request import DEFAULT_ARCH, EvaluateRequest
from auvdiag_training.results import Results
from auvdiag_training.vibration.folds import make_folds
from auvdiag_training.vibration.networks import CONTROL, PAPER
from auvdiag_training.vibration.recipe import History, Lesson, blank_card, learn, plan
from auvdiag_training.vibration.report import Trial, report
from auvdiag_training.vibration.scoring import score
from auvdiag_training.vibration.signals import Signal, conform, load_signals

PAPER_REPEATS = 3


class Trained(NamedTuple):
    graph: bytes
    history: History
    parameters: int


def evaluate(request: EvaluateRequest) -> Results:
    if request.model:
        return _score_model(request, request.model)
    dataset, recipe = request.dataset, request.recipe
    folds = make_folds(request)
    runs = _runs(request, list(folds))
    signals = load_signals(dataset)
    card = blank_card(dataset, signals, recipe.axes, recipe.arch)
    usable, jobs = conform(signals, card, dataset), []
    for arch, fold, seed in runs:
        taught = [signal for signal in usable if signal.source not in folds[fold]]
        held = [signal for signal in signals if signal.source in folds[fold]]
        lesson = plan(structs.replace(card, name=arch), taught, structs.replace(recipe, arch=arch, seed=seed))
        jobs.append((lesson, held))
    trained = run_jobs("Training", train_fold, jobs, request.workers)
    tests = [(each.graph, held) for each, (_, held) in zip(trained, jobs, strict=True)]
    scores = run_jobs("Scoring", score, tests, request.workers)
    trials = [
        Trial(*run, scored, each.history, each.parameters)
        for run, each, scored in zip(runs, trained, scores, strict=True)
    ]
    about = {**_about(request), "folds": ", ".join(folds), "seed": recipe.seed}
    return report(about, trials, card)


def train_fold(lesson: Lesson, held: list[Signal]) -> Trained:
    run, history = learn(lesson, held)
    return Trained(export(run).graph, history, run.network.count_params())


def _runs(request: EvaluateRequest, folds: list[str]) -> list[tuple[str, str, int]]:
    """The architecture, fold and seed of each training. The paper's repeats are of the first fold only."""
    recipe = request.recipe
    if request.paper and recipe.arch != DEFAULT_ARCH:
        raise AuvdiagError("--paper runs every architecture, so takes no --arch")
    archs = (*PAPER, DEFAULT_ARCH) if request.paper else (recipe.arch,)
    repeats = request.repeats or (PAPER_REPEATS if request.paper else 1)
    runs = [
        (arch, fold, recipe.seed + repeat)
        for arch in archs
        for repeat in range(repeats)
        for fold in (folds[:1] if request.paper and repeat else folds)
    ]
    return runs + [(CONTROL, fold, recipe.seed) for fold in folds if CONTROL not in archs]


def _score_model(request: EvaluateRequest, model: Model) -> Results:
    dataset, card = request.dataset, model.card
    if request.group_by or request.hold_out:
        raise AuvdiagError("--group-by and --hold-out make folds, which --model does not use")
    places = {label: place for place, label in enumerate(card.labels)} | {"normal": card.normal}
    if card.role == "baseline":
        # It has one label for every fault.
        places = dict.fromkeys(dataset.labels, 1 - card.normal) | places
    if unknown := set(dataset.labels) - set(places):
        known = ", ".join(card.labels)
        raise FileError(
            dataset.folder, f"the model knows {known}, not {min(unknown)!r}; choose with --labels"
        )
    signals = [
        structs.replace(signal, label=places[dataset.labels[signal.label]])
        for signal in load_signals(dataset)
        if dataset.entries[signal.source].test == dataset.has_split
    ]
    (scores,) = run_jobs("Scoring", score, [(model.graph, signals)], request.workers)
    if not any(len(each.truth) for each in scores.values()):
        raise FileError(dataset.folder, f"no recording fills a frame at the model's {card.rate_hz:g} Hz")
    return report(
        {**_about(request), "model": card.name}, [Trial(card.name, "all", 0, scores, {}, None)], card
    )


def _about(request: EvaluateRequest) -> dict[str, Any]:
    dataset = request.dataset
    return {
        "data": dataset.origin()["data"],
        "recordings": len(dataset.entries),
        "labels": ", ".join(dataset.labels),
    }
