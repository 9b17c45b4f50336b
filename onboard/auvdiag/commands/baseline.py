"""`auvdiag baseline`: a model of normal from healthy recordings alone."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.options import read_options
from auvdiag.errors import FileError
from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag.models.card import Card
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
@read_options
def command(
    files: tuple[Path, ...], out: Path, kind: str | None, ignore: tuple[str, ...], options: "ReadOptions"
) -> None:
    """Learn what is normal from healthy recordings, or folders of them.

    The model reports `anomaly`, with the channels most responsible, when the vehicle or thruster
    behaves otherwise. Give it logs that cover the speeds and manoeuvres that you fly.
    """
    from auvdiag.learn.sources import learn_files
    from auvdiag.models.save import save_model

    if out.suffix.lower() != ".onnx":
        raise FileError(out, "a model's name must end in .onnx")
    model = learn_files(files, options, out.stem, kind, ignore)
    save_model(model, out)
    for line in _summary(model.card, out):
        click.echo(printable(line, 2000))


def _summary(card: "Card", out: Path) -> list[str]:
    origin = card.origin
    count, seconds = origin["recordings"], origin["seconds"]
    lines = [
        f"{out}: a {card.kind} baseline from {seconds} s in {count} recording{'s' * (count != 1)}",
        f"  watches   {', '.join(card.channels)} at {card.rate_hz:g} Hz",
    ]
    if card.context != "any":
        lines.append(f"  judges    while the vehicle is {card.context}")
    if origin.get("follows_thrust"):
        lines.append("  expects   the response that the thrust commands call for")
    left_out = origin.get("left_out", {})
    for why in dict.fromkeys(left_out.values()):
        lines.append(f"  left out  {', '.join(name for name in left_out if left_out[name] == why)}: {why}")
    if seconds < AMPLE_S[card.kind]:
        lines.append(
            f"  note      expect false alarms from what these {seconds} s do not show; more is better"
        )
    return lines
