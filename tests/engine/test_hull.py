"""What tells water in the hull from heat: power, depth, and time."""

import math
import random

import pytest

from auvdiag.events import NavSample
from auvdiag.settings import Navigation
from rig import Rig

LEAK = [("hull", "leak")]


def played(seconds, readings, rig=None, period_s=0.5):
    """Armed at 10 m and 25 °C, but for what `readings(t)` says."""
    rig, noise = rig or Rig(navigation=Navigation()), random.Random(0)
    start_s = rig.now
    for step in range(round(seconds / period_s)):
        t = start_s + step * period_s
        values = {"depth": 10.0, "hull_temperature": 25.0, "armed": 1.0} | readings(t)
        values["depth"] += noise.gauss(0, 0.01)
        values["hull_pressure"] += noise.gauss(0, 0.1)
        rig.handle(NavSample(values=values, t=t, at=t, pwm_stopped=1500.0))
    rig.step += round(seconds * 20)
    return rig


def heated(t):
    return 1013 + 45 * (1 - math.exp(-max(0, t - 20) / 90))


def throttle(us):
    return lambda t: {f"pwm{n}": 1500.0 + us * (t > 20 and n <= 4) for n in range(1, 7)}


def offset_current(t):
    return {"current": -11.0 + 70 * (t > 20) + math.sin(t)}


@pytest.mark.parametrize(
    ("power", "alarms"), [(throttle(400), []), (offset_current, []), (throttle(80), LEAK)]
)
def test_a_rise_that_follows_the_thrusters_power_is_no_leak(power, alarms):
    assert played(300, lambda t: {"hull_pressure": heated(t)} | power(t)).raised == alarms


def test_a_rise_that_outlasts_the_heat_of_full_throttle_is_a_leak():
    assert played(150, lambda t: {"hull_pressure": 1013 + 0.5 * t} | throttle(400)(t)).raised == LEAK


def rising(depth):
    return lambda t: {"hull_pressure": 1060 + 0.3 * t, "depth": depth(t)}


def test_a_rise_is_no_leak_until_the_sea_presses_harder_than_the_hull():
    rig = played(100, rising(lambda t: 0.1))
    assert rig.changes == []
    assert played(30, rising(lambda t: 0.1 + (t - 100) / 4), rig).raised == LEAK


def test_a_rise_that_began_under_water_is_a_leak_though_the_vehicle_surfaces():
    assert played(30, rising(lambda t: max(0.1, 4 - t / 3))).raised == LEAK


def test_a_depth_that_is_distrusted_excuses_no_rise():
    def drifting(t):
        return rising(lambda t: 0.1)(t) | {"pressure": 1013 + 30 * t}

    assert LEAK[0] in played(40, drifting).raised


def test_neither_power_nor_depth_overrules_a_probe_or_clears_a_leak():
    def excused(t):
        return rising(lambda t: 0.1)(t) | throttle(400)(t) | {"leak": float(t == 30)}

    rig = played(35, excused)
    rig.control("ack", "hull-1")
    assert played(100, excused, rig).standing == {"hull": "leak"}


@pytest.mark.parametrize(("celsius", "hpa_h", "within_s"), [(25.0, 66, 3000), (None, 200, 4000)])
def test_a_slow_seep_is_a_leak(celsius, hpa_h, within_s):
    def seeping(t):
        return {"hull_pressure": 1013 + hpa_h * t / 3600, "hull_temperature": celsius}

    (alarm,) = played(within_s, seeping, period_s=4).on("alarm")
    assert (alarm.label, alarm.severity) == ("leak", "critical")
    assert alarm.since_s < 100


@pytest.mark.parametrize("felt", [1.0, 0.7, None])
def test_hours_of_warming_are_no_leak_however_much_of_it_a_thermometer_feels(felt):
    def warming(t):
        kelvin = 40 * (1 - math.exp(-t / 2400))
        return {"hull_pressure": 1013 * (1 + kelvin / 288), "hull_temperature": felt and 15 + felt * kelvin}

    assert played(3 * 3600, warming, period_s=8).changes == []


def test_the_squeeze_of_a_long_descent_is_no_seep():
    assert played(3000, lambda t: {"hull_pressure": 800 + t / 40, "depth": t / 4}, period_s=4).changes == []


def diving(up_s, hull):
    """Half an hour down and `up_s` at the surface, in turn. `hull` takes t and the seconds into each."""

    def readings(t):
        into_s = t % (1800 + up_s)
        depth = max(0.05, min(10.0, into_s / 4, (1800 - into_s) / 4))
        return {"depth": depth} | hull(t, min(into_s, 1800), max(0.0, into_s - 1800))

    return readings


@pytest.mark.parametrize("start_hpa", [800, 1013, 1060])
@pytest.mark.parametrize("up_s", [120, 900])
def test_a_seep_adds_up_over_dives(start_hpa, up_s):
    seeping = diving(up_s, lambda t, down_s, _: {"hull_pressure": start_hpa + t / 60})
    assert played(2 * (1800 + up_s), seeping, period_s=4).raised == LEAK


# Each dive warms the air by a little less than is allowed, and the thermometer feels none of it.
BETWEEN_DIVES = {
    "cooled": lambda t, down_s, up_s: 1050 + down_s / 45 - up_s / 15,
    "vented": lambda t, down_s, up_s: 1013 + down_s / 45 * (up_s < 200),
    "opened and pumped down less": lambda t, down_s, up_s: (
        1013 if 200 < up_s < 400 else 700 + 35 * ((t + 200) // 2400) + down_s / 60 * (up_s < 300)
    ),
    "in the sun": lambda t, down_s, up_s: 900 + min(t, 1800) / 45 + min(max(0, t - 1900) / 10, 40),
}


@pytest.mark.parametrize("name", BETWEEN_DIVES)
def test_what_happens_to_a_hull_between_dives_adds_up_to_no_leak(name):
    readings = diving(600, lambda *times: {"hull_pressure": BETWEEN_DIVES[name](*times)})
    assert played(3 * 2400, readings, period_s=4).changes == []
