"""The extension's first process: connects the MAVLink router, and keeps the daemon and the page running."""

import json
import math
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
import urllib.request
from pathlib import Path

import click

from auvdiag.endpoints import host_and_port
from auvdiag.files import replacing

DEFAULT_CONFIG = Path(__file__).with_name("auvdiag.toml")
# These three are as in systemd/auvdiag.service.
RESTART_S = 2.0
START_S = 60.0
WATCHDOG_S = 10.0
# Docker kills a container ten seconds after asking it to stop.
STOP_S = 8.0


def say(text: str) -> None:
    click.echo(f"extension: {text}", err=True)


class Child:
    def __init__(self, *arguments: str, environment: dict[str, str] | None = None) -> None:
        self._arguments, self._environment = arguments, environment or {}
        self._started_at = -math.inf
        self.process: subprocess.Popen[bytes] | None = None

    def revive(self) -> bool:
        """Whether it had to be started."""
        if (self.process and self.process.poll() is None) or time.monotonic() - self._started_at < RESTART_S:
            return False
        if self.process:
            say(
                f"auvdiag {self._arguments[0]} ended with status {self.process.returncode}; starting it again"
            )
        command = [sys.executable, "-m", "auvdiag", *self._arguments]
        self.process = subprocess.Popen(command, env=os.environ | self._environment)
        self._started_at = time.monotonic()
        return True


def add_endpoint(api: str) -> None:
    """Adding one restarts the router, so one that is there, or bears our name, is left as it is."""
    host, port = host_and_port(tomllib.loads(DEFAULT_CONFIG.read_text())["input"][0]["bind"])
    address = {"connection_type": "udpout", "place": host, "argument": port}
    # A proxy in the environment is for the internet, and this is the vehicle itself.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(api, timeout=START_S) as reply:
        if any(each["name"] == "auvdiag" or address.items() <= each.items() for each in json.load(reply)):
            return
    endpoint = {"name": "auvdiag", "owner": "auvdiag", "persistent": True, "enabled": True, **address}
    headers = {"Content-Type": "application/json"}
    opener.open(
        urllib.request.Request(api, json.dumps([endpoint]).encode(), headers), timeout=START_S
    ).close()
    say(f"added a MAVLink endpoint for {host}:{port}")


def connect_router(api: str) -> None:
    """BlueOS may still be starting."""
    told = ""
    while True:
        try:
            return add_endpoint(api)
        except (OSError, ValueError) as error:
            if str(error) != told:
                told = str(error)
                say(f"no MAVLink endpoint can be added yet at {api}: {error}")
            time.sleep(RESTART_S)


def supervise(config: Path, listen: str, notices: socket.socket) -> None:
    daemon = Child("run", "--config", str(config), environment={"NOTIFY_SOCKET": notices.getsockname()})
    page = Child("web", "--config", str(config), "--listen", listen)
    stop, deadline = threading.Event(), math.inf
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    while not stop.is_set():
        if daemon.revive():
            deadline = time.monotonic() + START_S
        page.revive()
        if select.select([notices], [], [], 0.5)[0]:
            notices.recv(256)
            deadline = time.monotonic() + WATCHDOG_S
        elif daemon.process and time.monotonic() > deadline:
            say("the daemon has hung")
            daemon.process.kill()
            deadline = math.inf
    running = [child.process for child in (daemon, page) if child.process]
    for process in running:
        process.terminate()
    for process in running:
        process.wait(STOP_S)


@click.command(context_settings={"auto_envvar_prefix": "AUVDIAG"})
@click.option("--data", type=click.Path(path_type=Path), default="/data")
# BlueOS finds an extension's page only if it listens on every interface.
@click.option("--listen", default="0.0.0.0:8642")
@click.option("--router", default="http://127.0.0.1:8000/v1.0/endpoints/")
def main(data: Path, listen: str, router: str) -> None:
    config = data / DEFAULT_CONFIG.name
    if not config.exists():
        with replacing(config) as partial:
            partial.write_bytes(DEFAULT_CONFIG.read_bytes())
    threading.Thread(target=connect_router, args=[router], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(f"{folder}/notify")
        supervise(config, listen, notices)


if __name__ == "__main__":
    main()
