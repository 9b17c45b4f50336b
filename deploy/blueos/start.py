"""The extension's first process: connects the MAVLink router, and keeps the daemon and the page running."""

import http.client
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
from typing import Any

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
# An autopilot sends a heartbeat each second, so a new one comes within this.
HEARTBEAT_S = 1.5
SAFETY_ARMED = 128
# A proxy in the environment is for the internet, and these requests are for the vehicle itself.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
REQUEST_ERRORS = (OSError, ValueError, http.client.HTTPException)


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


class NotDisarmedError(Exception):
    """The vehicle is armed, or may be."""


def fetch(url: str) -> Any:
    with OPENER.open(url, timeout=START_S) as reply:
        return json.load(reply)


def is_armed(base_mode: Any) -> bool:
    """mavlink2rest gives flags as a number, or in its later releases by name."""
    match base_mode:
        case {"bits": int(bits)}:
            return bool(bits & SAFETY_ARMED)
        case str(names) if all(name.startswith("MAV_MODE_FLAG_") for name in names.replace("|", " ").split()):
            return "MAV_MODE_FLAG_SAFETY_ARMED" in names
    raise ValueError(f"unknown base_mode {base_mode!r}")


def disarmed_heartbeats(vehicles: str) -> dict[tuple[str, str], int]:
    """How many heartbeats each autopilot has sent, by system and component. Raises if one is armed."""
    counts = {}
    try:
        for system, vehicle in fetch(vehicles).items():
            for component, sender in vehicle["components"].items():
                latest = sender["messages"].get("HEARTBEAT")
                # Ground stations and cameras send heartbeats too, and their flags mean nothing.
                if latest and latest["message"]["autopilot"]["type"] != "MAV_AUTOPILOT_INVALID":
                    if is_armed(latest["message"]["base_mode"]):
                        raise NotDisarmedError("it is armed")
                    counts[system, component] = latest["status"]["time"]["counter"]
    except (*REQUEST_ERRORS, AttributeError, KeyError, TypeError) as error:
        raise NotDisarmedError(f"{vehicles} does not say ({type(error).__name__}: {error})") from error
    return counts


def require_disarmed(vehicles: str) -> None:
    """mavlink2rest keeps the last heartbeat for ever, so only a new one is believed."""
    before = disarmed_heartbeats(vehicles)
    time.sleep(HEARTBEAT_S)
    if not any(count > before.get(key, count) for key, count in disarmed_heartbeats(vehicles).items()):
        raise NotDisarmedError("no autopilot is heard")


def add_endpoint(api: str, vehicles: str) -> None:
    """Adding one restarts the router, which cuts off the pilot and could trip an armed vehicle's failsafe.

    One that is there, or bears our name, is left as it is.
    """
    host, port = host_and_port(tomllib.loads(DEFAULT_CONFIG.read_text())["input"][0]["bind"])
    address = {"connection_type": "udpout", "place": host, "argument": port}
    if any(each["name"] == "auvdiag" or address.items() <= each.items() for each in fetch(api)):
        return
    endpoint = {"name": "auvdiag", "owner": "auvdiag", "persistent": True, "enabled": True, **address}
    request = urllib.request.Request(
        api, json.dumps([endpoint]).encode(), {"Content-Type": "application/json"}
    )
    require_disarmed(vehicles)
    OPENER.open(request, timeout=START_S).close()
    say(f"added a MAVLink endpoint for {host}:{port}")


def connect_router(api: str, vehicles: str) -> None:
    """BlueOS may still be starting, or the vehicle diving."""
    told = ""
    while True:
        try:
            return add_endpoint(api, vehicles)
        except NotDisarmedError as error:
            news = f"no MAVLink endpoint is added until the vehicle is known to be disarmed: {error}"
        except REQUEST_ERRORS as error:
            news = f"no MAVLink endpoint can be added yet at {api}: {error}"
        if news != told:
            say(told := news)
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
@click.option("--vehicles", default="http://127.0.0.1:6040/mavlink/vehicles")
def main(data: Path, listen: str, router: str, vehicles: str) -> None:
    config = data / DEFAULT_CONFIG.name
    if not config.exists():
        with replacing(config) as partial:
            partial.write_bytes(DEFAULT_CONFIG.read_bytes())
    threading.Thread(target=connect_router, args=[router, vehicles], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(f"{folder}/notify")
        supervise(config, listen, notices)


if __name__ == "__main__":
    main()
