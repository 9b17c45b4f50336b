"""The options that `train` and `evaluate` share: which data, and how to train on it."""

import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from auvdiag.commands.options import read_options

if TYPE_CHECKING:
    from auvdiag_training.dataset import Dataset
    from auvdiag_training.request import Recipe

# Options that mean something for one kind of data only, by parameter name.
ONLY_FOR = {
    **dict.fromkeys(("risk_weight", "fill", "window", "channels", "trim_deg"), "navigation"),
    **dict.fromkeys(("axes", "group_by", "hold_out"), "vibration"),
}


def comma_list(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (item.strip() for item in (text or "").split(",")))))


def _finite(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if not math.isfinite(value):
        raise click.BadParameter("must be a finite number")
    return value


_OPTIONS = (
    click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path)),
    click.option(
        "--arch",
        default="default",
        help="Navigation: default, or the paper's lstm, bilstm or bilstm-attention, each with -ce or "
        "-miniloss added. Vibration: default, clstm-cnn-attention, wdcnn, lstm or cnn.",
    ),
    click.option("--labels", metavar="A,B", callback=comma_list, help="Use only these labels."),
    click.option(
        "--costs",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A TOML file of `label = cost of missing it`, or `label = { diagnosed = cost }`.",
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**31), default=0, help="Seeds folds, augmentation and weights."
    ),
    click.option(
        "--epochs", type=click.IntRange(1, 100_000), help="In place of the architecture's own number."
    ),
    click.option(
        "--lambda",
        "risk_weight",
        type=click.FloatRange(0, 1000),
        default=1.0,
        callback=_finite,
        help="Navigation: the weight of cost in the minimum-risk loss.",
    ),
    click.option(
        "--fill", type=click.Choice(["forward", "local_mean"]), help="Navigation: how losses are filled."
    ),
    click.option(
        "--window", type=click.IntRange(8, 4096), help="Navigation: the window in steps, in place of 196."
    ),
    click.option(
        "--channels", metavar="A,B", callback=comma_list, help="Navigation: use only these channels."
    ),
    click.option(
        "--trim",
        "trim_deg",
        type=click.FloatRange(0, 45),
        default=0.0,
        callback=_finite,
        help="Navigation, default recipe: degrees by which roll and pitch trim vary from day to day.",
    ),
    click.option("--axes", type=click.IntRange(1, 3), help="Vibration: use only the first axes."),
    read_options,
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def prepare(given: dict[str, Any], *, training: bool = True) -> tuple["Dataset", "Recipe", ModuleType]:
    """The data set and recipe that `training_options` describe, and the package for that kind of data."""
    from auvdiag_training.dataset import list_dataset
    from auvdiag_training.request import Recipe

    dataset = list_dataset(
        given["data"],
        given["options"],
        only=given["labels"],
        costs=given["costs"],
        credit=given.get("credit") or "",
        training=training,
    )
    misplaced = [name for name, kind in ONLY_FOR.items() if kind != dataset.kind]
    refuse_options(misplaced, f"to {dataset.kind} data")
    recipe = Recipe(**{name: given[name] for name in Recipe.__struct_fields__})
    return dataset, recipe, import_module(f"auvdiag_training.{dataset.kind}")


def refuse_options(names: list[str], when: str) -> None:
    """An option that would be ignored is an error, so that nobody believes that it took effect."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{parameter.opts[0]} does not apply {when}")
