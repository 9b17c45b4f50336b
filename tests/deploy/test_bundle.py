import shutil
import subprocess
import sys
import zipfile
from importlib.resources import files
from pathlib import Path

import click
import pytest

from auvdiag.config import load_config
from auvdiag.daemon.predive import examine
from auvdiag.errors import FileError

DEPLOY = Path(__file__).parents[2] / "deploy"
MODEL = files("auvdiag.models") / "builtin/sim-nav.onnx"


@pytest.mark.parametrize("example", sorted(DEPLOY.rglob("*.toml")), ids=lambda path: path.name)
def test_an_example_passes_the_check(example):
    assert {grade for grade, _ in examine(example, None)} == {"ok"}


def named(script, folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "auvdiag.toml").write_text(text)
    return script("bundle").named_files(load_config(folder / "auvdiag.toml"), folder / "auvdiag.toml")


def test_the_users_models_and_profiles_are_bundled_and_built_in_ones_are_not(script, tmp_path):
    (tmp_path / "models").mkdir()
    shutil.copy(MODEL, tmp_path / "models/own.onnx")
    shutil.copy(files("auvdiag.decode") / "profiles/haizhe.toml", tmp_path / "imu.toml")
    text = """
        input = [{type = "serial", port = "/dev/ttyS0", format = "csv", profile = "imu.toml"}]
        navigation.model = "models/own.onnx"
        thruster = [{name = "port", model = "sim-thruster"}]
    """
    assert named(script, tmp_path, text).keys() == {Path("imu.toml"), Path("models/own.onnx")}


@pytest.mark.parametrize("name", ["../own.onnx", "{}/own.onnx", "{}/config/own.onnx"])
def test_a_path_that_would_not_exist_on_the_vehicle_is_refused_ashore(script, tmp_path, name):
    (tmp_path / "config").mkdir()
    shutil.copy(MODEL, tmp_path / "own.onnx")
    shutil.copy(MODEL, tmp_path / "config/own.onnx")
    with pytest.raises(FileError, match=r"cannot be bundled|relative paths"):
        named(script, tmp_path / "config", f'navigation.model = "{name.format(tmp_path)}"')


def test_a_bad_configuration_is_refused_in_one_sentence_before_anything_is_fetched(tmp_path):
    (tmp_path / "bad.toml").write_text("colour = 1")
    command = [sys.executable, DEPLOY / "bundle.py", "--config", tmp_path / "bad.toml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "colour" in done.stderr


@pytest.mark.parametrize("python", ["3.9", "3.12", "3.13.1", "three"])
def test_a_python_that_auvdiag_cannot_run_on_is_refused_ashore(script, python):
    with pytest.raises(click.BadParameter, match=r"must be 3\.13 or later"):
        script("bundle").main(["--python", python], standalone_mode=False)


def test_requirements_are_judged_for_the_vehicle_and_not_for_this_computer(script, tmp_path):
    needs = ["a; python_version < '3.14'", "b>=2; platform_machine == 'aarch64'", "c; extra == 'test'", "Lib"]
    with zipfile.ZipFile(tmp_path / "lib-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lib-1.dist-info/METADATA", "".join(f"Requires-Dist: {each}\n" for each in needs))
    assert script("bundle").missing_requirements(tmp_path, "aarch64", "3.14") == ["b>=2"]
    assert script("bundle").missing_requirements(tmp_path, "x86_64", "3.13") == ["a"]


def test_the_arm_check_measures_numbers_and_refuses_any_other_difference(script):
    differences = script("arm_check").differences
    ours = [{"run": "a", "label": "normal", "probabilities": {"normal": 0.75}}]
    assert list(differences(ours, [{**ours[0], "run": "b", "probabilities": {"normal": 0.5}}])) == [0.25]
    for theirs in ([{**ours[0], "label": "leak"}], []):
        with pytest.raises(click.ClickException):
            list(differences(ours, theirs))
