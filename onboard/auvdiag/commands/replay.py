import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.connection import CONFIG_FILE
from auvdiag.commands.options import read_options

if TYPE_CHECKING:
    from auvdiag.models.card import Fill
    from auvdiag.recordings import ReadOptions


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--model", "models", multiple=True, metavar="NAME|FILE", help="Repeat it for several models.")
@click.option("--config", type=CONFIG_FILE, help="Take models and alarm settings from a configuration.")
@click.option("--fill", type=click.Choice(["forward", "local_mean"]), help="How lost readings are filled.")
@click.option("--together", is_flag=True, help="The files are one mission, and begin at the same moment.")
@click.option("--json", "as_lines", is_flag=True, help="Print every message as a line of JSON.")
@click.option("--report", type=click.Path(path_type=Path), metavar="OUT.html", help="Write a mission report.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Files at a time, without --json.")
@read_options
def command(
    files: tuple[Path, ...],
    models: tuple[str, ...],
    config: Path | None,
    fill: "Fill | None",
    together: bool,
    as_lines: bool,
    report: Path | None,
    jobs: int,
    options: "ReadOptions",
) -> None:
    """Diagnose recordings or folders of them, each through a fresh engine.

    A Haizhe dive gets the haizhe model, and the daemon's own recordings the models that they hold. Other
    files get only the sensor checks, unless --model or --config is given.
    """
    from auvdiag.errors import FileError
    from auvdiag.jobs import as_finished
    from auvdiag.recordings.missions import gather
    from auvdiag.replay.player import Choices, cached_model
    from auvdiag.replay.printing import overview, story
    from auvdiag.replay.run import replay
    from auvdiag.text import printable

    settings = None
    if config:
        from auvdiag.config import load_config, load_setup

        settings = load_setup(load_config(config), config).settings
    for name in models:
        cached_model(name)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise FileError(report, "a report's name must end in .html")
    missions = gather(files, together)
    choices = Choices(options, settings, models, fill)
    if report:
        from auvdiag.report import Chart, write_overview, write_report
    if report and len(missions) == 1:
        chart = Chart()
        summaries = [replay(missions[0], choices, as_lines, chart.add)]
        if not summaries[0].error:
            write_report(report, summaries[0], chart)
    else:
        work = [(mission, choices, as_lines) for mission in missions]
        done = dict(as_finished(replay, work, 1 if as_lines else jobs))
        summaries = [done[index] for index in range(len(work))]
        if report:
            write_overview(report, summaries)
    if as_lines:
        for note in (note for summary in summaries for note in summary.notes):
            click.echo(f"auvdiag: {printable(note)}", err=True)
    elif len(summaries) > 1:
        click.echo(overview(summaries))
    elif not summaries[0].error:
        click.echo(story(summaries[0]))
    errors = [summary.error for summary in summaries if summary.error]
    for error in errors:
        click.echo(f"auvdiag: {printable(error, 2000)}", err=True)
    sys.exit(2 if errors else 0)
