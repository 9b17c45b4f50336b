"""Picks the architecture's trainer."""

from collections.abc import Sequence

from auvdiag.errors import AuvdiagError
from auvdiag_export.runs import Run
from auvdiag_training.navigation.default import train_default
from auvdiag_training.navigation.dives import Dive
from auvdiag_training.navigation.paper import ARCHS, train_paper
from auvdiag_training.navigation.survey import Task
from auvdiag_training.request import DEFAULT_ARCH, Recipe


def check_arch(recipe: Recipe) -> None:
    if recipe.arch not in (DEFAULT_ARCH, *ARCHS):
        known = ", ".join((DEFAULT_ARCH, *ARCHS))
        raise AuvdiagError(f"no navigation architecture is named {recipe.arch!r}; there are {known}")


def train_run(dives: Sequence[Dive], task: Task, recipe: Recipe) -> Run:
    return (train_default if recipe.arch == DEFAULT_ARCH else train_paper)(dives, task, recipe)
