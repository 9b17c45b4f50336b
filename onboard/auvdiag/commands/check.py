import sys
from pathlib import Path

import click

from auvdiag.commands.connection import CONFIG_FILE
from auvdiag.commands.options import Number


@click.command("check")
@click.option("--config", "path", type=CONFIG_FILE, required=True, help="The configuration, in TOML.")
@click.option("--seconds", type=Number(0.5, 600), default=3.0, help="How long to listen to the inputs.")
@click.option("--no-inputs", is_flag=True, help="Check only the configuration and its models, as ashore.")
def command(path: Path, seconds: float, no_inputs: bool) -> None:
    """Go or no-go before a dive: configuration, models, storage, inputs and standing alarms.

    It asks the daemon if one is running, and otherwise listens to the inputs itself. The exit status is
    0 for go, 1 for no-go, and 2 for a bad configuration or model.
    """
    from auvdiag.daemon.predive import NO_GO, examine
    from auvdiag.text import printable

    go = True
    for grade, text in examine(path, None if no_inputs else seconds):
        go = go and grade != NO_GO
        click.echo(f"{grade:8} {printable(text)}")
    click.echo(("GO" if go else "NO-GO") + (" (inputs and storage were not checked)" if no_inputs else ""))
    sys.exit(0 if go else 1)
