import contextlib
import time

import click

from auvdiag.commands.connection import endpoint_options


@click.command("status")
@endpoint_options("control")
@click.option("--watch", is_flag=True, help="Redraw each second until interrupted.")
@click.option("--json", "as_lines", is_flag=True, help="The status message, as a line of JSON.")
def command(endpoint: str, watch: bool, as_lines: bool) -> None:
    """Show a running daemon's streams, inputs and standing alarms."""
    from auvdiag.client import Controller, NoAnswerError
    from auvdiag.narration import as_json
    from auvdiag.tables import status_text

    def current() -> str:
        try:
            status = Controller(endpoint).status()
        except NoAnswerError as error:
            if not watch or as_lines:
                raise
            return f"Nothing is known: {error}"
        return as_json("status", status).decode().rstrip() if as_lines else status_text(status)

    with contextlib.suppress(KeyboardInterrupt):
        while True:
            text = current()
            if watch and not as_lines:
                click.clear()
            click.echo(text)
            if not watch:
                return
            time.sleep(1)
