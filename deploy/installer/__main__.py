"""Installs auvdiag from this bundle, or goes back to the release before. It needs no network."""

# The installer uses the standard library alone. This file and what it imports at the top run on Python 3.6,
# to say that it is too old. The rest runs on Python 3.11, to roll back a release that was installed with it.

import argparse
import os
import signal
import sys
from pathlib import Path

from host import Host, InstallError, Systemd
from suitability import check_suitable


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "rollback"])
    parser.add_argument(
        "--replace-config",
        action="store_true",
        help="use the bundle's configuration, or for a rollback the one that the release last ran with",
    )
    parser.add_argument("--root", type=Path, help="try it in this folder, without any user or service")
    options = parser.parse_args()
    # The service's user must be able to read what root installs.
    os.umask(0o022)
    # A tether that drops must not stop an install half way.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    bundle = Path(__file__).parent
    try:
        if options.action == "install":
            check_suitable(bundle)
        from vehicle import Vehicle

        vehicle = Vehicle(options.root.resolve(), Host()) if options.root else Vehicle(Path("/"), Systemd())
        with vehicle.lock():
            if options.action == "install":
                vehicle.install(bundle, options.replace_config)
            else:
                vehicle.rollback(options.replace_config)
    except (InstallError, OSError, KeyboardInterrupt) as error:
        print(f"{options.action} failed: {str(error) or 'interrupted'}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
