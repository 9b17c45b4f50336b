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
