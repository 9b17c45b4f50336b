import re
import subprocess
import sys
from pathlib import Path

import pytest

from auvdiag.commands import COMMANDS
from auvdiag.simulator.dataset import write_csv, write_wav
from auvdiag.simulator.quadrotor import dive
from auvdiag.simulator.thruster import G_PER_COUNT, spin
from foreign import attitude, frame, tlog
from live import PORT, SIM, auvdiag, replayed


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    write_csv(folder / "good.csv", dive(10, seed=1))
    write_csv(folder / "bad.csv", dive(10, seed=1, fault="propeller_severe"))
    write_wav(folder / "port.wav", spin(10, seed=1, fault="entangled", fault_at_s=5))
    return folder


def test_a_haizhe_dive_needs_no_option_and_a_fault_is_still_success(data):
    story = auvdiag("replay", data / "haizhe" / "PropellerDamage_bad" / "PropellerDamage_bad_0.csv").stdout
    assert "critical alarm: Propeller severe" in story.splitlines()[0]


def test_json_lines_hold_the_contracts_fields(logs):
    records = {each["topic"]: each for each in replayed(logs / "bad.csv", "--model", "sim-nav")}
    common = {"v", "run", "seq", "t", "uptime_s", "utc", "topic", "file"}
    diagnosis = {
        "state",
        "label",
        "probabilities",
        "risk",
        "filled",
        "reason",
        "reason_code",
        "input_seq",
        "model",
        "alarms",
    }
    assert records["fault.nav"].keys() == common | diagnosis
    assert records["alarm"].keys() >= common | {"event", "id", "source", "label", "risk", "text", "severity"}
    assert records["status"].keys() >= common | {"streams", "alarms"}


def test_many_files_give_a_table_and_a_bad_one_spoils_only_its_row(logs):
    files = [logs / "bad.csv", logs / "absent.csv", logs / "good.csv"]
    done = auvdiag("replay", *files, "--model", "sim-nav", "--jobs", 2, status=2)
    assert [row.split("  ")[-1].partition(" (")[0].strip() for row in done.stdout.splitlines()[1:]] == [
        "critical alarm: Propeller severe",
        "unreadable",
        "no alarm",
    ]
    assert done.stderr == f"auvdiag: {files[1]}: no such file\n"


def test_navigation_and_vibration_replay_as_one_without_touching_the_state_folder(logs, tmp_path):
    config = tmp_path / "a.toml"
    config.write_text('state_dir = "state"\n' + SIM + PORT)
    records = replayed(
        logs / "bad.csv", logs / "port.wav", "--together", "--config", config, "--scale", G_PER_COUNT
    )
    assert [alarm["id"] for alarm in [r for r in records if r["topic"] == "status"][-1]["alarms"]] == [
        "nav-1",
        "thruster.port-1",
    ]
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("port.wav", ["--scale", 1], "needs a model"),
        ("port.wav", ["--model", "sim-thruster"], "--scale"),
        ("good.csv", ["--model", "sim-thruster"], "no vibration data"),
        ("port.wav", ["--scale", 1, "--model", "haizhe"], "no navigation data"),
        ("good.csv", ["--model", "nothing"], "no such model"),
        ("good.csv", ["--report", "good.csv"], ".html"),
    ],
)
def test_bad_usage_is_one_sentence(logs, name, options, cause):
    (line,) = auvdiag("replay", logs / name, *options, status=2).stderr.splitlines()
    assert cause in line


