import shutil
import subprocess
import sys
import tempfile

import pytest
from click.testing import CliRunner

from auvdiag.commands import cli
from auvdiag.errors import AuvdiagError
from auvdiag.models.model import BUILTIN, load_model
from auvdiag.simulator.dataset import write_dives, write_spins
from flying import Flight, mission


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    list(write_dives(folder / "dives", 2, 45, 0))
    list(write_spins(folder / "spins", 2, 3, 0))
    (folder / "empty").mkdir()
    return folder


def baseline(*arguments):
    return CliRunner().invoke(cli, ["baseline", *arguments])


def without_commands(*arguments):
    """With no parts to learn and no self-test, which the choice of files and times has no bearing on."""
    return baseline(*map(str, arguments), *(f"--ignore=pwm{number}" for number in range(1, 5)))


def test_a_folder_becomes_a_model_with_no_training_library(folder, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "auvdiag", "baseline", folder / "dives" / "normal"]
    done = subprocess.run(
        [*command, "--from", "5", "--out", tmp_path / "m.onnx"], capture_output=True, text=True
    )
    assert "navigation baseline from 80 s in 2 recordings" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("tensorflow", "sklearn", "scipy"))
    card = load_model(tmp_path / "m.onnx").card
    assert (card.name, card.role, card.labels) == ("m", "baseline", ("normal", "anomaly"))


def test_time_that_labels_call_faulty_is_left_out(folder, tmp_path):
    out = tmp_path / "m.onnx"
    assert "from 87 s in 2 recordings" in without_commands(folder / "dives", "--out", out).output
    shutil.copytree(folder / "dives" / "normal", tmp_path / "logs")
    (tmp_path / "labels.csv").write_text("file,from_s,to_s,label\nnormal_000.csv,20,30,ignore\n")
    assert "from 77 s in 2 recordings" in baseline(str(tmp_path / "logs"), "--out", str(out)).output


def test_a_fault_that_begins_after_the_recording_ends_is_refused_unless_to_cut_it_off(folder, tmp_path):
    logs = str(shutil.copytree(folder / "dives" / "normal", tmp_path / "logs"))
    (tmp_path / "labels.csv").write_text("file,from_s,label\nnormal_000.csv,50,leak\n")
    error = baseline(logs, "--out", str(tmp_path / "m.onnx")).exception
    assert "leak begins at 50 s, but normal_000.csv ends after 4" in str(error)
    assert without_commands(logs, "--to", 40, "--out", tmp_path / "m.onnx").exit_code == 0


def test_navigation_is_learnt_with_no_temporary_file_and_beside_notes(folder, tmp_path, monkeypatch):
    logs = shutil.copytree(folder / "dives" / "normal", tmp_path / "logs")
    (logs / "notes.csv").write_text("dive,remark\n1,calm\n")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no room"))
    assert "in 2 recordings" in baseline(str(logs), "--out", str(tmp_path / "m.onnx")).output


def test_a_model_of_another_kind_is_replaced_only_by_force(folder, tmp_path):
    out = shutil.copy(BUILTIN / "haizhe.onnx", tmp_path)
    assert "--force" in str(baseline(str(folder / "dives"), "--out", out).exception)
    assert load_model(out).card.role == "classifier"
    assert without_commands(folder / "dives", "--out", out, "--force").exit_code == 0
    assert load_model(out).card.role == "baseline"


def test_a_name_that_is_taken_is_refused_before_any_learning(folder, tmp_path):
    out = shutil.copy(BUILTIN / "haizhe.onnx", tmp_path)
    too_little = baseline(str(folder / "dives"), "--to", "20", "--out", out)
    assert "--force" in str(too_little.exception)


def test_kind_chooses_between_mixed_recordings(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert baseline("dives/normal", "spins/normal", "--kind", "vibration", "--out", "v.onnx").exit_code == 0
    assert load_model("v.onnx").card.kind == "vibration"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dives/added_weight", "calls all of it faulty"),
        ("empty", "holds no recordings"),
        ("absent.csv", "no such file"),
        ("dives/normal spins/normal", "choose one with --kind"),
        ("dives/normal --kind vibration", "holds no vibration data"),
        ("dives/normal --ignore rol", "no channel rol"),
        ("dives/normal --to 20", "too little data"),
        ("dives/normal/normal_000.csv dives/normal/../normal/normal_000.csv", "too little data"),
        ("dives/normal --out dives/normal/normal_000.csv", "must end in .onnx"),
    ],
)
def test_what_cannot_be_learnt_is_refused_and_writes_nothing(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    error = baseline("--out", "refused.onnx", *arguments.split()).exception
    assert isinstance(error, AuvdiagError)
    assert cause in str(error)
    assert not (folder / "refused.onnx").exists()


def test_the_daemons_twin_files_count_once(tmp_path):
    flight = Flight(tmp_path).fly(mission(8))
    flight.service.close()
    result = baseline(str(flight.folder), "--kind", "vibration", "--out", str(tmp_path / "m.onnx"))
    assert "from 8 s in 1 recording" in result.output
