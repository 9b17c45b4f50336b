import pytest
from msgspec.structs import replace

from auvdiag.recordings import ReadOptions
from auvdiag.simulator.dataset import write_csv
from auvdiag.simulator.quadrotor import dive
from auvdiag_training.dataset import load_dataset


@pytest.fixture
def fleet(tmp_path):
    """Writes a folder of healthy and broken simulated dives, each sample edited, and gives the folder."""

    def write(count=2, seconds=12, edit=lambda sample: sample.values, every=1, root=tmp_path / "dives"):
        for kind, (label, fault) in enumerate({"Normal": None, "broken": "propeller_severe"}.items()):
            (root / label).mkdir(parents=True)
            for number in range(count):
                samples = list(dive(seconds, seed=100 * kind + number, fault=fault))[::every]
                write_csv(
                    root / label / f"{number}.csv", (replace(each, values=edit(each)) for each in samples)
                )
        return root

    return write


@pytest.fixture
def loaded():
    return lambda folder: load_dataset(folder, ReadOptions())


@pytest.fixture
def quick(monkeypatch):
    """The default recipe on fewer windows and folds."""
    monkeypatch.setattr("auvdiag_training.navigation.default.WINDOWS", 1000)
    monkeypatch.setattr("auvdiag_training.navigation.default.PLAYED_WINDOWS", 200)
    monkeypatch.setattr("auvdiag_training.calibration.INNER_FOLDS", 2)
    monkeypatch.setattr("auvdiag_training.evaluator.CHECK_FOLDS", 2)
