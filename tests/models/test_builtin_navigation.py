import random

import pytest
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.engine.offline import diagnose, last_diagnosis
from auvdiag.models.model import load_model
from auvdiag.simulator.vehicle import FAULTS, dive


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
