import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.vehicle.grid import Grid
from auvdiag.vehicle.parts.battery import Battery
from auvdiag.vehicle.parts.depth import DepthStep


@given(st.lists(st.floats(0.002, 3.0), min_size=3, max_size=60))
def test_a_ramp_read_at_any_moments_comes_out_on_the_grid(gaps):
    grid, rows = Grid.of(("depth",), 0.0), []
    for t in (0.0, *np.cumsum(gaps)):
        grid.add(t, {"depth": 2 * t}, True)
        while grid.is_ready(3):
            rows += grid.take(3)[0, :, 0].tolist()
    assert rows[1:] == pytest.approx([0.2 * row for row in range(1, len(rows))], abs=0.02)


def test_a_long_gap_is_not_bridged():
    grid = Grid.of(("depth",), 0.0)
    for t in (0, 0.5, 1, 6, 6.5, 7):
        grid.add(t, {"depth": 1.0}, True)
    known = np.isfinite(grid.take(70)[0][:, 0])
    assert known[1:10].all() and not known[11:60].any() and known[61:].all()


def offset(depth_at, rate_hz=10):
    step, chance = DepthStep(), random.Random(0)
    step.feel(0.1)
    for index in range(30 * rate_hz):
        step.hear(index / rate_hz, {"depth": depth_at(index / rate_hz) + chance.gauss(0, 0.003)})
    return step.offset_m


@pytest.mark.parametrize("rate_hz", [2, 10, 50])
def test_a_step_in_depth_is_measured_during_a_descent(rate_hz):
    assert offset(lambda t: 0.5 * t + 0.6 * (t > 20), rate_hz) == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    "depth_at",
    [lambda t: 5 + 3 * (t == 20), lambda t: 5 + 0.6 * (15 < t < 20), lambda t: 5 + 0.5 * math.sin(t)],
    ids=["spike", "there and back", "swell"],
)
def test_what_does_not_last_is_no_offset(depth_at):
    assert offset(depth_at) == 0


def ohms(volts_at):
    battery = Battery()
    for step in range(400):
        amps = 3 + 2 * (step // 20 % 2)
        battery.add(volts_at(step, amps), amps)
    return battery.ohms()[0]


def test_resistance_follows_a_jump_but_not_a_fall_of_the_resting_voltage():
    assert ohms(lambda step, amps: 15 - amps * (0.03 if step < 310 else 0.1)) == pytest.approx(0.1, abs=0.01)
    assert ohms(lambda step, amps: 15 - (step > 310) - amps * 0.03) == pytest.approx(0.03, abs=0.01)


def test_a_steady_current_gives_no_resistance():
    battery = Battery()
    for _ in range(400):
        battery.add(14.0, 5.0)
    assert battery.ohms() is None
