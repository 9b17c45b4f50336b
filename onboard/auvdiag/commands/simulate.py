"""`auvdiag simulate`: labelled recordings for trying things out, and for the built-in `sim-` models."""

import math
from pathlib import Path

import click

from auvdiag.errors import FileError

# Recordings per label and seconds in each. Every recording has its own trim or mounting, so many
# short ones teach more than a few long ones; a dive needs a minute to fly several manoeuvres.
SIZES = {"navigation": (24, 60.0), "vibration": (40, 2.0), "missions": (2, 400.0)}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--kind",
    type=click.Choice(list(SIZES)),
    default="navigation",
    help="Dives by label, a thruster, or an eight-thruster vehicle whose faults begin mid-dive.",
)
@click.option(
    "--count",
    type=click.IntRange(1, 1000),
    help="Recordings per label: 24 dives, 40 WAV files or 2 healthy missions.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(1, 86_400),
    help="Length of each: 60 for a dive, 2 for WAV, 400 for a healthy mission.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed writes the same files.")
def command(folder: Path, kind: str, count: int | None, seconds: float | None, seed: int) -> None:
    """Write simulated recordings into FOLDER, which must be new or empty."""
    from auvdiag.simulator.dataset import write_dives, write_missions, write_spins

    count, seconds = count or SIZES[kind][0], seconds or SIZES[kind][1]
    if math.isnan(seconds):
        raise click.BadParameter("must be a number", param_hint="--seconds")
    if folder.exists() and any(folder.iterdir()):
        raise FileError(folder, "is not empty; simulated recordings go in a new or empty folder")
    if kind == "missions":
        written = len(list(write_missions(folder, count, seconds, seed)))
        click.echo(f"{folder}: {written} simulated dives in learn, healthy and faulty, with labels.csv")
        return
    write = write_dives if kind == "navigation" else write_spins
    labels = dict.fromkeys(path.parent.name for path in write(folder, count, seconds, seed))
    click.echo(f"{folder}: {count} simulated recordings of {seconds:g} s for each of {', '.join(labels)}")
