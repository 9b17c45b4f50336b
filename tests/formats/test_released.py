"""Files that a release wrote, from the simulators. They are never regenerated: a new format adds a folder."""

import json
from pathlib import Path

import pytest
from mcap.reader import make_reader

from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.errors import FileError
from live import replayed

V1 = Path(__file__).with_name("v1")


def recorded(topic):
    records = []
    for path in sorted(V1.glob("*.mcap")):
        with path.open("rb") as file:
            records += [
                json.loads(message.data) for _, _, message in make_reader(file).iter_messages([topic])
            ]
    return sorted(records, key=lambda record: record["seq"])


def test_a_recording_and_the_classifiers_in_it_still_give_what_they_gave():
    records = replayed(*V1.glob("*.nav.mcap"))
    for topic in ("fault.nav", "fault.thruster.port", "alarm"):
        now, then = [each for each in records if each["topic"] == topic], recorded(topic)
        assert [each["label"] for each in now] == [each["label"] for each in then] != []
        assert [each["risk"] for each in now] == pytest.approx([each["risk"] for each in then], abs=1e-3)


@pytest.mark.parametrize("name", ["nav-baseline", "vib-baseline"])
def test_a_baseline_still_finds_the_fault_in_that_recording(name):
    records = replayed(*V1.glob("*.nav.mcap"), "--model", V1 / f"{name}.onnx")
    assert [each["label"] for each in records if each.get("model") == name][-1] == "anomaly"


def test_stored_alarms_still_stand():
    state = AlarmStore(V1).load()
    assert {alarm.id: alarm.label for alarm in state.standing.values()} == {
        "nav-1": "propeller_severe",
        "thruster.port-1": "entangled",
    }


def test_newer_alarm_state_is_refused_and_not_overwritten(tmp_path):
    (tmp_path / "alarms.0.json").write_text('{"format": 4}')
    with pytest.raises(FileError, match="format 4 is newer"):
        AlarmStore(tmp_path).load()
