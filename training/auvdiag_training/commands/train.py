from pathlib import Path
from typing import Any

import click

from auvdiag_export.commands.export import force_option, out_option, write_model
from auvdiag_training.commands.options import prepare, training_options


@click.command("train")
@out_option
@force_option
@training_options
@click.option("--credit", help="Who made the data, and its licence. Stored in the model.")
@click.option(
    "--run",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to save the Keras run, in place of a .run folder beside the model.",
)
def command(out: Path, force: bool, run: Path | None, **given: Any) -> None:
    """Train a classifier on labelled recordings, and export it.

    DATA holds a labels.csv, or one folder of recordings for each label, with the healthy one named
    `normal`. CSV files and logs make a navigation model; WAV files make a vibration model. Where DATA
    holds train/ and test/, only train/ is used. A model that does no better than chance on held-out
    recordings is not written.
    """
    from msgspec import structs

    from auvdiag.models.save import check_replaceable
    from auvdiag_export.runs import check_run_folder, save_run
    from auvdiag_training import recipes
    from auvdiag_training.evaluator import held_out_scores

    dataset, choices = prepare(given)
    run = run or out.with_suffix(".run")
    check_replaceable(out, dataset.kind, "classifier", force)
    check_run_folder(run)
    trained = recipes.train(dataset.without(), choices)
    origin = trained.card.origin | {"scores": held_out_scores(dataset.without(), choices)}
    trained = trained._replace(card=structs.replace(trained.card, name=out.stem, origin=origin))
    save_run(trained, run)
    write_model(trained, out, force)
