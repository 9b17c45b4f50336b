"""Writes simulated recordings in the folders that `baseline`, `train` and `evaluate` read."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from auvdiag.events import NavSample, VibPacket
from auvdiag.simulator import quadrotor, rov, thruster
from auvdiag.simulator.rov import Fault

# A mission's fault begins after the monitors have seen the dive's own ballast, and has time to show.
FAULT_AT_S, FAULTY_S = 60.0, 130.0
# Each with the part that it is on.
MISSION_FAULTS = (
    (Fault("no_thrust", FAULT_AT_S, thruster=5, size=0.0), "thruster5"),
    (Fault("weak_thrust", FAULT_AT_S, thruster=2, size=0.5), "thruster2"),
    (Fault("fouled", FAULT_AT_S, thruster=7, size=0.3), "thruster7"),
    (Fault("reversed", FAULT_AT_S, thruster=3, size=-1.0), "thruster3"),
    (Fault("no_power", FAULT_AT_S, size=0.0), "propulsion"),
    (Fault("added_weight", FAULT_AT_S, size=15.0), "buoyancy"),
    (Fault("lost_weight", FAULT_AT_S, size=15.0), "buoyancy"),
    (Fault("depth_sensor_bias", FAULT_AT_S, size=0.8), "depth"),
    (Fault("high_resistance", FAULT_AT_S, size=0.08), "battery"),
)


def write_missions(folder: Path, count: int, seconds: float, seed: int) -> Iterator[Path]:
    """`count` dives each in learn/ and healthy/, and one for each fault in faulty/, with labels.csv."""
    seeds = iter(np.random.SeedSequence(seed).generate_state(2 * count + len(MISSION_FAULTS)).tolist())
    for name in ("learn", "healthy", "faulty"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, number in itertools.product(("learn", "healthy"), range(1, count + 1)):
        path = folder / name / f"{number:02}.csv"
        write_csv(path, rov.dive(seconds, seed=next(seeds)))
        yield path
    with (folder / "labels.csv").open("w", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["file", "from_s", "to_s", "label", "part", "size"])
        for fault, part in MISSION_FAULTS:
            name = f"faulty/{fault.label}.csv"
            write_csv(folder / name, rov.dive(FAULTY_S, seed=next(seeds), faults=[fault]))
            labels.writerow([name, fault.at_s, "", fault.label, part, fault.size])
            yield folder / name


def write_dives(folder: Path, count: int, seconds: float, seed: int) -> Iterator[Path]:
    """Yields each file once it is written."""
    for path, fault, own_seed in _plan(folder, quadrotor.FAULTS, count, seed, ".csv"):
        write_csv(path, quadrotor.dive(seconds, seed=own_seed, fault=fault))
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
    folder: Path, faults: Iterable[str], count: int, seed: int, suffix: str
) -> Iterator[tuple[Path, str | None, int]]:
    """Each file's path, fault and seed. No two files share a seed, even across labels or data sets."""
    for kind, fault in enumerate((None, *faults)):
        label = fault or "normal"
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            own_seed = int(np.random.SeedSequence([seed, kind, number]).generate_state(1, np.uint64)[0])
            yield folder / label / f"{label}_{number:03}{suffix}", fault, own_seed
