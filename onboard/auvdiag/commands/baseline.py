"""`auvdiag baseline`: a model of normal from healthy recordings alone."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.options import read_options
from auvdiag.errors import FileError
from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag.recordings import ReadOptions

# With fewer seconds than this a baseline works, but has probably not seen all that is normal.
AMPLE_S = {"navigation": 600, "vibration": 60}


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The .onnx file to write."
)
@click.option(
    "--kind", type=click.Choice(list(AMPLE_S)), help="What to learn, where the recordings hold both."
)
@click.option("--ignore", multiple=True, metavar="CHANNEL", help="Leave a channel out. May be repeated.")
@click.option("--force", is_flag=True, help="Replace --out even if it is not a baseline of the same kind.")
@read_options
def command(
    files: tuple[Path, ...],
    out: Path,
    kind: str | None,
    ignore: tuple[str, ...],
    force: bool,
    options: "ReadOptions",
) -> None:
    """Learn a vehicle from healthy recordings, or folders of them.

    Where the logs hold thrust commands, the model names the part that fails. For whatever else is unlike
    the logs it warns of an `anomaly`. Give it logs that cover the speeds and manoeuvres that you fly. Time
    that labels.csv or a folder's name calls faulty is left out, and so is a log that shows a fault, another
    vehicle or no diving.

    It tests itself on diving that it did not learn from, and says what it can catch. A model that fails
    that test is still written.
    """
    from auvdiag.learn.description import describe_baseline
    from auvdiag.learn.sources import learn_files
    from auvdiag.models.save import check_replaceable, save_model

    if out.suffix.lower() != ".onnx":
        raise FileError(out, "a model's name must end in .onnx")
    check_out = partial(check_replaceable, out, role="baseline", force=force)
    model = learn_files(files, options, out.stem, kind, ignore, check_kind=check_out)
    save_model(model, out, force)
    card = model.card
    count, seconds = card.origin["recordings"], card.origin["seconds"]
    lines = list(describe_baseline(card))
    if seconds < AMPLE_S[card.kind]:
        lines.insert(
            0, ("note", f"expect false alarms from what these {seconds} s do not show; more is better")
        )
    title = f"{out}: a {card.kind} baseline from {seconds} s in {count} recording{'s' * (count != 1)}"
    for line in (title, *(f"  {heading:9} {text}" for heading, text in lines)):
        click.echo(printable(line, 2000))
