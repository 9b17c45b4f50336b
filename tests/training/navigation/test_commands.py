import json

import pytest
from click.testing import CliRunner

from auvdiag.commands import cli
from auvdiag.engine.offline import last_diagnosis
from auvdiag.errors import AuvdiagError
from auvdiag.models.model import load_model
from auvdiag.simulator.vehicle import dive


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_a_trained_model_diagnoses_new_dives_and_the_same_seed_repeats_it(fleet, quick, tmp_path):
    folder = fleet(count=4)
    (tmp_path / "costs.toml").write_text("broken = 3")
    for name in "ab":
        run("train", folder, "--out", tmp_path / name / "m.onnx", "--costs", tmp_path / "costs.toml")
    run("export", tmp_path / "b" / "m.run", "--out", tmp_path / "again.onnx")
    model, again = load_model(tmp_path / "a" / "m.onnx"), load_model(tmp_path / "again.onnx")
    assert (model.card.labels, model.card.miss_costs) == (("normal", "broken"), (0, 3))
    for label, fault in {"normal": None, "broken": "propeller_severe"}.items():
        said = last_diagnosis(dive(8, seed=77, fault=fault), model)
        assert said.label == label
        assert last_diagnosis(dive(8, seed=77, fault=fault), again).risk == pytest.approx(said.risk)


def test_one_recording_a_label_and_one_channel_are_enough(fleet, quick, tmp_path):
    folder = fleet(count=1, seconds=60, edit=lambda each: {"accel_x": each.values["accel_x"]})
    assert "With one recording" in run("train", folder, "--out", tmp_path / "m.onnx").stderr
    broken = dive(20, seed=77, fault="propeller_severe")
    assert last_diagnosis(broken, load_model(tmp_path / "m.onnx")).label == "broken"


def test_cross_validation_tests_every_dive_once_and_resumes(fleet, quick, tmp_path):
    arguments = ("evaluate", fleet(seconds=4), "--repeats", 1, "--out", tmp_path / "out", "--json")
    first, second = run(*arguments), run(*arguments)
    tables = json.loads(first.stdout)["tables"]
    assert tables["accuracy"]["rows"]["Clean"]["accuracy"]["total"] == 4
    assert tables["accuracy"]["rows"]["Loss grid"]["accuracy"]["total"] == 4 * 18
    assert "resuming with 2 of 2 done" in second.stderr
    assert first.stdout == second.stdout == (tmp_path / "out" / "results.json").read_text()
    assert (tmp_path / "out" / "confusion.png").stat().st_size > 5000


def test_the_papers_tables_use_an_official_split(fleet, tmp_path, monkeypatch):
    archs = ("bilstm-attention-miniloss",)
    monkeypatch.setattr("auvdiag_training.navigation.paper_tables.ARCHS", archs)
    monkeypatch.setattr("auvdiag_training.navigation.paper_tables.FIGURE_16", archs)
    fleet(seconds=2, root=tmp_path / "all" / "train")
    fleet(count=1, seconds=2, root=tmp_path / "all" / "test")
    found = json.loads(run("evaluate", tmp_path / "all", "--paper", "--epochs", 2, "--json").stdout)
    assert "official split" in found["about"]["method"]
    assert [found["tables"]["table_6"]["rows"][name][archs[0]]["total"] for name in "abcde"] == [12] * 5
    assert list(found["tables"]["table_7"]["rows"]) == ["0%", "10%", "20%", "40%", "60%", "80%", "mean"]


def test_a_model_is_scored_only_on_labels_that_it_knows(fleet):
    folder = fleet(count=1, seconds=6)
    with pytest.raises(AuvdiagError, match="sim-nav has no label 'broken'"):
        run("evaluate", folder, "--model", "sim-nav")
    (folder / "broken").rename(folder / "propeller_severe")
    lines = run("evaluate", folder, "--model", "sim-nav").stdout.splitlines()
    assert any(line.split()[:3] == ["Clean", "100.0%", "(2/2;"] for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "--out", "dive.csv"), "must end in .onnx"),
        (("evaluate", "--group-by", "day"), "--group-by does not apply to navigation data"),
        (("evaluate", "--model", "sim-nav", "--epochs", 3), "--epochs does not apply with --model"),
        (("evaluate", "--lambda", "nan"), "finite"),
    ],
)
def test_options_that_cannot_take_effect_are_refused(fleet, arguments, message):
    result = run(*arguments, fleet(count=1, seconds=1))
    assert result.exit_code == 2
    assert message in result.stderr
