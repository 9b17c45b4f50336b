import functools
import math

import pytest
from click.testing import CliRunner
from msgspec import structs

from auvdiag import recordings
from auvdiag.commands import cli
from auvdiag.errors import AuvdiagError
from auvdiag.learn.baseline import learn_baseline
from auvdiag.learn.description import describe_baseline
from auvdiag.learn.logs import Log
from auvdiag.learn.selftest import faulty, strangers
from auvdiag.learn.selftest.folds import CrossValidation
from auvdiag.learn.selftest.outcome import LEAST_CAUTION, MAX_CAUTION, caution_for
from auvdiag.learn.survey import Survey
from auvdiag.models.save import save_model
from auvdiag.models.self_test import Catch
from auvdiag.recordings import ReadOptions
from auvdiag.simulator import rov
from hovering import edited, healthy

THRUSTERS = [f"pwm{number}" for number in range(1, 9)]


def logs(**dives):
    return [Log(name, events) for name, events in dives.items()]


def surveyed(**dives):
    return Survey(list(dives.values()), list(dives), ())


def faults_in(**dives):
    return faulty.find(CrossValidation(surveyed(**dives), logs(**dives)))


@functools.cache
def failing(label, seconds, at_s=0.0):
    return list(rov.dive(seconds, seed=1, faults=[rov.Fault(label, at_s=at_s, thruster=2)]))


def on_deck():
    return edited(healthy()[:300], lambda t, _: {"depth": 0.05 * math.sin(t), "pressure": None})


@functools.cache
def mixed():
    six = list(rov.dive(30, seed=2, design=rov.Design("six")))
    dives = {"a": healthy()[:1500], "twin": healthy()[:400], "b": healthy()[1500:]}
    return learn_baseline(logs(**dives, six=six, deck=on_deck()))


def test_sound_dives_pass_and_earn_the_caution_of_their_length():
    card = mixed().card
    assert (card.self_test.passed, card.self_test.dives) == (True, 2)
    assert card.self_test.seconds == pytest.approx(295, abs=10)
    assert caution_for(-7, 300, 2) <= card.parts.caution < 6
    assert {each.label for each in card.self_test.catches} == {"reversed", "weak_thrust"}


def test_another_vehicle_and_a_log_from_the_deck_are_left_out_of_every_model():
    card = mixed().card
    assert card.origin["unsound"].keys() == {"six", "deck"} and card.origin["recordings"] == 3
    assert set(THRUSTERS) <= set(card.channels) and list(card.parts.commands) == THRUSTERS


def test_inspect_shows_the_outcome_from_the_file(tmp_path):
    save_model(mixed(), tmp_path / "m.onnx")
    said = CliRunner().invoke(cli, ["inspect", str(tmp_path / "m.onnx")]).output
    assert "self-test: PASSED" in said and "catches: a reversed thruster: thruster" in said
    assert "six: it is another vehicle" in said and "deck: it holds no diving" in said


def test_thrusters_that_fare_differently_are_told_apart():
    fates = {1: (3, 5), 2: (4, 4), 3: (30, 30), 4: ()}
    catches = tuple(Catch(f"thruster{number}", "reversed", 2, delays) for number, delays in fates.items())
    card = structs.replace(mixed().card, self_test=structs.replace(mixed().card.self_test, catches=catches))
    assert dict(describe_baseline(card))["catches"] == (
        "a reversed thruster: thrusters 1 and 2 in about 4 s (4 of 4 injected); "
        "thruster 3 in about 30 s (2 of 2 injected); thruster 4 not at all (0 of 2 injected)"
    )


def test_a_model_that_cannot_be_tested_is_written_and_says_so():
    slow = [structs.replace(each, seq=None) for each in healthy()[:660:3]]
    card = learn_baseline(logs(short=slow)).card
    said = "\n".join(text for _, text in describe_baseline(card))
    assert not card.self_test.passed and card.parts.caution > caution_for(-7, 120, 0)
    assert "FAILED: there is too little diving" in said and "10 Hz of thrust commands (now 3 Hz)" in said


def test_a_model_is_the_same_without_its_report():
    short = logs(short=healthy()[:800])
    full, bare = (learn_baseline(short, report=report).card for report in (True, False))
    assert full.self_test.seconds > 60 and bare == structs.replace(full, self_test=None)


def test_less_data_or_a_higher_peak_means_more_caution():
    ample = caution_for(-9, 3 * 3600, 10)
    assert (
        ample == LEAST_CAUTION < caution_for(-9, 600, 3) < caution_for(-9, 600, 0) < caution_for(-9, 100, 0)
    )
    assert caution_for(4, 600, 3) - caution_for(1, 600, 3) == pytest.approx(3)
    assert caution_for(4, 1e6, 100) >= 1 and caution_for(99, 600, 3) == MAX_CAUTION


def test_of_two_logs_that_accuse_each_other_the_faulty_one_goes():
    found = faults_in(bad=failing("reversed", 100), good=healthy()[:900])
    assert found.keys() == {"bad"} and "thruster 2, reversed" in found["bad"]


@pytest.mark.parametrize("label", ["no_thrust", "reversed"])
def test_a_lone_dive_in_which_a_thruster_fails_half_way_is_faulty(label):
    assert f"thruster 2, {label}" in faults_in(only=failing(label, 150, at_s=75))["only"]


@pytest.mark.parametrize("lost", [{}, {"current": None}])
def test_a_thruster_that_is_dead_throughout_leaves_no_model(lost):
    with pytest.raises(AuvdiagError, match=r"no sound dive.*only: it shows a fault.*: thruster 2, "):
        learn_baseline(logs(only=edited(failing("no_thrust", 150), lambda t, _: lost)))


def test_a_lamp_more_or_less_is_the_same_vehicle():
    lit = edited(healthy()[:600], lambda t, _: {"pwm9": 1500 + 400 * (t // 7 % 2)})
    assert strangers.of_other_vehicles(surveyed(plain=healthy()[:300], lit=lit)) == {}


def test_a_bench_where_nothing_runs_holds_no_diving():
    still = {"depth": None, "pressure": None} | dict.fromkeys(THRUSTERS, 1500)
    bench, blind = (
        edited(healthy()[:300], lambda t, _, it=it: it) for it in (still, {"depth": None, "pressure": None})
    )
    assert strangers.without_diving(surveyed(bench=bench, blind=blind)).keys() == {"bench"}


def test_a_real_dive_that_only_differs_from_the_other_holds_no_fault(data):
    paths = sorted((data / "sea" / "bluerov" / "eight").iterdir())
    assert faults_in(**{path.name: list(recordings.read(path, ReadOptions())) for path in paths}) == {}
