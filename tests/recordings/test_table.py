import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import Utc
from auvdiag.recordings import ReadOptions
from foreign import causes, facts, haizhe_text, navs

DIVE = haizhe_text()


@pytest.fixture
def read(tmp_path):
    def read(text, profile=None, **options):
        (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        if profile is not None:
            (tmp_path / "boat.toml").write_text(profile)
            options["profile"] = tmp_path / "boat.toml"
        return [
            each
            for each in recordings.read(tmp_path / "log.csv", ReadOptions(**options))
            if type(each) is not Utc
        ]

    return read


def each_line(change):
    return "".join(change(line) + "\n" for line in DIVE.splitlines())


ORDINARY = {
    "semicolons and decimal commas": DIVE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda it: ",".join(f'"{c}"'.replace(".", ",") for c in it.split(","))
    ),
    "tabs": DIVE.replace(",", "\t"),
    "spaces": DIVE.replace(",", "  "),
    "byte-order mark and CRLF": "\ufeff" + DIVE.replace("\n", "\r\n"),
    "capitals and padding": DIVE.upper().replace(",", " , ").replace("_", " "),
    "another order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "a title": "Tank test, day 2\n\n" + DIVE,
    "empty rows": DIVE.replace("\n", "\n\n" + "," * 16 + "\n"),
    "trailing separators": DIVE.replace("\n", ",\n"),
    "no last newline": DIVE.rstrip(),
    "thousands marks": DIVE.replace(",", ";").replace(".", ",").replace(";1100;", ";1.100;"),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_forms_of_a_file_read_the_same(read, form):
    assert read(ORDINARY[form]) == read(DIVE)


@pytest.mark.parametrize("cut", [2, 3, 12, 40])
def test_a_cut_off_last_line_is_reported_and_not_misread(read, cut):
    events = read(DIVE[:-cut])
    assert facts(events) == facts(read(DIVE))[:-1]
    assert causes(events)[0].startswith("line 33: ")


def test_our_names_need_no_profile_and_other_numbers_pass_through(read):
    events = read(
        "t,seq,Depth (ft),Roll Rate,leak,mode,armed\n100.5,7,10,,3,AUTO,true\n101,9,n/a,2,4,HOLD,0\n"
    )
    assert facts(events) == [
        (100.5, 7, {"depth": 3.048, "leak": 3, "armed": 1}),
        (101, 9, {"roll_rate": 2, "leak": 4, "armed": 0}),
    ]
    assert [sample.at for sample in events] == [0, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        "time_ms,depth\n1000,1\n1500,2\n",
        "Time,depth\n1.0,1\n1.5,2\n",
        "timestamp,depth\n2024-02-01T10:00:00Z,1\n2024-02-01T10:00:00.5Z,2\n",
        "time,depth\n23:59:59.75,1\n00:00:00.25,2\n",
    ],
)
def test_a_time_that_can_be_read_in_only_one_way_needs_no_profile(read, text):
    assert [sample.at for sample in read(text)] == [0, 0.5]


def test_rows_with_no_time_are_counted_at_the_rate_given(read):
    assert facts(read("depth,roll\n1,2\n,\n3,4\n", rate_hz=4))[1] == (0.25, 1, {"depth": 3, "roll": 4})


def test_receive_time_survives_restarts_late_rows_and_a_clock_being_set(read):
    times = [10, 11, 10.5, 12, 0, 1, 1e9, 1e9 + 1]
    events = read("t,depth\n" + "".join(f"{t},1\n" for t in times))
    assert [sample.t for sample in events] == times
    assert [sample.at for sample in events] == pytest.approx([0, 1, 1, 2, 2.05, 3.05, 3.1, 4.1])


def test_a_profile_converts_units_signs_and_time(read):
    profile = """
        pwm_stopped = 1500
        absolute_pressure = true
        missing = ["-999"]
        time = { column = "When", format = "%d/%m/%Y %H:%M:%S" }
        [channels]
        depth = { column = "z", unit = "cm", negate = true }
        pressure = { column = "adc", unit = "bar", scale = 0.5, offset = 1 }
        pitch = { column = "theta", unit = "rad" }
    """
    first, second = read(
        "When,z,adc,theta,x\n02/01/1970 00:00:00,-50,2,1,9\n02/01/1970 00:00:01,-999,0,0,9", profile
    )
    assert (first.t, first.pwm_stopped, first.absolute_pressure) == (86400, 1500, True)
    assert first.values == {"depth": 0.5, "pressure": 2000, "pitch": math.degrees(1)}
    assert second.values == {"pressure": 1000, "pitch": 0}


