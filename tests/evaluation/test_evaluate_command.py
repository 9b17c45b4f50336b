import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from auvdiag.commands.evaluate import command
from auvdiag.errors import AuvdiagError
from auvdiag.evaluation import folders
from auvdiag.events import NavSample
from auvdiag.models.model import load_model
from auvdiag.simulator import rov
from auvdiag.simulator.dataset import write_dives


def write(path, samples):
    names = list(samples[0].values)
    rows = [["t", *names], *([each.t, *map(each.values.get, names)] for each in samples)]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))


def test_a_folder_of_healthy_logs_is_left_out_dive_by_dive_and_faults_are_injected(tmp_path, monkeypatch):
    first, second = (list(rov.dive(45, seed=seed, design=rov.Design("six"))) for seed in (3, 4))
    for name, samples in (("a", first), ("a-copy", first[:200]), ("b", second[:300])):
        write(tmp_path / f"{name}.csv", samples)
    learnt = []

    def learn(stretches, **_):
        learnt.append([sum(type(event) is NavSample for event in each) for each in stretches])
        return load_model(Path(__file__).parents[1] / "formats" / "v2" / "hovering-baseline.onnx")

    monkeypatch.setattr(folders, "learn_baseline", learn)
    done = CliRunner().invoke(command, [str(tmp_path), "--as-logged", "--json"], catch_exceptions=False)
    dives = json.loads(done.stdout)["as logged"]
    assert sorted((dive["file"], dive["twins"]) for dive in dives) == [
        ("a.csv", ["a-copy.csv"]),
        ("b.csv", []),
    ]
    assert sorted(learnt) == [[300], [450, 200]]
    outcomes = [each["outcome"] for dive in dives for each in dive["injected"]]
    assert {each["label"] for each in outcomes} == {"reversed", "weak_thrust"}
    assert sum(each["delay_s"] is not None for each in outcomes) > len(outcomes) / 2


def test_a_folder_too_short_to_learn_from_is_an_error(tmp_path):
    write(tmp_path / "a.csv", list(rov.dive(1, seed=1)))
    assert isinstance(CliRunner().invoke(command, [str(tmp_path)]).exception, AuvdiagError)


def test_a_folder_is_learnt_and_scored_with_no_training_library(tmp_path):
    list(write_dives(tmp_path / "all", 2, 60, 0))
    folder = tmp_path / "vehicle"
    folder.mkdir()
    (tmp_path / "all" / "normal").rename(folder / "learn")
    next((tmp_path / "all" / "propeller_severe").iterdir()).rename(folder / "1.csv")
    (folder / "labels.csv").write_text("file,from_s,to_s,label\n1.csv,0,,anomaly\n")
    program = "from auvdiag.commands.evaluate import command; command()"
    arguments = [sys.executable, "-X", "importtime", "-c", program, folder, "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-400:]
    scores = json.loads(done.stdout)
    assert list(scores) == ["as logged", "default rates", "40% lost"]
    assert [(dive["file"], dive["outcomes"][0]["noticed"]) for dive in scores["as logged"]] == [
        ("1.csv", True)
    ]
    assert not any(f" {name}\n" in done.stderr for name in ("tensorflow", "sklearn", "scipy"))


def test_a_classifiers_options_reach_the_training_package(tmp_path):
    assert "--folds" in CliRunner().invoke(command, ["--help"]).output
    assert (
        "'--folds': 1 is not in the range"
        in CliRunner().invoke(command, [str(tmp_path), "--folds", "1"]).output
    )
