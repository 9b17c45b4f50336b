"""Starts a daemon of its own in a folder, for the demo and the benchmark."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from auvdiag.client import Subscriber
from auvdiag.errors import AuvdiagError

PATIENCE_S = 30


class Launched(NamedTuple):
    process: "subprocess.Popen[bytes]"
    config: Path
    # Where to send samples, where the daemon publishes, and where it takes requests.
    sensors: str
    publish: str
    control: str
    # Already receiving every topic.
    subscriber: Subscriber


@contextlib.contextmanager
def launch(folder: Path, sections: str) -> Iterator[Launched]:
    """`sections` is TOML that follows a ZeroMQ input and the outputs. The log is `daemon.log`."""
    sensors, publish, control = (f"ipc://{folder / name}" for name in ("sensors", "faults", "control"))
    config, log = folder / "auvdiag.toml", folder / "daemon.log"
    config.write_text(
        f'state_dir = "state"\n[[input]]\ntype = "zmq"\nname = "sensors"\nbind = "{sensors}"\n'
        f'[output]\npublish = "{publish}"\ncontrol = "{control}"\n{sections}\n'
    )
    with log.open("ab") as stream:
        arguments = [sys.executable, "-m", "auvdiag", "run", "--config", str(config)]
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stderr=stream)
    try:
        with Subscriber(publish) as subscriber:
            for _ in range(PATIENCE_S * 10):
                if subscriber.receive(0.1) or process.poll() is not None:
                    break
            if process.poll() is not None:
                raise AuvdiagError(f"the daemon did not start: {log.read_text().strip()}")
            yield Launched(process, config, sensors, publish, control, subscriber)
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
