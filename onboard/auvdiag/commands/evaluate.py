"""`auvdiag evaluate`: missions are scored here, and everything else is handed to the training package."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auvdiag.commands.options import read_options
from auvdiag.errors import FileError

if TYPE_CHECKING:
    from auvdiag.recordings import ReadOptions

# The subfolder that holds the logs to learn from, which are never scored.
LEARN = "learn"


def _for_classifiers() -> click.Command:
    command: click.Command = import_module("auvdiag_training.commands.evaluate").command
    return command


class Evaluate(click.Command):
    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        try:
            context = super().make_context(info_name, list(args), parent, **extra)
            if _holds_missions(context.params["folder"], context.params["model"]):
                return context
        except click.NoSuchOption:
            pass
        return _for_classifiers().make_context(info_name, args, parent, **extra)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        other = _for_classifiers()
        with formatter.section("For classifiers"):
            other.format_help_text(ctx, formatter)
            formatter.write_paragraph()
            records = (param.get_help_record(ctx) for param in other.params)
            own = {record[0] for param in self.params if (record := param.get_help_record(ctx))}
            formatter.write_dl([record for record in records if record and record[0] not in own])


def _holds_missions(folder: Path, model: str | None) -> bool:
    from auvdiag.learn import labels
    from auvdiag.models.model import load_model

    if model is None:
        return (folder / LEARN).is_dir()
    card = load_model(model).card
    return card.kind == "navigation" and (card.role == "baseline" or labels.has_table(folder))


@click.command(cls=Evaluate)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--model", help="Score this model, a built-in name or a path.")
@click.option("--as-logged", is_flag=True, help="Leave out the runs at default rates and with loss.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Dives or folds to run at once.")
@click.option("--dask", metavar="ADDRESS", help="Run them on this Dask scheduler's cluster.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@read_options
def command(
    folder: Path,
    model: str | None,
    as_logged: bool,
    jobs: int,
    dask: str | None,
    as_json: bool,
    options: "ReadOptions",
) -> None:
    """Score a model on whole dives: faults named, false alarms and coverage.

    FOLDER's labels.csv says which fault began when; all other time is healthy. Each dive is replayed as
    logged, at ArduSub's default rates, and with 40% of its packets lost. Logs in FOLDER/learn are not
    scored: without --model, a baseline is learnt from them under each of those conditions.
    """
    import msgspec

    from auvdiag import recordings
    from auvdiag.evaluation.conditions import CONDITIONS
    from auvdiag.evaluation.scoring import score_file
    from auvdiag.evaluation.table import mission_tables
    from auvdiag.jobs import as_finished
    from auvdiag.models.model import load_model
    from auvdiag.recordings.missions import gather

    folder = folder.absolute()
    found = [path for path in recordings.find(folder) if not path.is_relative_to(folder / LEARN)]
    paths = [path for mission in gather(found, together=False) for path in mission.paths]
    paths = [path for path in paths if recordings.identify(path, options).kind != "vibration"]
    if not paths:
        raise FileError(folder, f"it holds no navigation recordings to score, outside {LEARN}/")
    names = list(CONDITIONS)[: 1 if as_logged else None]
    if model:
        graphs = dict.fromkeys(names, load_model(model).graph)
    else:
        from auvdiag.learn.sources import learn_files

        graphs = {
            name: learn_files([folder / LEARN], options, "baseline", condition=CONDITIONS[name]).graph
            for name in names
        }
    finished = dict(as_finished(score_file, [(path, folder, options, graphs) for path in paths], jobs, dask))
    scores = {name: [finished[index][name] for index in range(len(paths))] for name in names}
    if as_json:
        click.echo(msgspec.json.encode(scores))
        return
    sections = (f"{name.capitalize()}\n\n{mission_tables(dives)}" for name, dives in scores.items())
    click.echo("\n\n".join([f"{len(paths)} recordings. In brackets: 95% intervals.", *sections]))
