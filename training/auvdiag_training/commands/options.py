"""The options that `train` and `evaluate` share: which data, and how to train on it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auvdiag.commands.options import read_options

if TYPE_CHECKING:
    from auvdiag_training.dataset import Dataset
    from auvdiag_training.recipes import Choices

# Options that mean something for one kind of data only, by parameter name.
ONLY_FOR = {
    **dict.fromkeys(("risk_weight", "fill", "window", "channels", "trim_deg"), "navigation"),
    "axes": "vibration",
}


def comma_list(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (item.strip() for item in (text or "").split(",")))))


def _finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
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
        "--epochs", type=click.IntRange(1, 100_000), help="For the papers' networks, in place of their own."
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
        callback=_finite,
        help="Navigation, default recipe: degrees by which trim varies from day to day, in place of 1.",
    ),
    click.option("--axes", type=click.IntRange(1, 3), help="Vibration: use only the first axes."),
    read_options,
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def prepare(given: dict[str, Any], *, training: bool = True) -> tuple["Dataset", "Choices"]:
    """The data set and the choices that `training_options` describe."""
    from auvdiag_training.dataset import load_dataset
    from auvdiag_training.progress import note
    from auvdiag_training.recipes import PAPERS, Choices, check_arch

    dataset = load_dataset(
        given["data"],
        given["options"],
        only=given["labels"],
        costs=given["costs"],
        credit=given.get("credit") or "",
        training=training,
    )
    refuse_options(
        [name for name, kind in ONLY_FOR.items() if kind != dataset.kind], f"to {dataset.kind} data"
    )
    choices = Choices(
        **{name: given[name] for name in Choices.__struct_fields__ if given.get(name) is not None}
    )
    check_arch(dataset.kind, choices.arch)
    if choices.epochs and choices.arch not in PAPERS[dataset.kind] and not given.get("paper"):
        note("--epochs changes nothing, since this recipe is solved in one step.")
    return dataset, choices


def refuse_options(names: list[str], when: str) -> None:
    """An option that would be ignored is an error, so that nobody believes that it took effect."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{parameter.opts[0]} does not apply {when}")
