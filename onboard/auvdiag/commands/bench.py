import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.options import Number, read_options

if TYPE_CHECKING:
    from auvdiag.recordings import ReadOptions

MAX_SAMPLES = 2000


@click.command("bench")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--model", "models", multiple=True, metavar="NAME|FILE", help="One for each file, in order.")
@click.option("--seconds", type=Number(3, 600), default=10.0, help="For each measurement of the daemon.")
@click.option("--no-daemon", is_flag=True, help="Time only the diagnosis itself, in some ten seconds.")
@read_options
def command(
    files: tuple[Path, ...], models: tuple[str, ...], seconds: float, no_daemon: bool, options: "ReadOptions"
) -> None:
    """Measure the cost of diagnosis on this computer, beside the two papers' networks.

    It uses the simulators and their models, unless given a navigation or vibration recording with its own.
    """
    import itertools

    from auvdiag import recordings
    from auvdiag.benchmark import Figure, live, pipeline
    from auvdiag.events import NavSample, VibPacket
    from auvdiag.models.model import builtin_names, load_model
    from auvdiag.simulator import quadrotor, thruster

    if len(files) != len(models):
        raise click.UsageError("Give one --model for each file.")
    load = live.Load(
        list(quadrotor.dive(60, seed=7)), "sim-nav", list(thruster.spin(5, seed=7)), "sim-thruster"
    )
    for path, name in zip(files, models, strict=True):
        samples = list(itertools.islice(recordings.samples(path, options), MAX_SAMPLES))
        name = name if name in builtin_names() else str(Path(name).absolute())
        if load_model(name).card.kind == "navigation":
            load = load._replace(
                nav=[each for each in samples if isinstance(each, NavSample)], nav_model=name
            )
        else:
            load = load._replace(
                vib=[each for each in samples if isinstance(each, VibPacket)], vib_model=name
            )
        if min(len(load.nav), len(load.vib)) < 2:
            raise click.UsageError(f"{path} holds too little data of the kind that {name} takes.")

    yardstick_us = pipeline.bare_timer(pipeline.YARDSTICK)(500)
    for figure in itertools.chain(
        [Figure("bare call, BiLSTM-Attention", yardstick_us, "µs")],
        [Figure("bare call, CLSTM-CNN-Attention", pipeline.bare_timer("rotor-clstm")(500), "µs")],
        pipeline.figures(load.nav, load_model(load.nav_model)),
        pipeline.figures(load.vib, load_model(load.vib_model)),
        () if no_daemon or sys.platform != "linux" else live.figures(load, seconds),
    ):
        click.echo(figure)
