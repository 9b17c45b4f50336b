"""Measures the naming of parts through the whole engine, for docs/results/parts.md.

python benchmarks/parts_accuracy.py injected DATA     DATA holds the folder ardusub
python benchmarks/parts_accuracy.py vehicles [--count 6] [--seed 8] [--without CHANNEL ...]
"""

import argparse
import math
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.engine import offline
from auvdiag.evaluation.scoring import score_dive
from auvdiag.evaluation.table import mission_tables
from auvdiag.events import NavSample
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.labels import NORMAL, Span
from auvdiag.simulator import rov

# The ends of the parts that are learnt from, in seconds. The fault begins a little after.
SPLITS = {"pier_dive.BIN": (100, 125), "robosub_dive.tlog": (180, 240)}
PAUSE_S, LIMIT_S = 3.0, 60.0
STOPPED, DEAD_BAND = 1500, 25
# A thruster is in use if its command, while the fault lasts, is this many microseconds from stopped, as an
# RMS.
IN_USE = 60
ONSET_S = 60.0


def injected(data):
    for name, splits in SPLITS.items():
        log = [each for each in recordings.read(data / "ardusub" / name) if type(each) is NavSample]
        for split_s in splits:
            split, onset = log[0].at + split_s, log[0].at + split_s + PAUSE_S
            model = learn_navigation([[each for each in log if each.at < split]])
            unedited = {part: round(at - log[0].at) for part, at in first_named(log, model).items()}
            print(f"{name}, learnt to {split_s} s; named unedited: {unedited or 'none'}")
            dive = [each for each in log if each.at <= onset + LIMIT_S]
            for channel in model.card.parts.thrusters:
                commands = [
                    each.values[channel] for each in dive if each.at > onset and channel in each.values
                ]
                rms_us = math.sqrt(np.mean((np.array(commands) - STOPPED) ** 2))
                edited = [enlarged(each, channel) if each.at > onset else each for each in dive]
                delays = {part: round(at - onset) for part, at in first_named(edited, model).items()}
                use = "in use" if rms_us >= IN_USE else "idle"
                print(f"  {channel}, {use} ({rms_us:.0f} us): {delays or 'missed'}")


def enlarged(sample, channel):
    """Thrust grows as the square of the command past the dead band, so the vehicle gave half of this."""
    offset = sample.values.get(channel, STOPPED) - STOPPED
    if abs(offset) <= DEAD_BAND:
        return sample
    larger = math.copysign(DEAD_BAND + (abs(offset) - DEAD_BAND) * math.sqrt(2), offset)
    return replace(sample, values=sample.values | {channel: STOPPED + larger})


def first_named(samples, model):
    named = {}
    for event, messages in offline.run(samples, offline.setup_for(model)):
        for topic, body in messages:
            if topic == "alarm" and body.source == "parts":
                named.setdefault(body.part, event.at)
    return named


def vehicles(count, seed, without):
    random, scores = np.random.default_rng(seed), []
    for number in range(count):
        design = random_design(random, list(rov.FRAMES)[number % len(rov.FRAMES)])

        def dive(seconds, *faults, design=design):
            samples = rov.dive(seconds, seed=int(random.integers(2**31)), design=design, faults=faults)
            return [replace(each, values=each.values | dict.fromkeys(without)) for each in samples]

        model = learn_navigation([dive(400), dive(400)])
        scores.append(score_dive(f"{number} healthy", dive(600), [Span(0, math.inf, NORMAL)], model, 0.0))
        for fault, part in random_faults(random, design):
            spans = [Span(0, ONSET_S, NORMAL), Span(ONSET_S, math.inf, fault.label, part, fault.size)]
            scores.append(
                score_dive(f"{number} {design.frame}", dive(ONSET_S + 70, fault), spans, model, 0.0)
            )
    print(mission_tables(scores))


def random_design(random, frame):
    mass_kg = random.uniform(9, 35)
    thrust_n = random.uniform(2, 3.5) * mass_kg
    return rov.Design(
        frame,
        mass_kg,
        drag=random.uniform(0.6, 1.5),
        weather=random.uniform(0.3, 1.3),
        thrust_n=thrust_n,
        amps=random.uniform(0.3, 0.5) * thrust_n,
        dead_band=random.uniform(0.03, 0.09),
        exponent=random.uniform(1.3, 2.0),
        reverse=random.uniform(0.7, 1.0),
        lag_s=random.uniform(0.06, 0.25),
        battery_ohms=random.uniform(0.015, 0.05),
    )


def random_faults(random, design):
    sizes = [("no_thrust", 0.0), ("fouled", 0.3), ("reversed", -1.0), *[("weak_thrust", 0.5)] * 3]
    for label, size in (*sizes, ("weak_thrust", 0.75)):
        thruster = int(random.integers(len(rov.FRAMES[design.frame]))) + 1
        yield rov.Fault(label, ONSET_S, thruster, size), f"thruster{thruster}"
    yield (
        rov.Fault(str(random.choice(["added_weight", "lost_weight"])), ONSET_S, size=0.3 * design.thrust_n),
        "buoyancy",
    )
    yield rov.Fault("depth_sensor_bias", ONSET_S, size=0.5), "depth"
    yield rov.Fault("high_resistance", ONSET_S, size=2 * design.battery_ohms), "battery"
    yield rov.Fault("no_power", ONSET_S), "propulsion"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    real, simulated = commands.add_parser("injected"), commands.add_parser("vehicles")
    real.add_argument("data", type=Path)
    real.set_defaults(run=lambda it: injected(it.data))
    simulated.add_argument("--count", type=int, default=6)
    simulated.add_argument("--seed", type=int, default=8)
    simulated.add_argument("--without", nargs="*", default=[], metavar="CHANNEL")
    simulated.set_defaults(run=lambda it: vehicles(it.count, it.seed, it.without))
    arguments = parser.parse_args()
    arguments.run(arguments)