def test_the_autopilots_words_are_printed_and_in_the_json_lines(tmp_path):
    said = frame("STATUSTEXT", severity=6, text=b"Gain is 75%")
    beats = [(at, frame("HEARTBEAT", type=12, autopilot=3, custom_mode=2 * (at > 0))) for at in range(3)]
    (tmp_path / "a.tlog").write_bytes(tlog([*beats, (2.5, attitude(1)), (3, said), (4, attitude(2.5))]))
    assert "22:13:23.0 UTC  autopilot info: Gain is 75%" in auvdiag("replay", tmp_path / "a.tlog").stdout
    lines = [each for each in replayed(tmp_path / "a.tlog") if each["topic"] == "autopilot"]
    assert [(each["uptime_s"], each["mode"] or each["text"]) for each in lines] == [
        (0, "STABILIZE"),
        (1, "ALT_HOLD"),
        (3, "Gain is 75%"),
    ]


def test_an_excerpt_says_so_and_keeps_the_recordings_times(logs):
    text = auvdiag("replay", logs / "bad.csv", "--model", "sim-nav", "--from", 4, "--to", 9.01).stdout
    assert "an excerpt of 5.0 s, from 4.0 s to 9.0 s" in text
    raised_s, since_s = re.search(r"(\S+) s  ALARM .* since (\S+) s: ", text).groups()
    assert 4 < float(since_s) <= float(raised_s) < 9


def test_a_dive_that_the_model_could_not_judge_is_no_clean_bill_of_health(tmp_path):
    write_csv(tmp_path / "slow.csv", (each for each in dive(9, seed=1) if each.seq % 4 == 0))
    verdict = auvdiag("replay", tmp_path / "slow.csv", "--model", "sim-nav").stdout.splitlines()[0]
    assert "no alarm" not in verdict and verdict.endswith("(0% judged)")


def test_the_demo_loses_packets_and_raises_both_alarms():
    story = auvdiag("demo", "--speed", 6).stdout
    healthy, faulty = story.split("A propeller breaks")
    assert "ALARM" not in healthy
    assert set(re.findall(r"Thruster \d: [a-z ]+", faulty)) == {"Thruster 3: weak thrust"}
    assert "Port: entangled" in faulty


def test_no_help_page_loads_a_heavy_library():
    script = f"""
import sys
from auvdiag.commands import cli
for name in {list(COMMANDS)}:
    cli([name, "--help"], standalone_mode=False)
assert not {{"onnxruntime", "tensorflow", "sklearn", "zmq"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_daemon_runs_a_baseline_of_any_format_without_the_library_that_writes_one():
    formats = Path(__file__).parents[1] / "formats"
    names = ("v1/nav-baseline.onnx", "v2/finned-baseline.onnx", "v3/finned-baseline.onnx")
    script = """
import sys
import numpy as np
import auvdiag.daemon.launch, auvdiag.daemon.service
from auvdiag.models.features import View
from auvdiag.models.model import load_model
for model in map(load_model, sys.argv[1:]):
    values = np.ones((len(model.card.channels), model.card.window), np.float32)
    assert model.predict(View(values, lacking=("depth",))).probabilities
assert "onnx" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, *(formats / name for name in names)], check=True)


def test_a_recording_with_no_samples_is_no_clean_bill_of_health(tmp_path):
    write_wav(tmp_path / "empty.wav", [])
    options = ("--model", "sim-thruster", "--scale", 1)
    assert "no samples" in auvdiag("replay", tmp_path / "empty.wav", *options, status=2).stderr


@pytest.mark.parametrize(
    ("command", "option", "name"), [("train", "--run", "card.json"), ("evaluate", "--out", "a.png")]
)
def test_training_commands_overwrite_nobody_elses_files(logs, tmp_path, command, option, name):
    for label, source in (("normal", "good.csv"), ("broken", "bad.csv")):
        (tmp_path / "data" / label).mkdir(parents=True)
        (tmp_path / "data" / label / source).write_bytes((logs / source).read_bytes())
    (tmp_path / name).write_text("mine")
    more = ("--out", tmp_path / "m.onnx") if command == "train" else ()
    assert "choose another" in auvdiag(command, tmp_path / "data", option, tmp_path, *more, status=2).stderr
    assert (tmp_path / name).read_text() == "mine"
