"""What the user asked of `train` or `evaluate`.

The packages `navigation` and `vibration` each answer with `train(TrainRequest) -> Run` and
`evaluate(EvaluateRequest) -> Results`. The commands save, export and print.
"""

from msgspec import Struct

from auvdiag.models.card import Fill
from auvdiag.models.model import Model
from auvdiag_training.dataset import Dataset
from auvdiag_training.jobs import Workers

DEFAULT_ARCH = "default"


class Recipe(Struct, frozen=True, kw_only=True):
    """How to train. None leaves the choice to the architecture."""

    arch: str = DEFAULT_ARCH
    seed: int = 0
    epochs: int | None = None
    # Navigation: the minimum-risk loss's λ, the fill method and the window's length in steps.
    risk_weight: float = 1.0
    fill: Fill | None = None
    window: int | None = None
    # Navigation: the only channels to use.
    channels: tuple[str, ...] = ()
    # Navigation, default recipe: the spread of the random roll and pitch offsets that it trains with.
    trim_deg: float = 0.0
    # Vibration: how many of the axes x, y, z to use.
    axes: int | None = None


class TrainRequest(Struct, frozen=True, kw_only=True):
    dataset: Dataset
    recipe: Recipe
    name: str


class EvaluateRequest(Struct, frozen=True, kw_only=True):
    dataset: Dataset
    recipe: Recipe = Recipe()
    # Scored as it is. Where None, the recipe is cross-validated.
    model: Model | None = None
    workers: Workers = Workers()
    # Run the paper's experiments, on its networks.
    paper: bool = False
    folds: int = 5
    # Repeat with this many seeds, counting up from the recipe's.
    repeats: int | None = None
    # Vibration: the manifest column that makes the folds, and the values of it to hold out in turn.
    group_by: str | None = None
    hold_out: tuple[str, ...] = ()
