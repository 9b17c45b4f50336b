import math

import pytest

from auvdiag.decode.ardupilot import Autopilot
from auvdiag.decode.ardupilot_motors import Motors

HPA_PER_M = 99.3
# A minute at 4 Hz: afloat, down to 4 m, and back.
DEPTHS = [max(0.0, 4 * math.sin(math.pi * (n - 20) / 200)) if n >= 20 else 0.0 for n in range(240)]


def fly(altitude, barometers=None, armed=lambda n: 10 <= n < 230, depths=DEPTHS):
    """Each step's readings. `altitude` and `barometers` are given the step's number and true depth."""
    autopilot, steps = Autopilot("file"), []
    for n, depth in enumerate(depths):
        autopilot.armed, values = armed(n), {}
        for number, hpa in enumerate(barometers(n, depth) if barometers else (950, 1005 + HPA_PER_M * depth)):
            values |= autopilot.barometer(number, hpa, 20, n / 4)
        steps.append(values | autopilot.depth(altitude(n, depth), n / 4))
    return steps


def depths(steps):
    return [step["depth"] for step in steps]


@pytest.mark.parametrize("gap_hpa", [0.4, -8])
def test_a_second_barometer_in_the_hull_is_not_the_waters(gap_hpa):
    steps = fly(lambda n, depth: -depth, lambda n, depth: (1010, 1010 + gap_hpa))
    assert not any("pressure" in step for step in steps[30 if gap_hpa < 0 else 0 :])
    assert depths(steps) == DEPTHS


def test_a_wild_reading_does_not_put_a_hull_barometer_in_the_water():
    steps = fly(lambda n, depth: -depth, lambda n, depth: (1010, 1011 + 300 * (n == 5)))
    assert not any("pressure" in step for step in steps)


def test_a_zero_that_moved_while_the_pressure_was_lost_is_undone_when_it_returns():
    steps = fly(
        lambda n, depth: -25 * (n >= 100) - depth,
        lambda n, depth: () if 80 < n < 110 else (950, 1005 + HPA_PER_M * depth),
    )
    assert depths(steps)[110:] == pytest.approx(DEPTHS[110:])


def test_a_depth_sensor_on_deck_is_known_by_its_coarse_readings():
    steps = fly(lambda n, depth: 0, lambda n, depth: (1010.013 + n / 997, 1010.4), depths=[0.0] * 9)
    assert [step.get("pressure") for step in steps] == [None] * 2 + [1010.4] * 7


def test_the_third_barometer_may_be_the_waters():
    steps = fly(lambda n, depth: -depth, lambda n, depth: (1010, 1011, 1010 + HPA_PER_M * depth))
    assert [step["pressure"] for step in steps[23:]] == [1010 + HPA_PER_M * depth for depth in DEPTHS[23:]]


def ripple(n):
    """Finer than a tenth of a hPa, as a board's barometer reads."""
    return 0.013 + 0.02 * (n % 3)


def sea(n, depth):
    return 1005 + HPA_PER_M * depth + ripple(n)


def readings(steps, channel):
    return {n: step[channel] for n, step in enumerate(steps) if channel in step}


@pytest.mark.parametrize(
    ("wet", "known_by"), [(sea, 27), (lambda n, depth: round(sea(n, depth) + 0.2 * (n % 2), 1), 6)]
)
@pytest.mark.parametrize("begin", [0, 100])
def test_an_only_barometer_that_is_wet_is_never_the_hulls(wet, known_by, begin):
    steps = fly(lambda n, depth: -depth, lambda n, depth: (wet(n, depth),), depths=DEPTHS[begin:])
    assert not readings(steps, "hull_pressure")
    assert all("pressure" in step for step in steps[known_by:])


@pytest.mark.parametrize("begin", [0, 100])
def test_the_first_of_two_barometers_may_be_the_waters(begin):
    def barometers(n, depth):
        return round(sea(n, depth) + 0.2 * (n % 2), 1), 950 + ripple(n)

    steps = fly(lambda n, depth: -depth, barometers, depths=DEPTHS[begin:])
    assert {round(hpa) for hpa in readings(steps, "hull_pressure").values()} == {950}
    assert min(readings(steps, "pressure").values()) > 1000
    assert {"pressure", "hull_pressure"} <= steps[-1].keys()


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("rise", [lambda n: 0.5 * n, lambda n: HPA_PER_M * DEPTHS[min(n, 120)] * (n > 60)])
def test_a_hull_barometer_stays_the_hulls_however_its_leak_goes(alone, rise):
    def barometers(n, depth):
        return (950 + rise(n) + ripple(n), sea(n, depth))[: 2 - alone]

    steps = fly(lambda n, depth: -depth, barometers)
    assert [round(step["hull_pressure"] - ripple(n) - rise(n)) for n, step in [*enumerate(steps)][45:]] == [
        950
    ] * 195


