import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.connection import CONFIG_FILE
from auvdiag.commands.options import Command, read_options
from auvdiag.errors import FileError
from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag.models.card import Fill
    from auvdiag.recordings import ReadOptions
    from auvdiag.replay.player import Choices
    from auvdiag.replay.summary import Summary


def replay_options(command: Command) -> Command:
    """What `replay` and `season` share."""
    path = click.Path(path_type=Path, readable=False)
    for option in (
        read_options,
        click.option(
            "--dask", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same files."
        ),
        click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Files at a time."),
        click.option("--report", type=path, metavar="OUT.html", callback=_html, help="Write a report."),
        click.option(
            "--config", type=CONFIG_FILE, help="Take models and alarm settings from a configuration."
        ),
        click.option(
            "--model", "models", multiple=True, metavar="NAME|FILE", help="Repeat it for several models."
        ),
        click.argument("files", nargs=-1, required=True, type=path),
    ):
        command = option(command)
    return command


def _html(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise FileError(path, "a report's name must end in .html")
    return path


@click.command("replay")
@click.option("--fill", type=click.Choice(["forward", "local_mean"]), help="How lost readings are filled.")
@click.option("--together", is_flag=True, help="The files are one mission, and begin at the same moment.")
@click.option(
    "--json", "as_lines", is_flag=True, help="Print every message as a line of JSON, a file at a time."
)
@replay_options
def command(
    files: tuple[Path, ...],
    models: tuple[str, ...],
    config: Path | None,
    fill: "Fill | None",
    together: bool,
    as_lines: bool,
    report: Path | None,
    jobs: int,
    dask: str | None,
    options: "ReadOptions",
) -> None:
    """Diagnose recordings or folders of them, each through a fresh engine.

    A Haizhe dive gets the haizhe model, and the daemon's own recordings the models that they hold. Other
    files get only the checks that need no model, unless --model or --config is given.
    """
    from auvdiag.recordings.missions import gather
    from auvdiag.replay.printing import overview_text, summary_text
    from auvdiag.report.batch import Wanted, replay_all

    choices = choose(options, config, models, fill)
    outcomes = replay_all(gather(files, together), choices, Wanted(as_lines, html=bool(report)), jobs, dask)
    summaries = [outcome.summary for outcome in outcomes]
    written = None
    if report and (len(outcomes) > 1 or outcomes[0].html):
        from auvdiag.report.page import write_mission, write_overview

        if len(outcomes) > 1:
            write_overview(report, summaries, [outcome.html for outcome in outcomes])
        else:
            write_mission(report, summaries[0], outcomes[0].html or "")
        written = report
    if as_lines:
        for note in (note for summary in summaries for note in summary.notes):
            click.echo(f"auvdiag: {printable(note)}", err=True)
    elif len(summaries) > 1:
        click.echo(overview_text(summaries))
    elif not summaries[0].error:
        click.echo(summary_text(summaries[0]))
    finish(summaries, [written], as_lines)


def choose(
    options: "ReadOptions", config: Path | None, models: tuple[str, ...], fill: "Fill | None" = None
) -> "Choices":
    """A bad model or configuration is refused here, once, and not for each file."""
    from auvdiag.replay.player import Choices, cached_model

    settings = None
    if config:
        from auvdiag.config import load_config, load_setup

        settings = load_setup(load_config(config.absolute()), config).settings
    for name in models:
        cached_model(name)
    return Choices(options, settings, models, fill)


def finish(summaries: Sequence["Summary"], written: Sequence[Path | None], as_json: bool) -> None:
    for path in filter(None, written):
        click.echo(printable(f"Wrote {path}", 2000), err=as_json)
    errors = [summary.error for summary in summaries if summary.error]
    for error in errors:
        click.echo(f"auvdiag: {printable(error, 2000)}", err=True)
    sys.exit(2 if errors else 0)
