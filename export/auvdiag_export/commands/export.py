from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag_export.runs import Run


def _model_path(ctx: click.Context, param: click.Parameter, path: Path) -> Path:
    # Also keeps a slip of the hand from writing over a recording.
    if path.suffix.lower() != ".onnx":
        raise click.BadParameter("a model file's name must end in .onnx")
    return path


out_option = click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_model_path,
    help="The model file to write, such as my-vehicle.onnx.",
)
force_option = click.option("--force", is_flag=True, help="Replace a model of another kind.")


@click.command("export")
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@out_option
@force_option
def command(run: Path, out: Path, force: bool) -> None:
    """Convert a saved Keras run to a model file.

    RUN is the .run folder that `auvdiag train` leaves beside its model. The export fails unless
    ONNX matches Keras within 1e-4 and the graph has no Loop.
    """
    from auvdiag_export.runs import load_run

    write_model(load_run(run), out, force)


def write_model(run: "Run", out: Path, force: bool) -> None:
    from auvdiag.models.save import save_model
    from auvdiag_export.convert import export

    model = export(run)
    save_model(model, out, force)
    click.echo(printable(f"Wrote {out} ({len(model.graph) / 1000:.0f} kB): {', '.join(run.card.labels)}"))
