import math

import numpy as np
import pytest

from auvdiag.simulator.body import Body
from auvdiag.simulator.design import TORPEDO, Design
from auvdiag.simulator.rov import dive
from auvdiag.simulator.situations import AWASH_M, Held, Launch, Load, Wall
from traces import traces

CALM = Design(weather=0.0)


def flown(seconds, *situations, design=CALM, seed=1):
    return traces(dive(seconds, seed=seed, design=design, situations=situations))


@pytest.mark.parametrize("kind", [Wall, Held, Load])
def test_a_situation_changes_nothing_before_it_begins(kind):
    free, met = (list(dive(3, seed=1, situations=situations)) for situations in ([], [kind(2.0)]))
    assert free[:20] == met[:20] and free[-1] != met[-1]


def test_a_launched_vehicle_floats_disarmed_and_then_dives():
    log = flown(16, Launch(armed_s=10))
    assert log["armed"].tolist() == [False] * 100 + [True] * 60
    assert all(set(log[f"pwm{number}"][:100]) == {1500} for number in range(1, 9))
    assert log["current"][:100].mean() == pytest.approx(0.8, abs=0.05)
    assert AWASH_M - 0.05 < log["depth"][50:100].mean() < AWASH_M
    assert log["depth"][-1] > 0.8


def test_thrusters_suck_air_at_the_surface_and_not_below_it():
    def amps(depth_m, *situations):
        """Of thrusters that run ahead at a steady command, on a vehicle held at a depth."""
        design = Design(weather=0.0, gains=(0,) * 6, sticks=(0,) * 6, hover=0.5, start_m=depth_m)
        return flown(3, *situations, design=design)["current"]

    under, launched = amps(2.0, Held(0)), amps(0.0, Launch(0), Held(0))
    assert launched[10:].mean() < 0.8 * under[10:].mean()
    assert amps(0.0, Launch(0))[-5:].mean() == pytest.approx(under[-5:].mean(), rel=0.03)


def test_a_wall_stops_a_vehicle_that_goes_on_pushing():
    log = flown(16, Wall(0, until_s=8), design=Design(weather=0.0, lacks=()))
    assert log["accel_x"][:20].min() < -1
    assert np.abs(log["speed"][50:80]).max() < 0.05 < np.abs(log["speed"][120:]).mean()
    assert log["current"][50:80].min() > 5
    assert np.ptp(log["yaw"][:80]) < 5


@pytest.mark.parametrize("design", [CALM, Design("five", mass_kg=8), TORPEDO])
def test_a_held_vehicle_thrusts_in_vain_until_it_is_let_go(design):
    log = flown(20, Held(4, until_s=12), design=design)
    held, freed = slice(50, 120), slice(120, None)
    assert np.ptp(log["depth"][held]) < 0.05 and np.ptp(log["yaw"][held]) < 10
    assert log["current"][held].mean() > 2
    assert np.ptp(log["depth"][freed]) > 0.3


def test_a_held_vehicles_pilot_may_keep_one_stick_over():
    log = flown(6, Held(0, sticks=(0, 0, 1, 0, 0, 0)))
    assert log["pwm5"][30:].min() > 1650 and np.abs(log["pwm1"][30:] - 1500).max() < 60


def test_a_load_dips_the_bow_until_its_moment_is_righted_and_no_longer():
    # This frame has no thruster for pitch, and the ones that lift the load act at its centre.
    design = Design("six", weather=0.0, sticks=(0,) * 6)
    free, laden = flown(30, design=design), flown(30, Load(0, until_s=15, weight_n=1.0), design=design)
    dipped = free["pitch"] - laden["pitch"]
    righting_nm = 0.015 * 13 * 9.81
    assert dipped[100:150].mean() == pytest.approx(math.degrees(math.atan(0.3 / (righting_nm + 0.1))), abs=1)
    assert dipped[250:].mean() == pytest.approx(0, abs=1)


def test_a_load_slows_a_vehicle_by_its_mass_and_its_drag():
    def speed(**load):
        return flown(8, Load(0, weight_n=0, **load), design=TORPEDO)["speed"]

    free, heavy, bulky = speed(mass_kg=0, drag_n=0), speed(mass_kg=55, drag_n=0), speed(mass_kg=0, drag_n=8)
    assert heavy[15:25].mean() < 0.5 * free[15:25].mean()
    assert bulky[-1] < 0.8 * free[-1]


def test_a_bearing_is_level_however_the_body_lies():
    body = Body(CALM, yaw=0.7)
    assert body.towards(0.7 + math.pi / 2) == pytest.approx([0, 1, 0])
    body.roll, body.pitch = 0.4, -0.9
    assert np.cross(body.towards(0), body.towards(math.pi / 2)) == pytest.approx(body.down())
