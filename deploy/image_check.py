"""Plays a dive into the daemon in the BlueOS image, and compares every message with this computer's."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import psutil  # type: ignore[import-untyped]
import tomlkit
from deploy.arm_check import compare, output

from auvdiag.client import Controller, Subscriber
from auvdiag.narration import as_json

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
AUVDIAG = [sys.executable, "-m", "auvdiag"]
# An emulated start is slow.
PATIENCE_S = 300


def configure(folder: Path, model: Path) -> str:
    """The extension's own configuration, on a spare port. Returns where to send MAVLink."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*probe.getsockname())
    config = tomlkit.parse(Path(__file__).with_name("blueos").joinpath("auvdiag.toml").read_text()).unwrap()
    config["input"][0]["bind"] = address
    config["output"] = {"publish": "ipc:///data/faults", "control": "ipc:///data/control"}
    config["navigation"] = {"baseline": "model.onnx"}
    (folder / "auvdiag.toml").write_text(tomlkit.dumps(config))
    shutil.copyfile(model, folder / "model.onnx")
    return f"udp://{address}"


@contextlib.contextmanager
def container(image: str, data: str) -> Iterator[list[str]]:
    """Yields the words that run a command in the image, with no container engine."""
    name = output("buildah", "from", "--pull-never", image).strip()
    try:
        yield ["buildah", "run", "--isolation=chroot", "--cap-drop=all", f"--volume={data}:/data", name]
    finally:
        output("buildah", "rm", name)


@click.command()
@click.argument("image")
@click.argument("model", type=FILE)
@click.argument("tlog", type=FILE)
@click.option("--speed", default=1.0, help="Times real time.")
def main(image: str, model: Path, tlog: Path, speed: float) -> None:
    """This computer replays what the image's daemon recorded, so that only the platform differs."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Subscriber(f"ipc://{scratch}/faults") as subscriber,
        container(image, scratch) as run,
    ):
        target = configure(Path(scratch), model)
        theirs = []
        with subprocess.Popen([*run, "auvdiag", "run", "--config=/data/auvdiag.toml"]) as daemon:
            try:
                Controller(f"ipc://{scratch}/control", PATIENCE_S).status()
                with subprocess.Popen([*AUVDIAG, "feed", tlog, f"--to={target}", f"--speed={speed}"]) as feed:
                    while (message := subscriber.receive(1)) or daemon.poll() is None:
                        if message:
                            theirs.append(json.loads(as_json(*message, file="")))
                        if feed.poll() is not None:
                            break
            finally:
                # buildah would answer a signal by killing the daemon, which would cut its recording.
                for innermost in psutil.Process(daemon.pid).children(recursive=True)[-1:]:
                    innermost.terminate()
        theirs += [
            json.loads(as_json(*message, file="")) for message in iter(lambda: subscriber.receive(1), None)
        ]
        if feed.returncode or daemon.returncode:
            raise click.ClickException("the feed or the daemon failed, for the reason above")
        replayed = output(*AUVDIAG, "replay", "--json", f"{scratch}/recordings")
    # Replay also prints what the autopilot said, and a subscriber misses what comes before it has connected.
    ours = [message for message in map(json.loads, replayed.splitlines()) if message["topic"] != "autopilot"]
    compare(ours[-len(theirs) :], theirs)


if __name__ == "__main__":
    main()
