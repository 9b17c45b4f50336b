import numpy as np
import pytest

from auvdiag.engine import offline
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.description import describe_baseline
from logs import anomalies, changed, diver, hovering, raised


def listing(degrees, from_s, to_s=1e9):
    return lambda t: degrees * (from_s <= t < to_s)


def surfacing(at_s):
    return lambda t: float(np.clip((at_s - t) / 2, 0, 8))


LESSONS = {
    "clean": [hovering(600, seed) for seed in range(3)],
    "each recovered onto deck": [hovering(600, seed, listing(45, 400), surfacing(400)) for seed in range(3)],
    "each recovered, with depth offset": [hovering(600, seed, listing(45, 530)) for seed in range(3)],
    "one snagged for five minutes": [
        hovering(600, seed, listing(45 * (seed == 1), 150, 450)) for seed in range(3)
    ],
}


@pytest.mark.parametrize("lessons", LESSONS)
def test_a_list_is_caught_whatever_the_logs_also_held(lessons):
    model = learn_navigation(LESSONS[lessons])
    ((at, alarm),) = raised(hovering(330, 9, listing(20, 300)), model)
    assert 300 < at <= 315
    assert (alarm.label, alarm.severity, alarm.channels) == ("anomaly", "warning", ("roll",))
    assert alarm.measured["roll"] == pytest.approx(20, abs=4)
    assert alarm.expected["roll"] == pytest.approx(0, abs=1)
    low, high = model.card.healthy["roll"]
    assert -12 < low < -4 < 4 < high < 12
    assert ("limit", f"roll: {low:.3g} to {high:.3g} deg") in describe_baseline(model.card)


def test_an_ordinary_change_of_trim_is_no_anomaly():
    assert raised(hovering(300, 9, listing(2.5, 0)), learn_navigation(LESSONS["clean"])) == []


def test_the_deck_is_not_judged():
    model, log = learn_navigation(LESSONS["clean"]), hovering(200, 9, listing(45, 100), surfacing(100))
    assert raised(log, model) == []
    assert offline.last_diagnosis(log, model).reason == "the vehicle is at the surface"


@pytest.mark.parametrize(("mode", "alarms"), [("ALT_HOLD", 1), ("MANUAL", 0), ("ACRO", 0)])
def test_limits_are_wider_in_a_mode_that_is_little_known(mode, alarms):
    logs = [hovering(600, seed, mode=lambda t: "MANUAL" if t < 40 else "ALT_HOLD") for seed in range(3)]
    assert (
        len(raised(hovering(100, 9, listing(15, 50), mode=lambda _: mode), learn_navigation(logs))) == alarms
    )


def test_a_thruster_vehicle_may_turn_faster_than_in_calm_logs_but_not_spin():
    def turning(log, deg_s):
        noise = iter(np.random.default_rng(len(log)).normal(0, 0.3, len(log)).tolist())
        return changed(log, lambda it, t: it | {"yaw_rate": deg_s * (t > 60) + next(noise)})

    model = learn_navigation([turning(diver(400 + seed, seed), 0) for seed in range(3)])
    assert anomalies(turning(diver(150, 9), 15), model) == []
    assert anomalies(turning(diver(150, 9), 60), model)[0][1].channels == ("yaw_rate",)
