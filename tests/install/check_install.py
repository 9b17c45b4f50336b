"""Run by `make test-install`. It downloads the dependencies, so it is not among the quick tests."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


def run(*arguments, folder, status=0):
    done = subprocess.run(list(map(str, arguments)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+file://{ROOT}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, folder=folder)
        (source,) = folder.glob("*.whl")
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / "bin"
    run(programs / "pip", "install", source, folder=folder)
    assert "tensorflow" not in run(programs / "pip", "list", folder=folder)
    return lambda *arguments, **more: run(programs / "auvdiag", *arguments, folder=folder, **more)


def test_the_demo_raises_its_alarm(installed):
    assert "Thruster 3: weak thrust" in installed("demo", "--speed", 5)


def test_a_real_dive_replays(installed, data):
    dive = data / "haizhe" / "PropellerDamage_bad" / "PropellerDamage_bad_0.csv"
    for model in ("haizhe", "haizhe-bilstm"):
        assert f"nav by {model}" in installed("replay", dive, "--model", model)


def test_a_baseline_needs_no_extra_and_the_other_commands_name_theirs(installed):
    installed("simulate", "dives", "--count", 6)
    installed("baseline", "dives/normal", "--out", "own.onnx")
    assert '".[train]"' in installed("train", "dives", "--out", "m.onnx", status=2)
    assert '".[report]"' in installed("replay", "dives/normal", "--report", "r.html", status=2)
