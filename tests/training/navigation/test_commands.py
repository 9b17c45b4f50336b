import json

import pytest
from click.testing import CliRunner

from auvdiag.commands import cli
from auvdiag.engine.offline import last_diagnosis
from auvdiag.errors import AuvdiagError
from auvdiag.models.model import load_model
from auvdiag.simulator.dataset import write_csv
from auvdiag.simulator.quadrotor import dive
from auvdiag_training import recipes


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_a_trained_model_diagnoses_new_dives_and_its_run_exports_again(fleet, quick, tmp_path):
    folder = fleet(count=6)
    (tmp_path / "costs.toml").write_text("broken = 3")
    run("train", folder, "--out", tmp_path / "a" / "m.onnx", "--costs", tmp_path / "costs.toml")
    run("export", tmp_path / "a" / "m.run", "--out", tmp_path / "again.onnx")
    model, again = load_model(tmp_path / "a" / "m.onnx"), load_model(tmp_path / "again.onnx")
    assert (model.card.labels, model.card.miss_costs) == (("normal", "broken"), (0, 3))
    assert model.card.origin["scores"]["held_out"]["balanced_accuracy"] > 0.9
    assert model.card.thresholds.keys() == {"broken", "unknown_fault"}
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
    monkeypatch.setitem(recipes.PAPERS, "navigation", archs)
    fleet(seconds=2, root=tmp_path / "all" / "train")
    fleet(count=1, seconds=2, root=tmp_path / "all" / "test")
    found = json.loads(run("evaluate", tmp_path / "all", "--paper", "--epochs", 2, "--json").stdout)
    assert "official split" in found["about"]["held out"]
    assert [found["tables"]["table_6"]["rows"][name][archs[0]]["total"] for name in "abcde"] == [12] * 5
    assert list(found["tables"]["table_7"]["rows"]) == ["0%", "10%", "20%", "40%", "60%", "80%", "mean"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "--out", "dive.csv"), "must end in .onnx"),
        (("evaluate", "--axes", "1"), "--axes does not apply to navigation data"),
        (("evaluate", "--model", "sim-nav", "--epochs", 3), "--epochs does not apply with --model"),
        (("evaluate", "--lambda", "nan"), "finite"),
    ],
)
def test_options_that_cannot_take_effect_are_refused(fleet, arguments, message):
    result = run(*arguments, fleet(count=1, seconds=1))
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_label_that_the_model_lacks_is_scored_as_a_fault_that_it_never_saw(fleet):
    tables = json.loads(run("evaluate", fleet(count=1, seconds=6), "--model", "sim-nav", "--json").stdout)[
        "tables"
    ]
    assert tables["unseen"]["rows"]["broken"]["wrongly named at any time"]["count"] == 1
    assert tables["accuracy"]["rows"]["Clean"]["accuracy"]["total"] == 1


def test_a_model_that_does_no_better_than_chance_is_not_written(quick, tmp_path):
    for seed in range(8):
        (folder := tmp_path / "dives" / ("normal", "cursed")[seed % 2]).mkdir(parents=True, exist_ok=True)
        write_csv(folder / f"{seed}.csv", dive(5, seed=seed))
    with pytest.raises(AuvdiagError, match=r"no model was written: .* chance gives 50%"):
        run("train", tmp_path / "dives", "--out", tmp_path / "m.onnx")
    assert not list(tmp_path.glob("m.*"))


def test_missions_with_a_labels_file_are_folded_by_its_columns_and_scored_whole(quick, tmp_path):
    rows = ["file,from_s,to_s,label,day"]
    for seed in range(10):
        write_csv(tmp_path / f"{seed}.csv", dive(24, seed=seed, fault="propeller_severe", fault_at_s=12))
        rows.append(f"{seed}.csv,12,,broken,day{seed // 2}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    options = ("--group-by", "day", "--hold-out", "day1", "--window", 80, "--repeats", 1, "--json")
    found = json.loads(run("evaluate", tmp_path, *options).stdout)
    assert found["about"]["held out"].startswith("day day1;")
    alarms = found["tables"]["alarms"]["rows"]
    assert alarms["normal"]["alarmed"]["total"] == alarms["broken"]["alarmed"]["total"] == 2
    assert alarms["normal"]["hours"] * 3600 == pytest.approx(24, abs=0.5)
    assert alarms["broken"]["last under the true label"]["count"] == 2
    assert alarms["broken"]["median seconds"] < 5
