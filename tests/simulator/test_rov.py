import pytest

from auvdiag import recordings
from auvdiag.errors import AuvdiagError
from auvdiag.learn.labels import spans
from auvdiag.simulator import dataset
from auvdiag.simulator.rov import FRAMES, Design, Fault, dive


def test_a_seed_gives_one_dive_until_its_fault():
    sound, faulty = (list(dive(8, seed=1, faults=faults)) for faults in ([], [Fault("no_thrust", 5.0)]))
    assert sound[:50] == faulty[:50] and sound[-1] != faulty[-1]


@pytest.mark.parametrize("frame", FRAMES)
def test_the_autopilot_keeps_each_frame_upright_and_under_water(frame):
    values = [sample.values for sample in dive(40, seed=2, design=Design(frame))]
    assert sum(name.startswith("pwm") for name in values[0]) == len(FRAMES[frame])
    assert all(abs(each["roll"]) < 20 and each["depth"] > 0.3 for each in values)


def test_an_unknown_frame_is_refused():
    with pytest.raises(AuvdiagError, match="eight, six, five"):
        next(dive(1, seed=0, design=Design("seven")))


def test_missions_are_written_with_their_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "FAULTY_S", 1.0)
    assert sorted(dataset.write_missions(tmp_path, 1, 1.0, 0)) == sorted(recordings.find(tmp_path))
    fault = spans(tmp_path / "faulty" / "no_thrust.csv", tmp_path)[-1]
    assert (fault.label, fault.part, fault.from_s) == ("no_thrust", "thruster5", 60)
