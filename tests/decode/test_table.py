import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag import recordings
from auvdiag.decode.profile import load_profile
from auvdiag.decode.table import LineDecoder
from foreign import HAIZHE_HEADER, causes, facts, haizhe_text, navs

DIVE = haizhe_text().encode()
ROWS = DIVE.split(b"\n", 1)[1]


def decode(data, profile="haizhe", size=4096):
    decoder = LineDecoder("serial", profile and load_profile(profile))
    return [it for start in range(0, len(data), size) for it in decoder.feed(data[start : start + size], 5.0)]


def sequence(seconds):
    return [sample.seq for sample in navs(decode(haizhe_text(seconds).encode()))]


def test_haizhe_rows_come_out_forward_right_down():
    sample = decode(DIVE, profile=None)[1]
    assert (sample.t, sample.seq, sample.at, sample.input, sample.pwm_stopped) == (0.05, 1, 5, "serial", 1100)
    assert sample.values == {
        "pwm1": 1100,
        "pwm2": 1200,
        "pwm3": 1300,
        "pwm4": 1400,
        "depth": 0.01,
        "pressure": 600,
        "voltage": 12,
        "roll": 1,
        "pitch": -2,
        "yaw": -3,
        "accel_x": 0.1,
        "accel_y": -0.2,
        "accel_z": -9.8,
        "roll_rate": 4,
        "pitch_rate": -5,
        "yaw_rate": -6.5,
    }


@pytest.mark.parametrize("pair", [(202259, 202300), (205959, 210000), (235959, 0)])
def test_no_rows_are_lost_at_a_new_minute_hour_or_day(pair):
    assert sequence([(pair[0], 3), (pair[1], 20), (pair[1] + 1, 2)]) == list(range(25))


def test_a_short_seconds_missing_rows_are_counted_when_it_ends():
    assert sequence([(1, 2), (2, 15), (3, 1)]) == [*range(17), 22]


def test_a_missing_second_is_twenty_rows():
    assert sequence([(1, 2), (3, 20), (5, 1)]) == [0, 1, *range(22, 42), 62]


def test_a_long_second_and_then_a_short_one_lose_nothing():
    assert sequence([(1, 2), (2, 21), (3, 19), (4, 1)]) == list(range(43))


def test_a_clock_that_goes_back_is_a_restart():
    assert sequence([(120000, 3), (110000, 2)]) == [0, 1, 2, 0, 1]


def test_a_repeated_header_is_a_restart():
    assert facts(decode(DIVE + DIVE)) == 2 * facts(decode(DIVE))


def test_a_row_with_a_bad_cell_leaves_its_gap_in_place():
    events = decode(DIVE.replace(b",0.03,", b",0.x3,"))
    assert [sample.seq for sample in navs(events)][:5] == [0, 1, 2, 4, 5]
    assert causes(events) == ["a line was skipped: in column 'depth', '0.x3' is not a number"]


def test_with_no_header_the_profiles_order_applies():
    assert facts(decode(ROWS)) == facts(decode(DIVE))


@pytest.mark.parametrize("cut", [1, 3, 6, 7, 30])
def test_joining_within_a_row_loses_that_row_alone(cut):
    events = decode(ROWS[cut:], size=7)
    assert [(sample.seq, sample.values["depth"]) for sample in navs(events)] == [
        (index, (index + 1) / 100) for index in range(31)
    ]


@pytest.mark.parametrize("cut", [1, 5, 12, 60])
def test_joining_within_the_header_loses_no_row(cut):
    assert facts(decode(DIVE[cut:])) == facts(decode(DIVE))


def test_rows_under_a_refused_header_are_not_read_in_the_profiles_order():
    events = decode(DIVE.replace(b"pwm1,", b"depth,"))
    assert not navs(events)
    assert "2 columns named 'depth'" in causes(events)[-1]


def test_a_header_cut_short_does_not_end_the_stream():
    events = decode(b"t,depth,roll\n0,1,2\nt,depth\n1,3,4\n2,5,6\n", profile=None)
    assert [sample.values["roll"] for sample in navs(events)] == [2, 4, 6]


def test_with_neither_header_nor_profile_each_line_says_why_it_is_skipped():
    assert causes(decode(b"1,2\n3,4\n", profile=None))[1].endswith("gives the order of the columns")


@given(st.integers(1, 200), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_chunks_and_line_endings_make_no_difference(size, ending):
    assert decode(DIVE.replace(b"\n", ending), size=size) == decode(DIVE)


@given(st.binary(max_size=300) | st.text('0123456789,;.-" \n\tte#').map(str.encode))
def test_the_line_after_any_noise_is_read(noise):
    last = ROWS.splitlines()[-1]
    assert navs(decode(DIVE + noise + b"\n" + last + b"\n"))[-1].values["depth"] == 0.31


def test_a_line_that_never_ends_takes_bounded_memory():
    decoder = LineDecoder("serial")
    decoder.feed(HAIZHE_HEADER.encode() + b"\n", 0)
    tracemalloc.start()
    for _ in range(100):
        decoder.feed(b"1" * 100_000, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    events = decoder.feed(b"\n" + ROWS, 0)
    assert peak < 1_000_000
    assert (len(causes(events)), len(navs(events))) == (1, 32)


def test_real_dives_read_the_same_down_a_serial_line_as_from_their_files(data):
    for path in recordings.find(data / "haizhe"):
        from_file = facts(recordings.read(path))
        assert [seq for _, seq, _ in from_file] == list(range(len(path.read_text().splitlines()) - 1))
        assert facts(decode(path.read_bytes(), size=61)) == from_file
