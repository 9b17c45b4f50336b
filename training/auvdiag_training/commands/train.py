from pathlib import Path
from typing import Any

import click

from auvdiag_export.commands.export import out_option, write_model
from auvdiag_training.commands.options import prepare, training_options


@click.command("train")
@out_option
@training_options
@click.option("--credit", help="Who made the data, and its licence. Stored in the model.")
@click.option(
    "--run",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to save the Keras run, in place of a .run folder beside the model.",
)
def command(out: Path, run: Path | None, **given: Any) -> None:
    """Train a classifier on a folder per label, and export it.

    DATA holds one folder of recordings for each label, and the healthy one is named `normal`.
    CSV files and logs make a navigation model; WAV files make a vibration model. Where DATA holds
    train/ and test/, only train/ is used.
    """
    from auvdiag.models.save import check_writable
    from auvdiag_export.runs import check_run_folder, save_run
    from auvdiag_training.request import TrainRequest

    dataset, recipe, package = prepare(given)
    run = run or out.with_suffix(".run")
    check_writable(out.parent)
    check_run_folder(run)
    trained = package.train(TrainRequest(dataset=dataset, recipe=recipe, name=out.stem))
    save_run(trained, run)
    write_model(trained, out)
