import csv
import json
import shutil

import pytest

from auvdiag.models.model import BUILTIN
from auvdiag.simulator import rov
from auvdiag.simulator.dataset import write_csv
from auvdiag.simulator.quadrotor import dive
from live import auvdiag


def test_a_simulated_season_tells_of_its_one_wearing_thruster(tmp_path):
    write_csv(tmp_path / "learn.csv", rov.dive(300, seed=99))
    auvdiag("baseline", tmp_path / "learn.csv", "--out", tmp_path / "m.onnx")
    (tmp_path / "dives").mkdir()
    for number, share in enumerate([1, 1, 1, 1, 1, 0.9, 0.8, 0.7, 0.6]):
        worn = [rov.Fault("weak_thrust", thruster=3, size=share)]
        write_csv(tmp_path / f"dives/{number}.csv", rov.dive(150, seed=number, faults=worn))
    season = json.loads(
        auvdiag("season", tmp_path / "dives", "--model", tmp_path / "m.onnx", "--json").stdout
    )
    changes = {change["figure"]: change for change in season["changes"]}
    assert changes.keys() <= {"thruster3_thrust_share", "thruster3_current_share"}
    assert changes["thruster3_thrust_share"]["now"] == pytest.approx(0.6, abs=0.06)
    shares = [each["figures"]["thruster3_thrust_share"] for each in season["dives"]]
    sound = sum(shares[:5]) / 5
    assert sound == pytest.approx(1, abs=0.05) and sum(shares[-4:]) / 4 / sound == pytest.approx(
        0.75, abs=0.05
    )
    figures = season["dives"][0]["figures"]
    assert figures.keys() >= {"thruster8_hours", "roll_trim_deg", "buoyancy", "battery_ohms", "energy_wh"}


def test_the_gliders_roll_steps_on_the_26th_of_june(data):
    folder = data / "sea" / "glider"
    days = sorted(folder.glob("2015-06-2[67]*"), reverse=True)[-6:]
    season = json.loads(auvdiag("season", *days, "--profile", folder / "glider.toml", "--json").stdout)
    (change,) = season["changes"]
    assert (change["figure"], change["kind"]) == ("roll_trim_deg", "step")
    assert "between dive 3 (2015-06-26) and dive 4 (2015-06-27)" in change["text"]


def test_the_table_replaces_only_its_own_kind_and_is_never_taken_for_a_dive(tmp_path):
    write_csv(tmp_path / "dive.csv", dive(2, seed=1))
    log = (tmp_path / "dive.csv").read_bytes()
    assert "another name" in auvdiag("season", tmp_path, "--csv", tmp_path / "dive.csv", status=2).stderr
    for _ in range(2):
        auvdiag("season", tmp_path, "--csv", tmp_path / "season.csv")
    with (tmp_path / "season.csv").open() as file:
        assert [row["file"] for row in csv.DictReader(file)] == [str(tmp_path / "dive.csv")]
    assert (tmp_path / "dive.csv").read_bytes() == log


def test_a_cluster_gives_the_same_season_and_notices_a_model_that_was_replaced(tmp_path):
    distributed = pytest.importorskip("distributed")
    for seed in (1, 2):
        write_csv(tmp_path / f"{seed}.csv", dive(8, seed=seed, fault="propeller_severe"))
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    arguments = (
        "season",
        tmp_path,
        "--model",
        tmp_path / "m.onnx",
        "--json",
        "--report",
        tmp_path / "r.html",
    )
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        found = []
        for model in ("haizhe", "sim-nav"):
            shutil.copyfile(BUILTIN / f"{model}.onnx", tmp_path / "m.onnx")
            found.append(auvdiag(*arguments, "--dask", cluster.scheduler_address).stdout)
    assert (tmp_path / "r.html").read_text().count('href="#mission-') == 2
    assert found[0] != found[1] == auvdiag(*arguments).stdout
