"""Which recordings are held out together. Neither a recording nor a group is ever split."""

from typing import NamedTuple

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.learn.folds import grouped_folds
from auvdiag.text import printable
from auvdiag_training.dataset import Dataset, Recording

# The column that marks recordings which are not independent of each other.
GROUP = "group"


class Fold(NamedTuple):
    name: str
    seed: int
    held: tuple[Recording, ...]


def make_folds(
    dataset: Dataset, count: int, seed: int, group_by: str | None = None, hold_out: tuple[str, ...] = ()
) -> list[Fold]:
    recordings = dataset.recordings
    if hold_out and not group_by:
        raise AuvdiagError("--hold-out needs --group-by, to say which column its values are in")
    if test := tuple(each for each in recordings if each.test):
        if group_by:
            raise FileError(dataset.name, "is already split into train/ and test/, so takes no --group-by")
        return [Fold("the official split", seed, test)]
    groups = [each.cells.get((group_by or GROUP).lower()) or each.name for each in recordings]
    if lacking := [each.name for each in recordings if group_by and not each.cells.get(group_by.lower())]:
        raise FileError(lacking[0], f"neither a manifest.csv nor a labels.csv gives its {group_by!r}")
    values = list(dict.fromkeys(groups))
    if missing := set(hold_out) - set(values):
        raise FileError(
            dataset.name, f"no recording has {group_by} {min(missing)!r}, only {printable(', '.join(values))}"
        )
    if hold_out or (group_by and len(values) <= count):
        held = {f"{group_by} {value}": {value} for value in hold_out or values}
    else:
        places = [(group, label) for group, it in zip(groups, recordings, strict=True) for label in it.labels]
        names, labels = zip(*places, strict=True)
        for label in dataset.labels:
            if len({name for name, own in places if own == label}) < 2:
                raise FileError(
                    dataset.name, f"{label} has only one independent recording, and folds need two"
                )
        folds = enumerate(grouped_folds(names, count, labels, seed), 1)
        held = {f"fold {number}": {names[place] for place in own} for number, own in folds}
    made = [
        Fold(name, seed, tuple(it for it, group in zip(recordings, groups, strict=True) if group in own))
        for name, own in held.items()
    ]
    for fold in made:
        if lost := set(dataset.labels) - {
            it for each in dataset.without(fold.held).recordings for it in each.labels
        }:
            raise FileError(dataset.name, f"holding out {fold.name} leaves no {min(lost)} to train on")
    return made
