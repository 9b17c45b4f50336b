"""Flies a simulated vehicle of any design: an ROV unless told otherwise."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from auvdiag.events import NavSample
from auvdiag.simulator.design import DEFAULT, FRAMES, Design
from auvdiag.simulator.faults import Condition, Fault
from auvdiag.simulator.pilots import CruisingPilot, HoveringPilot
from auvdiag.simulator.sensors import Sensors
from auvdiag.simulator.situations import Situation
from auvdiag.simulator.vehicle import Vehicle

__all__ = ["DEFAULT", "FRAMES", "Design", "Fault", "dive"]


def dive(
    seconds: float | None,
    *,
    seed: int,
    design: Design = DEFAULT,
    faults: Sequence[Fault] = (),
    situations: Sequence[Situation] = (),
) -> Iterator[NavSample]:
    """Without end if `seconds` is None. Until the first fault or situation, a seed gives one dive."""
    for fault in faults:
        fault.check(len(design.thrusters))
    water, hands, optional, work = np.random.default_rng(seed).spawn(4)
    vehicle = Vehicle(design, water)
    pilot = (CruisingPilot if design.fins else HoveringPilot)(vehicle, hands)
    sensors = Sensors(vehicle, water, optional)
    waiting = sorted(situations, key=lambda each: each.at_s)
    for seq in itertools.count():
        t = seq / design.rate_hz
        if seconds is not None and t >= seconds:
            return
        while waiting and waiting[0].at_s <= t:
            vehicle.contacts.append(waiting.pop(0).forces(vehicle, work))
        vehicle.fly(t, Condition(len(design.thrusters), faults, t, seed), pilot.steer)
        yield NavSample(
            values=sensors.read(), t=t, seq=seq, at=t, pwm_stopped=design.pwm_stopped, absolute_pressure=True
        )
