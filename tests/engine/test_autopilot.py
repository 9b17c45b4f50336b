import math

import pytest

from auvdiag.events import AutopilotReport
from auvdiag.settings import Navigation
from rig import Rig

LOST_PILOT, LOST_STATION = "Lost manual control", "MYGCS: 255, heartbeat lost"


def bare():
    return Rig(navigation=Navigation())


def fly(rig, seconds, depth_m=5, armed=True, **state):
    def hovering(t):
        return {"depth": depth_m + 0.01 * math.sin(29 * t), "pressure": None}

    for _ in range(seconds):
        rig.handle(AutopilotReport(at=rig.now, **{"critical": False, "unhealthy": ()} | state))
        rig.run(1, hovering, armed=armed)
    return rig


def tell(rig, **fields):
    rig.handle(AutopilotReport(at=rig.now, **fields))
    return rig


def raised(rig):
    return [each.label for each in rig.on("alarm") if each.source == "autopilot" and each.event == "raised"]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ([(5, True)], ["restarted"]),
        ([(5, False)], ["restarted"]),
        ([(0, True)], []),
        ([(0, False)], []),
        ([(0.5, True), (0, False)], []),
    ],
)
def test_a_restart_is_a_warning_only_under_water_though_depth_then_reads_zero(before, expected):
    rig = bare()
    for depth_m, armed in before:
        fly(rig, 10, depth_m, armed)
    fly(tell(fly(rig, 1, 0, armed=False), restarted=True), 10, 0, armed=False)
    assert raised(rig) == expected


def test_an_acknowledged_restart_stands_until_the_vehicle_is_armed_again():
    rig = fly(tell(fly(bare(), 5), restarted=True), 4, armed=False)
    rig.control("ack", "autopilot-1")
    assert "autopilot" in fly(rig, 40, armed=False).standing
    assert fly(rig, 15).standing == {}


@pytest.mark.parametrize("compass", [0.1, 2.0])
@pytest.mark.parametrize("text", [None, "EKF bad"])
def test_a_lost_dvl_costs_position_and_not_attitude(compass, text):
    lost = {"variances": {"velocity": 1.2, "position": 1.2, "compass": compass}}
    rig = fly(tell(fly(fly(bare(), 5), 3, **lost), text=text), 20, **lost)
    assert "Distrust position" in rig.on("alarm")[0].advice
    assert raised(fly(rig, 40, variances={"velocity": 0.1, "compass": compass})) == ["no_position"]
    assert rig.standing == {}


@pytest.mark.parametrize("variances", [{"compass": 2.0}, {"compass": 2.0, "depth": 8.0}])
def test_the_compasss_variance_raises_nothing(variances):
    assert raised(fly(bare(), 30, variances=variances)) == []


@pytest.mark.parametrize("depth_m", [0.2, 5])
@pytest.mark.parametrize(("then", "expected"), [(LOST_STATION, "no_ground_station"), (None, "no_pilot")])
def test_a_cut_tether_is_not_the_joystick_though_either_disarms_the_vehicle(depth_m, then, expected):
    rig = fly(tell(fly(bare(), 5, depth_m), text=LOST_PILOT), 2, depth_m, armed=False, critical=True)
    for _ in range(2):
        fly(tell(rig, text=then), 30, depth_m, armed=False, critical=True)
    assert raised(rig) == [expected]


def test_a_pilot_who_is_lost_for_a_second_is_told_of():
    rig = fly(fly(tell(fly(bare(), 5), text=LOST_PILOT), 1, critical=True), 15)
    assert (raised(rig), rig.standing) == (["no_pilot"], {})


def test_a_ground_station_that_is_closed_on_deck_is_no_alarm():
    rig = fly(fly(bare(), 5, 0), 5, 0, armed=False)
    fly(tell(tell(rig, text=LOST_PILOT), text=LOST_STATION), 20, 0, armed=False, critical=True)
    assert raised(rig) == []


def test_a_second_restart_is_news_though_nobody_acknowledged_the_first():
    rig = fly(tell(fly(bare(), 5), restarted=True), 60)
    assert rig.standing == {"autopilot": "restarted"}
    assert raised(fly(tell(rig, restarted=True), 1)) == ["restarted"] * 2
