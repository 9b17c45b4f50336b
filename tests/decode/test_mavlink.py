import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.decode.mavlink import MavlinkDecoder
from foreign import attitude, causes, frame, navs


def play(timed_frames, **sender):
    decoder = MavlinkDecoder("udp", **sender)
    return [event for at, data in timed_frames for event in decoder.feed(data, at)]


def readings(data):
    """What a frame adds once the vehicle's time is known."""
    return [sample.values for sample in play([(0, attitude(1)), (0, data)])[1:]]


@pytest.mark.parametrize("form", [{"version": 1}, {"version": 2}, {"signed": True}])
def test_attitude_is_in_degrees_at_the_vehicles_time(form):
    first, second = play([(3.0, 2 * attitude(12.5, roll=0.5, pitchspeed=-0.25, **form))])
    assert first == second
    assert (first.t, first.at, first.seq, first.pwm_stopped, first.absolute_pressure) == (
        12.5,
        3,
        None,
        1500,
        1,
    )
    assert (first.values["roll"], first.values["pitch_rate"]) == (math.degrees(0.5), math.degrees(-0.25))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (frame("SCALED_PRESSURE", press_abs=990), []),
        (frame("SCALED_PRESSURE2", press_abs=1200), [{"pressure": 1200}]),
        (frame("GLOBAL_POSITION_INT", relative_alt=-2500), [{"depth": 2.5}]),
        (frame("RAW_IMU", zacc=-1000), [{"accel_x": 0, "accel_y": 0, "accel_z": pytest.approx(-9.80665)}]),
        (
            frame("SYS_STATUS", voltage_battery=14400, current_battery=250),
            [{"voltage": 14.4, "current": 2.5}],
        ),
        (frame("SYS_STATUS", voltage_battery=433, current_battery=-1101), []),
        (frame("SYS_STATUS", voltage_battery=65535, current_battery=-1), []),
        (frame("SERVO_OUTPUT_RAW", servo2_raw=1600, servo12_raw=1100), [{"pwm2": 1600}]),
        (frame("SERVO_OUTPUT_RAW", port=1, servo1_raw=1600), []),
        (frame("HEARTBEAT", autopilot=3, base_mode=209), [{"armed": 1}]),
    ],
)
def test_only_true_readings_are_passed_on(data, expected):
    assert readings(data) == expected


def test_stations_cameras_and_other_vehicles_are_ignored():
    station = frame("HEARTBEAT", 255, 1, type=6, autopilot=8, base_mode=192)
    camera = frame("HEARTBEAT", 1, 194, autopilot=8, base_mode=128)
    events = play([(0, station + camera + attitude(1) + station + camera + attitude(2, system=2))])
    assert [sample.t for sample in events] == [1]


def test_a_named_sender_is_followed():
    both = attitude(1) + attitude(2, system=2) + attitude(3, system=2, component=7)
    assert [sample.t for sample in play([(0, both)], system=2)] == [2]
    assert [sample.t for sample in play([(0, both)], system=2, component=7)] == [3]


def depths(with_position):
    position = frame("GLOBAL_POSITION_INT", relative_alt=-1000) if with_position else b""
    ticks = [
        (n / 10, attitude(5 + n / 10) + frame("VFR_HUD", alt=-2) + position * (n % 4 == 3)) for n in range(40)
    ]
    return {sample.values["depth"] for sample in play(ticks) if "depth" in sample.values}


def test_depth_has_one_source():
    assert (depths(with_position=True), depths(with_position=False)) == ({1}, {2})


def test_a_message_with_no_time_waits_for_the_first_stamp():
    events = play([(10.0, frame("HEARTBEAT", autopilot=3)), (10.5, attitude(900))])
    assert [(sample.t, sample.at) for sample in events] == [(899.5, 10.5), (900, 10.5)]


def test_a_backlog_after_a_stall_keeps_its_order():
    heartbeat = frame("HEARTBEAT", autopilot=3)
    events = play([(0, attitude(100)), (6, heartbeat + attitude(100.1) + attitude(100.2))])
    assert [sample.t for sample in events] == [100, 100.1, 100.1, 100.2]


def test_a_sender_with_no_stamps_is_timed_by_arrival():
    assert [sample.t for sample in play((at, frame("HEARTBEAT", autopilot=3)) for at in range(5))] == [
        *range(5)
    ]


def test_microseconds_that_wrap_after_71_minutes_stay_on_the_clock():
    servo = frame("SERVO_OUTPUT_RAW", time_usec=round(5000.02e6) % 2**32, servo1_raw=1500)
    assert play([(0, attitude(5000) + servo)])[1].t == pytest.approx(5000.02)


def test_a_stamp_in_unix_time_is_not_taken_for_the_vehicles():
    assert play([(0, attitude(50) + frame("RAW_IMU", time_usec=1_700_000_000_000_000, zacc=1))])[1].t == 50


def test_a_reboot_shows_in_the_time():
    assert [sample.t for sample in play([(0, attitude(500)), (9, attitude(2)), (10, attitude(3))])] == [
        500,
        2,
        3,
    ]


def test_a_bad_checksum_is_counted_once():
    spoilt = bytearray(attitude(2, yawspeed=1))
    spoilt[15] ^= 1
    events = play([(0, attitude(1) + spoilt + attitude(3))])
    assert [sample.t for sample in navs(events)] == [1, 3]
    assert causes(events) == ["a bad checksum on MAVLink message 30"]


def test_a_message_of_another_dialect_is_no_damage():
    unknown = b"\xfd\x02\0\0\0\x01\x01\x11\x22\x33" + b"\x01\x02\x03\x04"
    assert not causes(play([(0, attitude(1) + unknown + attitude(2))]))


@given(
    st.lists(st.sampled_from([b"\xfd", b"\xfe", b"\xff", b"\0", attitude(1)[:-3]]) | st.binary()),
    st.integers(1, 50),
)
def test_the_frame_after_any_noise_is_read_at_once(noise, size):
    data = b"".join(noise) + attitude(77)
    assert navs(play((0, data[start : start + size]) for start in range(0, len(data), size)))[-1].t == 77
