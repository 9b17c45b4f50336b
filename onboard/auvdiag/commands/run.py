import sys
from pathlib import Path

import click

from auvdiag.commands.connection import CONFIG_FILE


@click.command("run")
@click.option("--config", "path", type=CONFIG_FILE, required=True, help="The configuration, in TOML.")
def command(path: Path) -> None:
    """Run the daemon, logging to standard error.

    SIGTERM stops it. SIGHUP loads the configuration and models again, and keeps the old ones if the new
    ones are bad.
    """
    # OpenSSL would take 4 MB to hash a few small models. Without it, hashlib uses Python's own SHA-256.
    sys.modules.setdefault("_hashlib", None)  # type: ignore[arg-type]
    from auvdiag.daemon.loop import serve

    serve(path)
