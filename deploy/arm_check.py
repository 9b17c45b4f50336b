"""Replays recordings with an aarch64 bundle under qemu-user, and compares every message with ours."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

# The tolerance that an exported model is held to.
TOLERANCE = 1e-4
# Shown in place of this computer's, on which onnxruntime's ARM build crashes. A Raspberry Pi 4's core.
CPU = "cortex-a72"
CPUINFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def differences(ours: Any, theirs: Any) -> Iterator[float]:
    """One for each fractional number. Anything else must be equal."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours.keys() - {"run", "utc", "file"}:
            yield from differences(ours[key], theirs[key])
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for pair in zip(ours, theirs, strict=True):
            yield from differences(*pair)
    elif isinstance(ours, float) and isinstance(theirs, float):
        yield abs(ours - theirs)
    elif ours != theirs:
        raise click.ClickException(f"this computer gave {ours!r:.200}, and ARM {theirs!r:.200}")


def compare(ours: list[Any], theirs: list[Any]) -> None:
    judged = sum(bool(message.get("probabilities")) for message in ours)
    if not judged:
        raise click.ClickException("no model diagnosed these recordings, so they show nothing")
    largest = max(differences(ours, theirs))
    alarms = sum(message["topic"] == "alarm" for message in ours)
    click.echo(f"{len(ours)} messages, with {judged} diagnoses by a model and {alarms} changes of alarm.")
    click.echo(
        f"States, labels and alarms are the same. The largest difference in a number is {largest:.1e}."
    )
    if largest > TOLERANCE:
        raise click.ClickException(f"that is over the limit of {TOLERANCE:g}")


def output(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise click.ClickException(f"{command[0]} ended with status {done.returncode}")
    return done.stdout


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False))
@click.argument("sysroot", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("replay", nargs=-1, required=True)
def main(bundle: str, sysroot: Path, replay: tuple[str, ...]) -> None:
    """SYSROOT holds an arm64 Python. REPLAY is recordings, and any options of `auvdiag replay`."""
    (sysroot / "proc").mkdir(exist_ok=True)
    (sysroot / "proc/cpuinfo").write_text("".join(map(CPUINFO.format, range(os.cpu_count() or 1))))
    qemu = ["qemu-aarch64", "-cpu", CPU, "-L", sysroot]
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(bundle) as archive:
        folder = Path(scratch)
        archive.extractall(folder)
        python = sysroot / f"usr/bin/python{json.loads(archive.read('manifest.json'))['python']}"
        for wheel in folder.glob("wheels/*.whl"):
            shutil.unpack_archive(wheel, folder / "site", "zip")
        arm = [*qemu, "-E", f"PYTHONPATH={folder / 'site'}", python, "-S"]
        # Both sides run the bundle's own code and models, so that only the processor differs.
        shutil.copytree(folder / "site/auvdiag", folder / "own/auvdiag")
        native = ["env", f"PYTHONPATH={folder / 'own'}", sys.executable]
        ours, theirs = (
            [
                json.loads(line)
                for line in output(*each, "-m", "auvdiag", "replay", "--json", *replay).splitlines()
            ]
            for each in (native, arm)
        )
    compare(ours, theirs)


if __name__ == "__main__":
    main()
