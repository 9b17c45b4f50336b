import pytest

from auvdiag import recordings
from auvdiag.engine.offline import diagnose
from auvdiag.models.model import load_model
from auvdiag.simulator.thruster import FAULTS, spin


def alarms(packets, model):
    return [body for topic, body in diagnose(packets, model) if topic == "alarm"]


def test_healthy_simulated_thrusters_raise_no_alarm():
    model = load_model("sim-thruster")
    assert not [alarm for seed in range(6) for alarm in alarms(spin(15, seed=seed), model)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_simulated_fault_is_named_within_two_seconds(fault):
    (alarm,) = alarms(spin(5, seed=11, fault=fault, fault_at_s=2), load_model("sim-thruster"))
    assert alarm.label == fault
    assert 2 < alarm.t < 4


@pytest.mark.parametrize("name", ["rotor", "rotor-clstm"])
def test_the_rotor_models_read_their_rigs_files(data, name):
    model = load_model(name)
    for label in model.card.labels:
        packets = recordings.samples(min((data / "rotor" / label).glob("1800*")))
        assert [alarm.label for alarm in alarms(packets, model)][:1] == [label] * (label != "normal")


@pytest.mark.parametrize(
    ("name", "rig"), [("rotor", "pumps"), ("sim-thruster", "pumps"), ("sim-thruster", "rotor")]
)
def test_another_rig_gets_no_label(data, name, rig):
    model = load_model(name)
    states = [
        body.state
        for path in recordings.find(data / rig)
        for topic, body in diagnose(recordings.samples(path, recordings.ReadOptions(to_s=0.3)), model)
        if topic.startswith("fault") and body.input_seq is not None
    ]
    assert states.count("unknown") > 0.95 * len(states)


def test_the_rotor_model_alarms_on_bearing_faults_without_naming_a_part(data):
    model = load_model("rotor")
    paths = [
        path
        for path in recordings.find(data / "rotor")
        if path.parent.name.startswith(("ball", "inner", "outer"))
    ]
    raised = [{alarm.label for alarm in alarms(recordings.samples(path), model)} for path in paths]
    assert raised.count({"unknown_fault"}) >= 0.8 * len(paths)
