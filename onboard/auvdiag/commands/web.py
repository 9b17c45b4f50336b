from pathlib import Path

import click

from auvdiag.commands.connection import CONFIG_FILE, INSTALLED_CONFIG


@click.command("web")
@click.option("--config", "path", type=CONFIG_FILE, default=INSTALLED_CONFIG, help="The daemon's.")
@click.option(
    "--listen",
    default="127.0.0.1:8642",
    metavar="HOST:PORT",
    help="There is no password: all who can reach this address can use the page.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    envvar="AUVDIAG_ALLOW_HOST",
    show_envvar=True,
    help="A DNS name of the vehicle. Addresses, its host name and .local names always work. May be repeated.",
)
def command(path: Path, listen: str, allowed_hosts: tuple[str, ...]) -> None:
    """Serve a page with a daemon's alarms, parts and recordings, which can also learn from those."""
    from auvdiag.endpoints import host_and_port
    from auvdiag.web.app import serve

    try:
        host, port = host_and_port(listen)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--listen") from error
    serve(path, host, port, allowed_hosts, click.echo)
