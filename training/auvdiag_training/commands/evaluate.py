from pathlib import Path
from typing import Any

import click

from auvdiag.errors import FileError
from auvdiag_training.commands.options import comma_list, prepare, refuse_options, training_options

TRAINING_ONLY = ["arch", "epochs", "risk_weight", "window", "channels", "trim_deg", "axes"]
FOLDS_ONLY = ["paper", "unseen", "folds", "repeats", "group_by", "hold_out"]


@click.command("evaluate")
@click.option("--model", help="Score this model, a built-in name or a path, instead of cross-validating.")
@click.option("--paper", is_flag=True, help="Run the paper's experiments on its networks.")
@click.option("--unseen", is_flag=True, help="Also train without each fault in turn, and play it.")
@training_options
@click.option("--folds", type=click.IntRange(2, 100), default=5, help="Folds of the cross-validation.")
@click.option("--repeats", type=click.IntRange(1, 100), help="Repeat with this many seeds, from --seed up.")
@click.option("--group-by", metavar="COLUMN", help="The column of manifest.csv or labels.csv to fold by.")
@click.option("--hold-out", metavar="A,B", callback=comma_list, help="The values of that column to test on.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Folds to run at once.")
@click.option("--dask", metavar="ADDRESS", help="Run the folds on this Dask scheduler's cluster.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for results.json, plots and finished folds. The same command then resumes.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def command(
    model: str | None, jobs: int, dask: str | None, out: Path | None, as_json: bool, **given: Any
) -> None:
    """Score a model on a labelled folder, or cross-validate an architecture.

    DATA is laid out as for `auvdiag train`. Where it holds train/ and test/, that split is used in
    place of folds. Every figure comes from the exported model, run through the engine.
    """
    from msgspec import structs

    from auvdiag.models.model import load_model
    from auvdiag.models.save import check_writable
    from auvdiag_training.evaluation.jobs import Workers
    from auvdiag_training.evaluation.results import print_results, save_results, to_json
    from auvdiag_training.evaluator import Plan, cross_validate, score_model
    from auvdiag_training.progress import note

    if given["paper"]:
        refuse_options(["arch", "fill", "unseen"], "with --paper, which runs the paper's experiments")
    if out:
        if not (out / "finished").is_dir() and (any(out.glob("*.png")) or (out / "results.json").exists()):
            raise FileError(out, "holds plots or results that are not from `evaluate`; choose another folder")
        check_writable(out / "finished")
    workers = Workers(jobs, dask, out / "finished" if out else None)
    if model:
        refuse_options(TRAINING_ONLY + FOLDS_ONLY, "with --model, which trains nothing")
        loaded = load_model(model)
        given["options"] = structs.replace(given["options"], needs_g=loaded.card.in_g)
        results = score_model(loaded, *prepare(given, training=False), workers)
    else:
        dataset, choices = prepare(given)
        if not out:
            note("With --out FOLDER, this run would save plots and could resume.")
        results = cross_validate(
            dataset, choices, Plan(**{name: given[name] for name in FOLDS_ONLY}), workers
        )
    if out:
        save_results(results, out)
    if as_json:
        click.echo(to_json(results), nl=False)
    else:
        print_results(results)