def test_a_qgroundcontrol_export_is_recognised(read):
    header = (
        "Timestamp,roll,pitch,heading,rollRate,pitchRate,yawRate,altitudeRelative,hobbs,battery0.voltage\n"
    )
    rows = "".join(
        f"2023-05-13 10:02:0{n}.120,1.0,2.0,300,0.0,0.0,0.0,-4.5,0000:00:00,--.--\n" for n in (0, 1)
    )
    sample = read(header + rows)[1]
    assert (sample.at, sample.values["depth"], sample.values["yaw"]) == (1, 4.5, 300)
    assert "voltage" not in sample.values


def test_a_file_with_no_header_follows_its_profile(read):
    events = read("0;9;1,5\n1;9;2,5\n", 'columns = ["t", "x", "d"]\ntime.column = "t"\nchannels.depth = "d"')
    assert facts(events) == [(0, None, {"depth": 1.5}), (1, None, {"depth": 2.5})]


def test_a_row_of_units_that_agrees_is_passed_over(read):
    assert read("t,depth\ns,m\n0,1\n1,2\n") == read("t,depth\n0,1\n1,2\n")


@pytest.mark.parametrize(("unit", "value"), [("kn", 1.0289), ("rpm", 2)])
def test_speed_is_converted_from_a_unit_of_speed_and_from_no_other(read, unit, value):
    assert read(f"t,speed ({unit})\n0,2\n")[0].values["speed"] == pytest.approx(value, abs=1e-4)


def test_one_bad_row_is_reported_by_line(read):
    events = read(DIVE.replace(",0.20,600", ",oops,600"))
    assert (len(navs(events)), causes(events)) == (31, ["line 22: in column 'depth', 'oops' is not a number"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (DIVE.splitlines()[0], "no rows"),
        (DIVE.encode("utf-16"), "not UTF-8"),
        ("x" * 200_000, "line 1: it is longer than"),
        ("a,b\n1,2\n", "`auvdiag inspect` drafts a profile"),
        ("time,depth\n1000,1\n1050,2\n", "time column 'time' ('1000') is unclear"),
        ("t;pwm1\n1;1,500\n2;1,600\n", "line 2: in column 'pwm1', the comma in '1,500' may mark decimals or"),
        ("t,depth\n0,5,1,5\n1,5,2,5\n", "line 2: it has 4 cells where 2"),
        ("t,depth,Depth\n0,1,2\n", "line 1: the header has more than one column for 'depth'"),
        ("t,depth (fathoms)\n0,1\n", "depth cannot be in 'fathoms'"),
        ("t,depth\ns,ft\n0,1\n1,2\n", "line 2: a row of units is not applied"),
        ("t," + ",".join(f"c{n}" for n in range(65)) + "\n" + "1," * 65 + "1\n", "over 64 channels"),
    ],
    ids=lambda it: str(it)[:20],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(FileError, match=f"log.csv: .*{re.escape(cause)}"):
        read(text)


def test_a_column_that_the_profile_names_must_be_there(read):
    with pytest.raises(FileError, match="no columns named 'r'"):
        read("t,d\n0,1\n", 'time.column = "t"\nchannels = { depth = "d", roll = "r" }')


def test_another_vehicles_header_is_not_read_in_the_profiles_order(read):
    with pytest.raises(FileError, match="lacks the profile's columns"):
        read("a,b\n0,1\n", 'time.column = "t"\nchannels.depth = "d"')


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=8), st.sampled_from(",;\t|"), st.booleans())
def test_any_numbers_come_back_exactly(tmp_path_factory, depths, separator, commas):
    text = "t,depth\n".replace(",", separator)
    text += "".join(f"{index}.25{separator}{depth!r}\n" for index, depth in enumerate(depths))
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(text.replace(".", ",") if commas and separator != "," else text)
    assert [sample.values["depth"] for sample in recordings.read(path)] == depths
