"""The programs that the installer runs, and the service manager."""

import contextlib
import os
import subprocess
from pathlib import Path

UNIT = "auvdiag.service"


class InstallError(Exception):
    """A step failed, for a reason that the user can act on."""


def say(text: str) -> None:
    """The terminal may have gone, and the work goes on."""
    with contextlib.suppress(OSError):
        print(text, flush=True)


def run(*command: object) -> str:
    """Returns what the program printed. Settings meant for another Python or pip do not reach it."""
    words = [str(word) for word in command]
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "PIP_"))}
    done = subprocess.run(
        words,
        env={**environment, "PIP_CONFIG_FILE": os.devnull},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise InstallError(done.stdout.strip() or f"{' '.join(words)} ended with status {done.returncode}")
    return done.stdout.strip()


class Host:
    """A trial folder, where no service runs."""

    def start(self) -> None:
        say("The service is not started in a trial folder.")

    def stop(self) -> None:
        pass

    def flush(self) -> None:
        pass


class Systemd(Host):
    def __init__(self) -> None:
        if os.geteuid() != 0:
            raise InstallError("run it with sudo, or try it in a folder with --root")
        if not Path("/run/systemd/system").is_dir():
            raise InstallError("systemd is not running here; --root installs into a folder without it")

    def start(self) -> None:
        """Returns once the daemon has said that it is ready."""
        run("systemd-sysusers", "/etc/sysusers.d/auvdiag.conf")
        # A container has no udev.
        with contextlib.suppress(InstallError, OSError):
            run("udevadm", "control", "--reload")
        run("systemctl", "daemon-reload")
        run("systemctl", "enable", UNIT)
        try:
            run("systemctl", "restart", UNIT)
        except InstallError as error:
            log = run("journalctl", "--unit", UNIT, "--lines=8", "--output=cat", "--no-pager")
            raise InstallError(f"the service did not start:\n{log}") from error
        say("The service is running.")

    def stop(self) -> None:
        run("systemctl", "disable", "--now", UNIT)

    def flush(self) -> None:
        os.sync()
