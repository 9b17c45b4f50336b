"""Scores the naming of parts on vehicles of our own simulator, drawn at random."""

import argparse
import math

import numpy as np
from msgspec.structs import replace

from auvdiag.evaluation.table import mission_tables
from auvdiag.evaluation.trials import score_dive
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.labels import NORMAL, Span
from auvdiag.simulator import rov

ONSET_S = 60.0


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=6)
    parser.add_argument("--seed", type=int, default=8)
    parser.add_argument("--without", nargs="*", default=[], metavar="CHANNEL")
    vehicles(**vars(parser.parse_args()))
