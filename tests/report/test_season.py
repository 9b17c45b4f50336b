import csv

import numpy as np
import pytest

from auvdiag.events import NavSample
from auvdiag.report.season import season_of, write_csv
from auvdiag.report.trends import find_trend
from auvdiag.report.watched import Watched
from auvdiag.report.wear import WearMeter
from reported import OK, alarm, summary_of


def measured(rows, rate_hz=10):
    meter = WearMeter()
    for index, row in enumerate(rows):
        meter.add(index / rate_hz, NavSample(values=row, t=index / rate_hz, pwm_stopped=1500), [])
    return meter.figures(Watched({}, {"thruster1": "pwm1", "thruster2": "pwm2"}))


def scatter(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def test_a_dive_is_measured_for_use_trim_and_the_hulls_vacuum_whatever_its_warming():
    def row(step):
        hours, kelvin = step / 36_000, 300 - 10 * 0.999**step
        return {
            "depth": 5.0 + max(0, step - 2400) / 20,
            "roll": 2.0 if step < 2400 else 30.0,
            "pwm1": 1700 if step % 200 < 50 else 1500,
            "pwm2": 0,
            "voltage": 15.0,
            "current": 10.0 if step != 99 else 1e9,
            "hull_temperature": kelvin - 273.15,
            "hull_pressure": 700 * (1 + 0.7 * (kelvin - 295) / 295) + 40 * hours,
        }

    expected = {"hours_submerged": 0.1, "thruster1_hours": 0.025, "energy_wh": 15, "charge_ah": 1}
    expected |= {"roll_trim_deg": 2, "hull_pressure_rise_hpa_per_h": 40}
    assert measured(map(row, range(3600))) == pytest.approx(expected, rel=0.02)


def test_a_gliders_trim_lies_between_its_dive_and_its_climb():
    phases = (step % 300 for step in range(1000))
    rows = ({"depth": 1.0 + min(at / 2, 300 - at), "pitch": -24.0 if at < 200 else 28.0} for at in phases)
    assert measured(rows, rate_hz=0.25)["pitch_trim_deg"] == 2


def test_scatter_alone_is_seldom_a_trend():
    assert sum(find_trend(scatter(6 + seed % 15, seed), 0) is not None for seed in range(200)) <= 2


@pytest.mark.parametrize("odd", [[19], [18, 19], [5, 6, 7, 8]])
def test_a_change_that_has_not_lasted_is_no_trend(odd):
    values = scatter(20)
    values[odd] += 30
    assert find_trend(values, 0) is None


def test_a_step_is_dated_despite_an_odd_dive_and_a_small_one_is_not_told():
    values = 0.2 * scatter(30) - 3.5 - 2.5 * (np.arange(30) >= 11)
    values[20] = 4
    trend = find_trend(values, 1.5)
    assert (trend.kind, trend.first, trend.before, trend.now) == pytest.approx(
        ("step", 11, -3.5, -6), abs=0.2
    )
    assert find_trend(values, 3) is None


def test_too_few_dives_are_no_clean_bill_of_health():
    assert "No trend can be told" in season_of([(summary_of(OK), {"roll_trim_deg": 1.0})] * 5).headline


def test_the_table_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    dives = [(summary_of(OK, name="=1+1,\n.csv"), {"roll_trim_deg": -3.5}), (summary_of(alarm("é")), {})]
    write_csv(tmp_path / "s.csv", season_of(dives))
    with (tmp_path / "s.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["file"], row["verdict"], row["roll_trim_deg"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1,\\n.csv", "no alarm", "-3.5"), ("dive", "warning alarm: É", "")]
