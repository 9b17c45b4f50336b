"""Writes simulated recordings as a folder per label, which `train` and `evaluate` read."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from auvdiag.events import NavSample, VibPacket
from auvdiag.simulator import thruster, vehicle


def write_dives(folder: Path, count: int, seconds: float, seed: int) -> Iterator[Path]:
    """Yields each file once it is written."""
    for path, fault, own_seed in _plan(folder, vehicle.FAULTS, count, seed, ".csv"):
        write_csv(path, vehicle.dive(seconds, seed=own_seed, fault=fault))
        yield path


def write_spins(folder: Path, count: int, seconds: float, seed: int) -> Iterator[Path]:
    """Yields each file once it is written. Each is of a different unit, so is a group of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(["file", "class", "group", "sample_rate", "unit", "scale"])
        for path, fault, own_seed in _plan(folder, thruster.FAULTS, count, seed, ".wav"):
            write_wav(path, thruster.spin(seconds, seed=own_seed, fault=fault))
            name = path.relative_to(folder).as_posix()
            manifest.writerow(
                [name, path.parent.name, path.stem, thruster.RATE_HZ, "g", thruster.G_PER_COUNT]
            )
            yield path


def write_csv(path: Path, samples: Iterable[NavSample]) -> None:
    """Every sample must have the channels of the first, in its order."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        for index, sample in enumerate(samples):
            if index == 0:
                table.writerow(["t", *sample.values])
            cells = (int(value) if isinstance(value, bool) else value for value in sample.values.values())
            table.writerow([sample.t, *cells])


def write_wav(path: Path, packets: Iterable[VibPacket]) -> None:
    with soundfile.SoundFile(path, "w", thruster.RATE_HZ, channels=3, subtype="PCM_16") as file:
        for packet in packets:
            file.write(np.ascontiguousarray(packet.counts().T))


def _plan(
    folder: Path, faults: tuple[str, ...], count: int, seed: int, suffix: str
) -> Iterator[tuple[Path, str | None, int]]:
    """Each file's path, fault and seed. No two files share a seed, even across labels or data sets."""
    for kind, fault in enumerate((None, *faults)):
        label = fault or "normal"
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            own_seed = int(np.random.SeedSequence([seed, kind, number]).generate_state(1, np.uint64)[0])
            yield folder / label / f"{label}_{number:03}{suffix}", fault, own_seed
