import numpy as np
import pytest
from click.testing import CliRunner

from auvdiag import recordings
from auvdiag.commands import cli
from auvdiag.simulator import quadrotor, thruster
from auvdiag.simulator.dataset import write_csv, write_wav


def simulate(folder, *arguments):
    return CliRunner().invoke(cli, ["simulate", str(folder), "--count", "2", "--seconds", "1", *arguments])


@pytest.mark.parametrize(
    ("kind", "faults"), [("navigation", quadrotor.FAULTS), ("vibration", thruster.FAULTS)]
)
def test_it_writes_a_folder_per_label_that_the_seed_reproduces(tmp_path, kind, faults):
    written = []
    for name in "ab":
        assert simulate(tmp_path / name, "--kind", kind).exit_code == 0
        written.append([path.read_bytes() for path in recordings.find(tmp_path / name)])
    assert {path.parent.name for path in recordings.find(tmp_path / "a")} == {"normal", *faults}
    assert written[0] == written[1]
    assert len(set(written[0])) == 10


def test_a_dive_reads_back_as_it_was_flown(tmp_path):
    write_csv(tmp_path / "dive.csv", quadrotor.dive(2, seed=1))
    read = [(each.t, each.values) for each in recordings.samples(tmp_path / "dive.csv")]
    assert read == [(each.t, each.values) for each in quadrotor.dive(2, seed=1)]


def test_vibration_reads_back_as_it_was_spun(tmp_path):
    write_wav(tmp_path / "spin.wav", thruster.spin(1, seed=1))
    options = recordings.ReadOptions(scale=thruster.G_PER_COUNT)
    both = recordings.samples(tmp_path / "spin.wav", options), thruster.spin(1, seed=1)
    np.testing.assert_allclose(*(np.hstack([it.counts() * it.scale for it in each]) for each in both), 1e-6)


def test_a_folder_with_anything_in_it_is_left_alone(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    assert "is not empty" in str(simulate(tmp_path).exception)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]
