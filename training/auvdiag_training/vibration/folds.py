"""Which recordings are held out together. A recording is never split."""

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.recordings import manifest
from auvdiag.text import printable
from auvdiag_training.dataset import Dataset
from auvdiag_training.progress import note
from auvdiag_training.request import EvaluateRequest

# The manifest column that marks recordings which are not independent of each other.
GROUP = "group"


def make_folds(request: EvaluateRequest) -> dict[str, set[int]]:
    """Each fold's name, and the places in `Dataset.entries` of the recordings that it tests on."""
    dataset = request.dataset
    if request.hold_out and not request.group_by:
        raise AuvdiagError("--hold-out needs --group-by, to say which manifest column its values are in")
    if dataset.has_split:
        if request.group_by:
            raise FileError(dataset.folder, "is already split into train/ and test/, so takes no --group-by")
        return {"test": {source for source, entry in enumerate(dataset.entries) if entry.test}}
    groups = _groups(dataset, request.group_by)
    values = list(dict.fromkeys(groups))
    if missing := set(request.hold_out) - set(values):
        listed = printable(", ".join(values))
        raise FileError(
            dataset.folder, f"no recording has {request.group_by} {min(missing)!r}, only {listed}"
        )
    if request.hold_out or (request.group_by and len(values) <= request.folds):
        folds = {
            f"{request.group_by} {value}": {source for source, group in enumerate(groups) if group == value}
            for value in request.hold_out or values
        }
    else:
        folds = _stratified(request, groups)
    for name, held in folds.items():
        left = {entry.label for source, entry in enumerate(dataset.entries) if source not in held}
        if lost := set(range(len(dataset.labels))) - left:
            raise FileError(
                dataset.folder, f"holding out {name} leaves no {dataset.labels[min(lost)]} to train on"
            )
    return folds


def _groups(dataset: Dataset, column: str | None) -> list[str]:
    groups = []
    for entry in dataset.entries:
        value = (manifest.row_for(entry.path) or {}).get((column or GROUP).lower())
        if column and not value:
            raise FileError(entry.path, f"no manifest.csv gives its {column!r}")
        groups.append(value or str(entry.path))
    return groups


def _stratified(request: EvaluateRequest, groups: list[str]) -> dict[str, set[int]]:
    dataset = request.dataset
    labels = np.array([entry.label for entry in dataset.entries])
    names, numbers = np.unique(groups, return_inverse=True)
    fewest, label = min(
        (len(set(numbers[labels == place])), name) for place, name in enumerate(dataset.labels)
    )
    if fewest < 2:
        raise FileError(
            dataset.folder, f"{label} has only one independent recording or group, and folds need two"
        )
    if fewest < request.folds:
        note(f"Using {fewest} folds, since {printable(label)} has only {fewest} independent groups.")
    shuffled = np.random.default_rng(request.recipe.seed).permutation(len(names))[numbers]
    splits = StratifiedGroupKFold(min(fewest, request.folds)).split(labels, labels, shuffled)
    return {f"fold {number}": set(held.tolist()) for number, (_, held) in enumerate(splits, 1)}