@pytest.mark.parametrize("altitude_m", [-20, math.nan])
def test_an_only_barometer_is_the_hulls_far_down_and_where_there_is_no_depth(altitude_m):
    steps = fly(lambda n, depth: altitude_m, lambda n, depth: (950 + 3 * n,))
    assert ([*readings(steps, "hull_pressure")][-220:], readings(steps, "pressure")) == (
        [*range(20, 240)],
        {},
    )


@pytest.mark.parametrize("waves", [lambda n: 0.4, lambda n: 2 * math.sin(n) + ripple(n)])
def test_a_depth_that_wanders_afloat_does_not_cost_the_waters_barometer(waves):
    steps = fly(lambda n, depth: -depth / 8, lambda n, depth: (1017 + ripple(n), 1026 + waves(n)))
    assert all("pressure" in step for step in steps[1:])


def test_two_hull_barometers_do_not_put_a_deep_vehicle_at_the_surface():
    assert depths(fly(lambda n, depth: -depth, lambda n, depth: (1010, 1016), depths=[20.0] * 9)) == [20] * 9


@pytest.mark.parametrize("shift_m", [25, -25, 1.2, -1.2])
@pytest.mark.parametrize("step", [5, 100])
def test_depth_carries_on_when_the_autopilots_zero_moves(shift_m, step):
    assert depths(fly(lambda n, depth: shift_m * (n >= step) - depth)) == pytest.approx(DEPTHS, abs=0.07)


@pytest.mark.parametrize(("height_m", "air_hpa"), [(180, 992), (1900, 805)])
def test_depth_on_a_lake_is_below_its_surface(height_m, air_hpa):
    steps = fly(lambda n, depth: height_m - depth, lambda n, depth: (700, air_hpa + HPA_PER_M * depth))
    assert depths(steps) == pytest.approx(DEPTHS)


def test_with_no_water_barometer_a_lakes_surface_is_where_the_vehicle_lay_disarmed():
    assert depths(fly(lambda n, depth: 180 - depth, lambda n, depth: ())) == pytest.approx(DEPTHS)


def test_an_autopilot_that_booted_at_depth_is_not_believed():
    assert depths(fly(lambda n, depth: 20 - depth, depths=[20.0] * 9)) == pytest.approx([20] * 9, abs=0.1)


def test_a_better_zero_is_taken_once_the_vehicle_is_disarmed():
    found = depths(fly(lambda n, depth: 1.2 * (n < 100) - depth))
    assert (found[150], found[-1]) == pytest.approx((DEPTHS[150] - 1.2, 0), abs=0.07)


@pytest.mark.parametrize("lag", [0, 20])
def test_a_jump_that_the_pressure_shares_is_left_for_the_checks_to_see(lag):
    steps = fly(
        lambda n, depth: -depth - 2 * (n >= 100 + lag),
        lambda n, depth: (950, 1005 + HPA_PER_M * (depth + 2 * (n >= 100))),
    )
    assert steps[150]["depth"] == DEPTHS[150] + 2


def thrusters(rows, motors=None):
    """The outputs that count as thrust in the last row of (armed, outputs 1 to 6, output 7, output 8)."""
    motors = motors or Motors()
    found = [
        motors.thrust([*[main] * 6, seventh, eighth, 1500, *[0] * 7], armed)
        for armed, main, seventh, eighth in rows
    ]
    return [int(name[3:]) for name in found[-1] if name.startswith("pwm")]


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([(False, 1500, 1500, 1500), (True, 1600, 1600, 1400)], 8),
        ([(True, 1600, 1550 + n, 1450 - n) for n in range(4)], 8),
        ([(False, 1500, 1100, 1500), (True, 1600, 1500, 1500)], 6),
        ([(True, 1600, 1100 + 100 * (n > 4), 1750 + n) for n in range(9)], 6),
        ([(False, 1500, 1500, 1500), (False, 1500, 1500, 1700)], 6),
    ],
)
def test_outputs_7_and_8_are_thrust_only_if_they_behave_so(rows, count):
    assert thrusters(rows) == [*range(1, count + 1)]


def test_the_autopilots_parameters_say_which_outputs_are_motors():
    autopilot = Autopilot("file")
    for output, function in {6: 59, 7: 56, 8: 7, 9: 38}.items():
        autopilot.parameter(f"SERVO{output}_FUNCTION", function)
    assert thrusters([(False, 1500, 1500, 1500)], autopilot.motors) == [1, 2, 3, 4, 5, 9]
