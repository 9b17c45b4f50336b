"""Flies `sim-nav` through an hour of healthy manoeuvres, and through faults that begin mid-dive.

Every figure is simulated. Run it as `python benchmarks/simulated_missions.py`.
"""

import statistics
from collections.abc import Iterable
from random import Random

from auvdiag.engine.offline import diagnose
from auvdiag.events import NavSample
from auvdiag.messages import AlarmChange
from auvdiag.models.model import Model, load_model
from auvdiag.simulator.quadrotor import FAULTS, dive

LOSSES = (0.0, 0.4)
HOUR_S = 3600
# The model's own alarms: a fault, or unfamiliar data. The link's alarm about the loss is not counted.
SOURCES = ("nav", "data.nav")
# Each fault begins once in each of these dives, which the model was not trained on.
SEEDS = range(9000, 9020)
ONSET_S, PATIENCE_S = 30.0, 30.0


def alarms(samples: Iterable[NavSample], loss: float, seed: int, model: Model) -> list[AlarmChange]:
    chance = Random(seed).random
    messages = diagnose((sample for sample in samples if chance() >= loss), model)
    return [body for _, body in messages if isinstance(body, AlarmChange) and body.source in SOURCES]


def main() -> None:
    model = load_model("sim-nav")
    for loss in LOSSES:
        false = [alarm.label for alarm in alarms(dive(HOUR_S, seed=SEEDS[0]), loss, 0, model)]
        print(f"{loss:.0%} of packets lost. Alarms in a healthy hour: {', '.join(false) or 'none'}")
        for fault in FAULTS:
            delays, named = [], 0
            for seed in SEEDS:
                samples = dive(ONSET_S + PATIENCE_S, seed=seed, fault=fault, fault_at_s=ONSET_S)
                if changes := alarms(samples, loss, seed, model):
                    delays.append((changes[0].t or 0.0) - ONSET_S)
                    named += changes[-1].label == fault
            print(
                f"  {fault:18} alarmed {len(delays)}/{len(SEEDS)}, with its own label {named}; seconds: "
                f"least {min(delays):.1f}, median {statistics.median(delays):.1f}, most {max(delays):.1f}"
            )


if __name__ == "__main__":
    main()
