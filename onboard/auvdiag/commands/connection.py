"""How the operators' commands find a running daemon, and how they print its lines."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

if TYPE_CHECKING:
    from auvdiag.narration import Line

CONFIG_FILE = click.Path(path_type=Path, readable=False)
INSTALLED_CONFIG = Path("/etc/auvdiag/auvdiag.toml")
COLOURS = {2: "bright_red", 3: "red", 4: "yellow", 5: "cyan"}

Command = Callable[..., Any]


def endpoint_options(socket: Literal["publish", "control"]) -> Callable[[Command], Command]:
    """Adds --config and --endpoint, and passes on `endpoint`."""

    def decorate(command: Command) -> Command:
        @click.option("--config", type=CONFIG_FILE, help=f"The daemon's.  [default: {INSTALLED_CONFIG}]")
        @click.option("--endpoint", help=f"The daemon's {socket} socket, in place of the configuration's.")
        @functools.wraps(command)
        def with_endpoint(config: Path | None, endpoint: str | None, **others: Any) -> Any:
            from auvdiag.endpoints import CONTROL, PUBLISH

            config = config or (INSTALLED_CONFIG if os.access(INSTALLED_CONFIG, os.R_OK) else None)
            if endpoint is None and config:
                from auvdiag.config import load_config

                endpoint = getattr(load_config(config).output, socket)
            return command(endpoint=endpoint or (PUBLISH if socket == "publish" else CONTROL), **others)

        return with_endpoint

    return decorate


def show(prefix: str, line: "Line") -> None:
    """In colour on a terminal."""
    colour = None if os.environ.get("NO_COLOR") else COLOURS.get(line.priority)
    click.echo(f"{prefix}  {click.style(line.text, fg=colour) if colour else line.text}")
