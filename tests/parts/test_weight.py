"""A weight is named, however slowly it comes. What the bottom, a grip or the surface bears is no weight."""

import math

import pytest

from auvdiag.simulator.rov import Fault, dive
from auvdiag.simulator.situations import Held
from auvdiag.vehicle.parts.footing import GRIP_BLOCKS, Footing
from hovering import Flown, edited


def weight_alarms(samples):
    return [alarm for alarm in Flown(samples).alarms if alarm.part == "buoyancy"]


@pytest.mark.parametrize("ten_newtons_s", [50, 250])
def test_flooding_is_named_by_ten_newtons(ten_newtons_s):
    flood = Fault("added_weight", 45, size=10, grows_s=ten_newtons_s)
    flown = Flown(dive(45 + ten_newtons_s, seed=3, faults=[flood]))
    assert flown.named == {"buoyancy": "added_weight"} and flown.alarms[0].t > 45


def test_sitting_on_the_bottom_under_a_swell_is_no_lost_weight():
    sitting = Held(45, sticks=(0, 0, 0.6, 0, 0, 0))
    samples = dive(110, seed=3, situations=[sitting])
    swell = edited(samples, lambda t, values: {"depth": values["depth"] + 0.06 * math.sin(t)})
    assert weight_alarms(swell) == []


def test_holding_on_to_a_structure_is_no_weight():
    samples = dive(110, seed=3, situations=[Held(45, 95)])
    assert weight_alarms(samples) == []


def lifted(depths_m, from_block):
    footing = Footing()
    for block, depth_m in enumerate(depths_m):
        footing.follow(depth_m)
        footing.feel(block >= from_block, block >= from_block + 7)
    return footing


def test_lift_is_the_vehicles_own_only_if_it_has_moved_the_vehicle():
    landing = [min(0.3 * block, 6) + 0.06 * math.sin(block) for block in range(100)]
    assert not lifted(landing, 20).is_afloat
    assert lifted([6.0] * 20 + [5.92, 5.95] + [6.0] * 20, 20).is_afloat
    assert lifted([0.2 * block for block in range(40)], 20).is_afloat


def test_a_wave_reaches_deeper_than_a_calm_surface():
    assert not lifted([1.0] * 40, 40).is_awash
    assert lifted([1.0 + 0.3 * math.sin(block) for block in range(40)], 40).is_awash


@pytest.mark.parametrize(("moved_m", "blocks"), [(0.0, GRIP_BLOCKS), (0.5, 1)])
def test_a_grip_ends_when_the_vehicle_moves_away_or_in_the_end(moved_m, blocks):
    footing, freed = Footing(), []
    for block in range(2 * GRIP_BLOCKS):
        footing.follow(3 + moved_m * (block > 0))
        freed += [block] * footing.breaks_free(block == 0, is_loaded=True)
    assert freed == [blocks]
