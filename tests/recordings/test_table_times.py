import numpy as np
import pytest

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import AutopilotReport, Utc
from auvdiag.recordings import ReadOptions
from foreign import haizhe_text

EPOCH = 1_700_000_000


def written(folder, stamps):
    path = folder / "dive.csv"
    path.write_text("t,depth\n" + "".join(f"{stamp},{row}\n" for row, stamp in enumerate(stamps)))
    return path


def times(path, **options):
    samples = list(recordings.samples(path, ReadOptions(**options)))
    assert np.diff([it.at for it in samples]) == pytest.approx(np.diff([it.t for it in samples]), abs=1e-5)
    return np.array([it.t for it in samples])


@pytest.mark.parametrize("start", [0, 0.35, 0.95])
@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [
        (lambda t: int(t + 1e-4), 10),
        (lambda t: np.datetime64(int(t + 1e-4), "s"), 10),
        (lambda t: int(t * 10 + 1e-3) / 10, 10),
        (lambda t: float(np.float32(t)), 600),
        (lambda t: str(np.float32(t)), 600),
    ],
)
def test_rows_that_share_a_stamp_come_out_at_their_true_rate(tmp_path, stamp, seconds, start):
    true = EPOCH + start + np.arange(20 * seconds) / 20
    assert np.diff(times(written(tmp_path, map(stamp, true)))) == pytest.approx(0.05, abs=1e-3)


def test_whole_seconds_keep_their_pauses_and_changes_of_rate(tmp_path):
    true = np.concatenate([np.arange(600) / 20, 60 + np.arange(80) / 8, [70]])
    assert times(written(tmp_path, true.astype(int))) == pytest.approx(true)


@pytest.mark.parametrize("then", ["stays", "catches up", "goes on from there"])
@pytest.mark.parametrize("stuck_rows", [40, 6000])
def test_a_clock_that_sticks_is_carried_on(tmp_path, then, stuck_rows):
    true = np.arange(200 + stuck_rows) / 20
    after = {"stays": [true[100]] * 100, "catches up": true[-100:], "goes on from there": true[101:201]}[then]
    assert times(written(tmp_path, [*true[:100], *[true[100]] * stuck_rows, *after])) == pytest.approx(true)


def test_a_time_that_never_moves_needs_a_rate(tmp_path):
    path = written(tmp_path, [7] * 50)
    with pytest.raises(FileError, match=r"50 rows share one time.*--rate"):
        recordings.identify(path)
    assert times(path, rate_hz=10) == pytest.approx(7 + np.arange(50) / 10)


def test_a_duplicate_row_and_a_row_of_other_channels_keep_their_stamp(tmp_path):
    path = tmp_path / "dive.csv"
    rows = [row for t in range(9) for row in (f"{t},{t},\n", f"{t},,{t}\n")]
    path.write_text("t,depth,roll\n" + "".join(rows[:8] + rows[7:]))
    assert list(times(path)) == sorted([*range(9), *range(9), 3])


@pytest.mark.parametrize("blank", ["", "nan", "NaN", "--"])
def test_blank_rows_equal_absent_rows(tmp_path, blank):
    def read(lost):
        rows = [lost(row) if 5 <= row < 40 else f"{row / 20},{row},1,2\n" for row in range(50)]
        (tmp_path / "dive.csv").write_text("t,seq,depth,roll\n" + "".join(rows))
        return list(recordings.read(tmp_path / "dive.csv"))

    assert read(lambda row: f"{row / 20},{row},{blank},{blank}\n") == read(lambda row: "")


def test_blank_rows_of_a_table_that_counts_its_rows_leave_a_gap_in_place(tmp_path):
    lines = haizhe_text().splitlines()
    lines[5:25] = [line.split(",")[0] + "," * line.count(",") for line in lines[5:25]]
    (tmp_path / "dive.csv").write_text("\n".join(lines) + "\n")
    assert [it.seq for it in recordings.read(tmp_path / "dive.csv")] == [*range(4), *range(24, 32)]


def test_dates_tell_the_time_of_day_and_again_when_the_clock_is_set(tmp_path):
    events = recordings.read(written(tmp_path, [5, 6, EPOCH, EPOCH + 1, EPOCH + 2]))
    assert [it for it in events if type(it) is Utc] == [Utc(pytest.approx(1.05), EPOCH)]


def qgc(folder, per_metre, stamp="2024-05-01 10:{:02}:{:02}.500", tuning="altitudeTuning"):
    titles = (
        f"Timestamp,roll,pitch,heading,rollRate,pitchRate,yawRate,altitudeRelative,{tuning},armed,flightMode"
    )
    rows = [
        stamp.format((59 + row // 60) % 60, row % 60)
        + f",1,2,3,0,0,0,{-row / 10 * per_metre:.1f},{-row / 10},"
        + ("false,Manual" if row < 3 else "true,Depth Hold")
        for row in range(101 if stamp.startswith("{") else 51)
    ]
    (folder / "qgc.csv").write_text("\n".join([titles, *rows, ""]))
    return folder / "qgc.csv"


@pytest.mark.parametrize(
    ("per_metre", "tuning", "profile", "said"),
    [
        (1, "altitudeTuning", None, "metres are assumed; for feet, give --profile qgc-feet"),
        (1, "other", None, "metres are assumed"),
        (3.281, "altitudeTuning", None, "depth is read in feet"),
        (3.281, "other", "qgc-feet", "depth is read in ft"),
    ],
)
def test_qgroundcontrols_depth_is_in_metres_and_the_unit_is_told(tmp_path, per_metre, tuning, profile, said):
    path, options = qgc(tmp_path, per_metre, tuning=tuning), ReadOptions(profile=profile)
    assert said in recordings.identify(path, options).notes[0]
    assert list(recordings.samples(path, options))[-1].values["depth"] == pytest.approx(5, abs=0.02)


def test_a_tables_flight_mode_and_arming_are_read(tmp_path):
    path = qgc(tmp_path, 1)
    modes = [it.mode for it in recordings.read(path) if type(it) is AutopilotReport]
    assert modes == ["MANUAL", "DEPTH_HOLD"]
    assert [it.values["armed"] for it in recordings.samples(path)][:5] == [0, 0, 0, 1, 1]


def test_times_that_a_spreadsheet_cut_to_minutes_carry_on_past_the_hour(tmp_path):
    assert np.diff(times(qgc(tmp_path, 1, "{:02}:{:02}.5"))) == pytest.approx([1] * 100)


def test_the_real_rov_logs_are_in_feet(data):
    for path in (data / "sea" / "rov").glob("*.csv"):
        assert recordings.identify(path).profile == "qgc-feet"
