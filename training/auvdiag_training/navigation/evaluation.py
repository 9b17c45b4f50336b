"""Scores a model as it is, or cross-validates an architecture."""

from msgspec import structs

from auvdiag.errors import FileError
from auvdiag.models.model import Model
from auvdiag_training.costs import cost_matrix
from auvdiag_training.dataset import NORMAL, Dataset
from auvdiag_training.haizhe import HIDDEN_WHEN_SUBMERGED
from auvdiag_training.metrics import Share
from auvdiag_training.navigation.controls import first_row_control
from auvdiag_training.navigation.dives import load_dives
from auvdiag_training.navigation.folds import Fold, fit_folds, make_folds, score_folds
from auvdiag_training.navigation.summary import accuracy, summarise
from auvdiag_training.navigation.survey import Task
from auvdiag_training.request import DEFAULT_ARCH, EvaluateRequest
from auvdiag_training.results import Results

DEFAULT_REPEATS = 3
# Dives in each job, when one model is scored.
BATCH = 12
DEPTH_SENSOR = ("depth", "pressure")


def score_model(model: Model, request: EvaluateRequest) -> Results:
    dataset, card = request.dataset, model.card
    faults = [label for index, label in enumerate(card.labels) if index != card.normal]
    # A baseline has one label for every fault.
    renamed = dict.fromkeys(set(dataset.labels) - {NORMAL}, faults[0]) if card.role == "baseline" else {}
    if unknown := set(dataset.labels) - {NORMAL, *faults, *renamed}:
        known = ", ".join(card.labels)
        raise FileError(
            dataset.folder, f"{card.name} has no label {min(unknown)!r}; pick from {known} with --labels"
        )
    entries = [entry for entry in dataset.entries if entry.test == dataset.has_split]
    dives = [
        structs.replace(dive, label=renamed.get(dive.label, dive.label))
        for dive in load_dives(dataset, entries)
    ]
    folds = [
        Fold(request.recipe.seed, [], dives[start : start + BATCH]) for start in range(0, len(dives), BATCH)
    ]
    scores = score_folds(card.name, folds, [model.graph] * len(folds), request.workers, whole=True)
    stated = {
        (true, predicted): cost
        for true, row in zip(dataset.labels, dataset.costs, strict=True)
        for predicted, cost in zip(dataset.labels, row, strict=True)
    }
    labels = (NORMAL, *faults)
    about = {
        "model": card.name,
        "data": _described(dataset, len(dives)),
        "method": "the official test split" if dataset.has_split else "every recording",
        "caution": "these figures mean nothing if the model was trained on these recordings",
    }
    results = Results(about)
    summarise(
        results,
        scores,
        Task(card.name, labels, cost_matrix(labels, stated), {}),
        request.recipe.fill or card.fill,
        {},
    )
    return results


def cross_validate(request: EvaluateRequest) -> Results:
    from auvdiag_training.navigation.paper_tables import add_paper_tables
    from auvdiag_training.navigation.training import check_arch

    dataset, recipe = request.dataset, request.recipe
    check_arch(recipe)
    is_default = recipe.arch == DEFAULT_ARCH and not request.paper
    seeds = range(recipe.seed, recipe.seed + (request.repeats or (DEFAULT_REPEATS if is_default else 1)))
    dives = load_dives(dataset, dataset.entries)
    folds = make_folds(dives, request.folds, seeds)
    task = Task("fold", dataset.labels, dataset.costs, {})
    method = "the official split" if dataset.has_split else f"{len(folds) // len(seeds)} stratified folds"
    about = {
        "architecture": "the paper's six" if request.paper else recipe.arch,
        "data": _described(dataset, len(dives)),
        "method": f"{method}, seeds {', '.join(map(str, seeds))}",
    }
    results = Results(about)
    if request.paper:
        add_paper_tables(results, folds, task, request)
        return results
    graphs = fit_folds(recipe.arch, folds, task, recipe, request.workers)
    scores = score_folds(recipe.arch, folds, graphs, request.workers, whole=True)
    controls = {"Extra trees on the first row alone": first_row_control(folds)}
    channels = tuple(name for name in Model(graphs[0]).card.channels if name not in DEPTH_SENSOR)
    if HIDDEN_WHEN_SUBMERGED in task.labels and channels:
        first = [fold for fold in folds if fold.seed == recipe.seed]
        name = f"Recall of {HIDDEN_WHEN_SUBMERGED} without depth and pressure"
        controls[name] = _recall_with(channels, first, task, request)
    summarise(results, scores, task, recipe.fill or "forward", controls)
    return results


def _recall_with(channels: tuple[str, ...], folds: list[Fold], task: Task, request: EvaluateRequest) -> Share:
    """A depth bias that is found with no depth sensor is found by something else, such as the day."""
    recipe = structs.replace(request.recipe, channels=channels)
    graphs = fit_folds("without depth", folds, task, recipe, request.workers)
    biased = [
        fold._replace(test=[dive for dive in fold.test if dive.label == HIDDEN_WHEN_SUBMERGED])
        for fold in folds
    ]
    return accuracy(score_folds("without depth", biased, graphs, request.workers, whole=False).row("clean"))


def _described(dataset: Dataset, count: int) -> str:
    return f"{dataset.folder}, {count} recordings"
