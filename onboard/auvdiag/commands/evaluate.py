"""`auvdiag evaluate`: missions are scored here, and everything else is handed to the training package."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auvdiag.commands.options import Number, read_options
from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag.recordings import ReadOptions


def _for_classifiers() -> click.Command:
    command: click.Command = import_module("auvdiag_training.commands.evaluate").command
    return command


class Evaluate(click.Command):
    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        try:
            context = super().make_context(info_name, list(args), parent, **extra)
            if context.params["leave_out"] or _holds_missions(
                context.params["folder"], context.params["model"]
            ):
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
    from auvdiag import recordings
    from auvdiag.evaluation.folders import LEARN
    from auvdiag.learn import labels
    from auvdiag.models.model import load_model

    if model is not None:
        card = load_model(model).card
        return card.kind == "navigation" and (card.role == "baseline" or labels.has_table(folder))
    if (folder / LEARN).is_dir():
        return True
    # A classifier needs faults to learn from. Those of vibration may be named in a manifest.
    paths = recordings.find(folder)
    faulty = any(span.is_fault for path in paths for span in labels.spans(path, folder))
    return bool(paths) and not faulty and not any(map(recordings.manifest.row_for, paths))


@click.command(cls=Evaluate)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--model", help="Score this model, a built-in name or a path.")
@click.option("--leave-out", is_flag=True, help="Leave each dive out in turn, even if faults are labelled.")
@click.option(
    "--inject/--no-inject",
    default=None,
    help="Inject faults into the healthy logs.  [default: if no fault is labelled]",
)
@click.option(
    "--slip", type=Number(1e-6, 1e6), help="A fin's injected slip, in its command's unit.  [default: 5]"
)
@click.option("--as-logged", is_flag=True, help="Leave out the runs at default rates and with loss.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Dives or folds to run at once.")
@click.option("--dask", metavar="ADDRESS", help="Run them on this Dask scheduler's cluster.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@read_options
def command(
    folder: Path,
    model: str | None,
    leave_out: bool,
    inject: bool | None,
    slip: float | None,
    as_logged: bool,
    jobs: int,
    dask: str | None,
    as_json: bool,
    options: "ReadOptions",
) -> None:
    """Score a model on whole dives: faults named, false alarms and coverage.

    FOLDER's labels.csv says which fault began when; all other time is healthy. Where no fault is labelled,
    faults are injected. Without --model, a baseline is learnt from FOLDER/learn, whose logs are not scored.
    With no such folder, each dive is judged by a baseline learnt from the others. All is done as logged, at
    ArduSub's default rates, and with 40% of the packets lost.
    """
    import msgspec

    from auvdiag.evaluation.conditions import CONDITIONS
    from auvdiag.evaluation.folders import LEARN, open_logs, trials_for
    from auvdiag.evaluation.table import mission_tables
    from auvdiag.evaluation.trials import run_trials
    from auvdiag.learn.injection import SLIP

    folder = folder.absolute()
    if leave_out and (model or (folder / LEARN).is_dir()):
        raise click.UsageError(f"--leave-out learns its own models, so it takes no --model or {LEARN}/.")
    logs = open_logs(folder, options)
    if inject is None:
        inject = not any(log.faults for log in logs)
    trials = trials_for(folder, logs, options, model, (slip or SLIP) if inject else None)
    results = run_trials(trials, list(CONDITIONS)[: 1 if as_logged else None], jobs, dask)
    scores = {name: [dive for trial in each for dive in trial] for name, each in results.items()}
    if as_json:
        click.echo(msgspec.json.encode(scores))
        return
    dives = [dive for trial in trials for dive in trial.dives]
    notes = [f"{len(logs)} recording{'s' * (len(logs) != 1)}. In brackets: 95% intervals."]
    notes += [f"One dive, counted once: {', '.join(log.name for log in it)}." for it in dives if len(it) > 1]
    notes += [
        f"{log.name} is the only dive, so it is learnt up to {log.from_s:.0f} s and judged from there. "
        "That flatters the result: other days differ more."
        for log, *_ in dives
        if log.from_s > (options.from_s or 0.0)
    ]
    sections = (f"{name.capitalize()}\n\n{mission_tables(each)}" for name, each in scores.items())
    click.echo("\n\n".join(["\n".join(printable(note, 2000) for note in notes), *sections]))
