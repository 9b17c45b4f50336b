"""Every way to train a classifier. A recipe is a module with `train(dataset, choices) -> Run`."""

from importlib import import_module

from msgspec import Struct, structs

from auvdiag.errors import AuvdiagError
from auvdiag.models.card import Fill
from auvdiag_export.runs import Run
from auvdiag_training.dataset import Dataset, Recording

DEFAULT, RMS_CONTROL = "default", "rms"
# In the order of each paper's tables.
PAPERS = {
    "navigation": tuple(
        f"{body}-{loss}" for body in ("lstm", "bilstm", "bilstm-attention") for loss in ("ce", "miniloss")
    ),
    "vibration": ("clstm-cnn-attention", "wdcnn", "lstm", "cnn"),
}
# For each kind of data, each name that `--arch` takes and its module, which is imported only to train.
RECIPES = {
    "navigation": {
        DEFAULT: "navigation.default",
        **dict.fromkeys(PAPERS["navigation"], "papers.lstm"),
    },
    "vibration": {
        DEFAULT: "vibration.default",
        RMS_CONTROL: "vibration.default",
        **dict.fromkeys(PAPERS["vibration"], "papers.clstm"),
    },
}
# Ballast and mounting move roll and pitch from day to day with about this standard deviation.
TRIM_DEG = 1.0


class Choices(Struct, frozen=True, kw_only=True):
    """How to train. None leaves the choice to the recipe."""

    arch: str = DEFAULT
    seed: int = 0
    epochs: int | None = None
    # Navigation: the minimum-risk loss's λ, the fill method and the window's length in steps.
    risk_weight: float = 1.0
    fill: Fill | None = None
    window: int | None = None
    # Navigation: the only channels to use.
    channels: tuple[str, ...] = ()
    # Navigation, default recipe: the spread of the random roll and pitch offsets that it trains with.
    trim_deg: float = TRIM_DEG
    # Vibration: how many of the axes x, y, z to use.
    axes: int | None = None
    # Held-out recordings on which a network may draw its learning curves. They decide nothing.
    watched: tuple[Recording, ...] = ()


def check_arch(kind: str, arch: str) -> None:
    if arch not in RECIPES[kind]:
        raise AuvdiagError(f"no {kind} architecture is named {arch!r}; there are {', '.join(RECIPES[kind])}")


def train(dataset: Dataset, choices: Choices) -> Run:
    run: Run = import_module(f"{__package__}.{RECIPES[dataset.kind][choices.arch]}").train(dataset, choices)
    origin = dataset.origin() | {"architecture": choices.arch, "seed": choices.seed} | run.card.origin
    return run._replace(card=structs.replace(run.card, origin=origin))
