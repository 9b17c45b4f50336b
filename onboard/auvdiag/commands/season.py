from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.replay import choose, finish, replay_options
from auvdiag.errors import FileError

if TYPE_CHECKING:
    from auvdiag.recordings import ReadOptions


@click.command("season")
@click.option("--json", "as_json", is_flag=True, help="Print the figures and changes as one JSON object.")
@click.option("--csv", type=click.Path(path_type=Path), metavar="OUT.csv", help="Write a row for each dive.")
@replay_options
def command(
    files: tuple[Path, ...],
    models: tuple[str, ...],
    config: Path | None,
    as_json: bool,
    csv: Path | None,
    report: Path | None,
    jobs: int,
    dask: str | None,
    options: "ReadOptions",
) -> None:
    """Follow each part's wear over several dives of one vehicle, and say what has changed for good.

    Dives are put in order of date, if all have one. Thrust, buoyancy and the battery's resistance need the
    vehicle's model, from `auvdiag baseline`.
    """
    import msgspec

    from auvdiag.recordings.missions import gather
    from auvdiag.report.batch import replay_season
    from auvdiag.report.season import is_season_csv, season_of, season_text, write_csv

    if csv and csv.is_file() and csv.stat().st_size and not is_season_csv(csv):
        raise FileError(csv, "it exists and is no season's table; choose another name")
    choices = choose(options, config, models)
    # The table of an earlier run may lie among the dives.
    missions = [each for each in gather(files, False) if not is_season_csv(each.paths[0])]
    if not missions:
        raise FileError(files[0], "it holds no recordings")
    outcomes = replay_season(missions, choices, bool(report), jobs, dask)
    summaries = [outcome.summary for outcome in outcomes]
    season = season_of([(outcome.summary, outcome.wear) for outcome in outcomes])
    if csv:
        write_csv(csv, season)
    if report:
        from auvdiag.report.page import write_overview

        write_overview(report, summaries, [outcome.html for outcome in outcomes], season)
    click.echo(msgspec.json.encode(season) if as_json else season_text(season))
    finish(summaries, [csv, report], as_json)
