import random

import pytest
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.engine.offline import diagnose, last_diagnosis
from auvdiag.models.model import load_model
from auvdiag.simulator.quadrotor import FAULTS, dive
from auvdiag_training.haizhe import LABELS


def lossy(samples, share):
    chance = random.Random(0).random
    return (sample for sample in samples if chance() >= share)


def alarms(samples, name):
    messages = diagnose(samples, load_model(name))
    return [body for topic, body in messages if topic == "alarm" and body.source in ("nav", "data.nav")]


@pytest.mark.parametrize("share", [0, 0.4])
def test_simulated_manoeuvres_raise_no_alarm(share):
    assert alarms(lossy(dive(300, seed=41), share), "sim-nav") == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_begun_mid_dive_is_named_within_ten_seconds(fault):
    raised = alarms(lossy(dive(30, seed=42, fault=fault, fault_at_s=20), 0.2), "sim-nav")
    assert raised[0].t > 20
    assert raised[-1].label == fault


@pytest.mark.parametrize("name", ["haizhe", "haizhe-bilstm"])
@pytest.mark.parametrize("fault", [None, "propeller_severe"])
def test_another_vehicle_is_unknown(name, fault):
    said = last_diagnosis(dive(12, seed=43, fault=fault), load_model(name))
    assert said.state == "unknown"
    assert said.reason.startswith("unlike the training data")


@pytest.mark.parametrize("name", ["haizhe", "haizhe-bilstm"])
def test_motors_off_is_unknown_even_with_no_pwm_channel(data, name):
    samples = list(recordings.samples(data / "haizhe" / "Normal" / "Normal_0.csv"))
    # Before the motors start, the first rows show the vehicle at rest.
    rest = [{key: value for key, value in each.values.items() if "pwm" not in key} for each in samples[:3]]
    resting = [replace(each, values=rest[each.seq % 3]) for each in samples]
    assert last_diagnosis(resting, load_model(name)).state == "unknown"


def haizhe_dives(data, folder):
    return [list(recordings.samples(path)) for path in recordings.find(data / "haizhe" / folder)[::3]]


def tilted(sample, degrees):
    return replace(
        sample, values=sample.values | {name: sample.values[name] + degrees for name in ("roll", "pitch")}
    )


@pytest.mark.parametrize("degrees", [0, -2, 2])
@pytest.mark.parametrize("folder", LABELS)
def test_haizhe_gets_its_labels_right_whatever_the_trim(data, folder, degrees):
    model, dives = load_model("haizhe"), haizhe_dives(data, folder)
    said = [last_diagnosis((tilted(each, degrees) for each in samples), model).label for samples in dives]
    assert said.count(LABELS[folder]) >= len(said) - 1


@pytest.mark.parametrize(("missed", "share"), [(3, 0), (5, 0), (3, 0.4)])
def test_a_healthy_dive_that_loses_its_first_rows_raises_no_alarm(data, missed, share):
    for samples in haizhe_dives(data, "Normal"):
        assert alarms(lossy(samples[missed:], share), "haizhe") == []


@pytest.mark.parametrize("step", [20, 100])
@pytest.mark.parametrize("jolt", [{"accel_z": 150.0, "roll_rate": 1500.0}, {"accel_x": 19.0}])
def test_a_lone_bump_raises_no_alarm_on_a_healthy_haizhe(data, jolt, step):
    for samples in haizhe_dives(data, "Normal"):
        samples[step].values |= jolt
        assert alarms(samples, "haizhe") == []
