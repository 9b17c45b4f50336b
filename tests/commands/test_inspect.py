import json

import pytest
from click.testing import CliRunner

from auvdiag import recordings
from auvdiag.commands import cli
from auvdiag.models.model import load_model
from auvdiag.recordings import ReadOptions
from foreign import attitude, frame, haizhe_text, tlog

FOREIGN = "Clock;Water depth (ft);HDG;gyro_x_rad_s;Motor 1;Leak \x1b[2J;Mode\n" + "".join(
    f"{n * 100};10,0;{n};0,5;1500;0;AUTO\n" for n in range(30)
)


def inspect(*arguments):
    return CliRunner().invoke(cli, ["inspect", *map(str, arguments)])


def test_it_gives_channels_rates_and_gaps(tmp_path):
    (tmp_path / "dive.csv").write_text(haizhe_text([(1, 20), (2, 10), (3, 20)]))
    found = json.loads(inspect(tmp_path / "dive.csv", "--json").output)
    assert (found["profile"], found["lost"], found["draft"], len(found["channels"])) == (
        "haizhe",
        10,
        None,
        16,
    )
    assert found["channels"][4] == pytest.approx(
        {"name": "depth", "unit": "m", "readings": 50, "rate_hz": 20, "low": 0, "high": 0.49}
        | {"gaps": 1, "longest_gap_s": 0.55, "longest_gap_end_s": 2}
    )


def test_its_draft_reads_the_file(tmp_path):
    (tmp_path / "log.csv").write_text(FOREIGN)
    assert "\nWrote " in inspect(tmp_path / "log.csv", "--out", tmp_path / "boat.toml").stdout
    sample = list(recordings.read(tmp_path / "log.csv", ReadOptions(profile=tmp_path / "boat.toml")))[2]
    assert sample.t == 0.2
    assert [sample.values[name] for name in ("depth", "yaw", "roll_rate", "pwm1")] == pytest.approx(
        [3.048, 2, 28.6479, 1500]
    )


def test_guesses_are_marked_and_titles_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "log.csv").write_text(FOREIGN)
    output = CliRunner().invoke(cli, ["inspect", str(tmp_path / "log.csv")], color=True).output
    assert 'yaw = { column = "HDG", unit = "deg" }  # CHECK' in output
    assert "\x1b" not in output


def test_a_table_with_no_header_gets_a_draft_with_numbered_columns(tmp_path):
    (tmp_path / "log.csv").write_text("0.1,5\n0.2,4\n0.3,6\n")
    found = json.loads(inspect(tmp_path / "log.csv", "--json").output)
    assert [(it["name"], round(it["rate_hz"])) for it in found["channels"]] == [("column2", 10)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",Clock,Water depth", "{n},{ms},2.5"),
        ('"","Clock","Water depth"', '"{n}",{ms},2.5'),
        (",Unnamed: 0,Clock,Water depth", "{n},{n},{ms},2.5"),
        (",Water depth", "2024-06-01 10:00:0{s},2.5"),
        (",Water depth", "{s},2.5"),
        (",Clock,Water depth\n-,ms,m", "{n},{ms},2.5"),
        (",Water depth,Clock", "{n},{sinking},{ms}"),
        ("Clock,Water depth,Water depth", "{ms},2.5,9"),
    ],
)
def test_its_draft_reads_a_table_whose_columns_lack_a_name_or_share_one(tmp_path, header, row):
    rows = [row.format(n=n, ms=200 * n, s=n / 5, sinking=(n + 21) / 20) for n in range(30)]
    (tmp_path / "log.csv").write_text("\n".join([header, *rows, ""]))
    found = json.loads(inspect(tmp_path / "log.csv", "--json").output)
    assert [(it["name"], it["readings"], round(it["rate_hz"]), it["high"]) for it in found["channels"]] == [
        ("depth", 30, 5, 2.5)
    ]


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "log.csv").write_text(FOREIGN)
    assert isinstance(inspect(tmp_path / "log.csv", "--out", tmp_path / "log.csv").exception, FileExistsError)
    assert (tmp_path / "log.csv").read_text() == FOREIGN


@pytest.mark.parametrize("flags", [["--rate", "nan"], ["--scale", "0"], ["--from", "5", "--to", "2"]])
def test_senseless_options_are_usage_errors(flags):
    result = inspect("log.csv", *flags)
    assert result.exit_code == 2
    assert flags[0] in result.output


def test_it_shows_what_the_autopilot_said_by_the_logs_clock(tmp_path):
    said = frame("STATUSTEXT", severity=4, text=b"Low battery")
    beat = frame("HEARTBEAT", type=12, autopilot=3, custom_mode=2)
    (tmp_path / "a.tlog").write_bytes(tlog([(0, beat), (1, attitude(1)), (2, said), (3, attitude(3))]))
    lines = inspect(tmp_path / "a.tlog").output.splitlines()
    assert lines[-2:] == [
        "22:13:20.0 UTC  autopilot mode: ALT_HOLD",
        "22:13:22.0 UTC  autopilot warning: Low battery",
    ]
    found = json.loads(inspect(tmp_path / "a.tlog", "--json", "--from", 1.5).output)
    assert found["autopilot"][-1] == {"seconds": 2, "text": "Low battery", "mode": None, "priority": 4}


def test_a_model_shows_each_labels_threshold():
    card = load_model("haizhe").card
    row = next(line for line in inspect("haizhe").output.splitlines() if line.startswith("added_weight"))
    cost, threshold = (
        card.miss_costs[card.labels.index("added_weight")],
        card.thresholds.get("added_weight", card.threshold),
    )
    least = card.false_alarm_cost / (card.false_alarm_cost + cost)
    assert [*map(float, row.split()[1:])] == pytest.approx(
        [cost, threshold, least, threshold / cost], abs=0.01
    )
    assert json.loads(inspect("haizhe", "--json").output)["labels"] == list(card.labels)
