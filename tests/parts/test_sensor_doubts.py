"""What a sensor gets wrong, or waves do to it, is no fault of another part."""

import math

import pytest

from auvdiag.simulator.rov import Fault, dive
from auvdiag.vehicle.parts.battery import Battery
from auvdiag.vehicle.parts.depth import DepthStep
from hovering import Flown, edited


@pytest.mark.parametrize("onset_s", [0, 30])
def test_a_current_that_reads_low_blames_the_sensor_and_not_the_battery(onset_s):
    flown = Flown(dive(70, seed=3, faults=[Fault("current_scale", onset_s, size=0.45)]))
    assert flown.named == {"current_sensor": "current_scale"}
    assert flown.parts["current_sensor"].estimate == pytest.approx(0.45, abs=0.1)


@pytest.mark.parametrize("more_v", [3.7, -2.0], ids=["another cell", "nearly empty"])
def test_another_battery_is_no_fault(more_v):
    samples = edited(dive(60, seed=3), lambda t, values: {"voltage": values["voltage"] + more_v})
    assert Flown(samples).named == {}


def test_a_surge_that_only_the_voltage_caught_is_no_resistance():
    battery = Battery()
    for step in range(100):
        amps = 8 * (step // 10 % 2)
        battery.add(17 - 0.04 * amps, amps)
    for amps, drawn in [(4, 4), *[(0, 0)] * 20, (1, 5), (3, 14), (2, 9), *[(0, 0), (0.5, 0.5)] * 5]:
        battery.add(17 - 0.04 * drawn, amps)
    assert battery.ohms()[0] == pytest.approx(0.04, abs=0.015)


@pytest.mark.parametrize(("depth_m", "offset_m"), [(0.4, 0.0), (3.0, 0.6)])
def test_a_step_in_depth_is_a_wave_only_near_the_surface(depth_m, offset_m):
    step = DepthStep()
    step.feel(0.1)
    for index in range(300):
        step.hear(index / 10, {"depth": depth_m + 0.03 * math.sin(index / 10) + 0.6 * (index > 200)})
    assert step.offset_m == pytest.approx(offset_m, abs=0.05)
