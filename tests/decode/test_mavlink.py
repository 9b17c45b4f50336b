import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as dialect

from auvdiag import recordings
from auvdiag.decode import mavlink_messages
from auvdiag.decode.mavlink import MavlinkDecoder
from auvdiag.decode.mavlink_frames import Message
from auvdiag.events import AutopilotReport, Utc
from foreign import attitude, causes, frame, navs, tlog


def decode(timed_frames, **sender):
    """As the daemon does it: a flush when one is due."""
    decoder, events = MavlinkDecoder("file", **sender), []
    for at, data in [*timed_frames, (math.inf, b"")]:
        while decoder.due_at < at:
            events += decoder.flush(decoder.due_at)
        events += decoder.feed(data, at)
    return events


def play(timed_frames, **sender):
    return [it for it in decode(timed_frames, **sender) if not isinstance(it, AutopilotReport | Utc)]


def series(timed_frames, channel):
    return [sample.values[channel] for sample in navs(decode(timed_frames)) if channel in sample.values]


def reported(timed_frames, field):
    reports = [it for it in decode(timed_frames) if isinstance(it, AutopilotReport)]
    return [(it.at, getattr(it, field)) for it in reports if getattr(it, field) is not None]


def readings(data):
    """What a frame adds once the vehicle's time is known."""
    return [sample.values for sample in play([(0, attitude(1)), (1, data)])[1:]]


def heartbeat(armed=False, state=4, mode=19):
    return frame(
        "HEARTBEAT", type=12, autopilot=3, base_mode=128 * armed, system_status=state, custom_mode=mode
    )


def test_message_definitions_are_pymavlinks():
    for name, message in vars(mavlink_messages).items():
        if isinstance(message, Message):
            theirs = dialect.mavlink_map[message.id]
            assert (name, message.seed) == (theirs.msgname, theirs.crc_extra)


@pytest.mark.parametrize("form", [{"version": 1}, {"version": 2}, {"signed": True}])
def test_attitude_is_in_degrees_at_the_vehicles_time(form):
    first, second = play([(3.0, 2 * attitude(12.5, roll=0.5, pitchspeed=-0.25, **form))])
    assert first == second
    assert (first.t, first.at, first.seq) == (12.5, 3, None)
    assert (first.pwm_stopped, first.absolute_pressure) == (1500, True)
    assert (first.values["roll"], first.values["pitch_rate"]) == (math.degrees(0.5), math.degrees(-0.25))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            frame("SCALED_PRESSURE2", press_abs=1300)
            + frame("SCALED_PRESSURE", press_abs=990, temperature=3150),
            [{"pressure": 1300, "hull_pressure": 990, "hull_temperature": 31.5}],
        ),
        (frame("SCALED_PRESSURE2", press_abs=1300), [{"pressure": 1300}]),
        (frame("GLOBAL_POSITION_INT", relative_alt=-2500), [{"depth": 2.5}]),
        (frame("RAW_IMU", zacc=-1000), [{"accel_x": 0, "accel_y": 0, "accel_z": pytest.approx(-9.80665)}]),
        (
            frame("SYS_STATUS", voltage_battery=14400, current_battery=250),
            [{"voltage": 14.4, "current": 2.5}],
        ),
        (frame("SYS_STATUS", voltage_battery=433, current_battery=-1101), []),
        (frame("SYS_STATUS", voltage_battery=65535, current_battery=-1), []),
        (frame("SYS_STATUS", current_battery=-1, onboard_control_sensors_enabled_extended=2), [{"leak": 1}]),
        (frame("SERVO_OUTPUT_RAW", servo2_raw=1600, servo12_raw=1100), [{"pwm2": 1600}]),
        (frame("SERVO_OUTPUT_RAW", port=1, servo1_raw=1600), []),
        (frame("VFR_HUD", throttle=25), [{"climb_command": -0.5}]),
        (heartbeat() + frame("VFR_HUD", throttle=0), [{"armed": 0, "leak": 0, "climb_command": 0}]),
        (heartbeat(armed=True), [{"armed": 1, "leak": 0}]),
    ],
)
def test_only_true_readings_are_passed_on(data, expected):
    assert readings(data) == expected


@pytest.mark.parametrize(
    ("millivolts", "centiamps", "expected"),
    [
        (16_000, [-1120, -1118, -500, 2300], [-11.2, -11.18, -5, 23]),
        (433, [-1101, -1100, -1101, -1100], []),
        (433, [-1101, -1100, -800, -1101], [-8, -11.01]),
    ],
)
def test_a_current_is_read_whatever_its_offset_unless_nothing_is_wired(millivolts, centiamps, expected):
    frames = [frame("SYS_STATUS", voltage_battery=millivolts, current_battery=each) for each in centiamps]
    assert series(enumerate(frames), "current") == expected


@pytest.mark.parametrize(
    ("millivolts", "expected"),
    [
        ([433, 0, 16_000], [16]),
        ([16_000, 300, 16_000, 0, 15_000], [16, 0.3, 16, 0, 15]),
        ([16_000, 65_535, 433, 433, 433], [16, 0.433]),
    ],
)
def test_a_voltages_fall_to_nothing_is_read_and_an_unwired_input_is_not(millivolts, expected):
    frames = [frame("SYS_STATUS", voltage_battery=each, current_battery=-1) for each in millivolts]
    assert series(enumerate(frames), "voltage") == expected


def step(n):
    """The messages of one step at 10 Hz. Each reading tells the step's number."""
    ms = 50_000 + 100 * n
    return [
        frame("SYS_STATUS", voltage_battery=12_000 + 100 * n, current_battery=-1),
        attitude(ms / 1000, roll=math.radians(n)),
        frame("GLOBAL_POSITION_INT", time_boot_ms=ms, relative_alt=-1000 * n),
        frame("SERVO_OUTPUT_RAW", time_usec=1000 * ms + 2500, servo1_raw=1500 + n),
        frame("RAW_IMU", time_usec=1000 * ms + 2500, xacc=n, zacc=-1000),
    ]


@given(st.integers(0, 1000), st.sampled_from([0, 0.3]), st.sampled_from([0, 2.5]))
def test_a_step_is_one_sample_at_its_own_time_despite_loss_and_stalls(seed, loss, stall_s):
    chance = random.Random(seed)
    timed = [
        (max(n / 10, 1 + stall_s if n >= 10 else 0) + index / 1000 * (not stall_s), data)
        for n in range(50)
        for index, data in enumerate(step(n))
        if n == 0 or chance.random() >= loss
    ]
    samples = play(timed)
    for sample in samples:
        n = round(10 * (sample.t - 50))
        assert sample.values.get("roll", n) == pytest.approx(n, abs=1e-3)
        assert sample.values.get("pwm1", 1500 + n) == 1500 + n
    if not loss and not stall_s:
        assert [len(sample.values) for sample in samples] == [12] * 50
    assert 45 <= len(samples) <= 52


def test_a_log_gives_what_the_live_link_gave(tmp_path):
    chance = random.Random(1)
    frames = [data for n in range(60) for data in (*step(n), heartbeat(state=4 + n // 30))]
    at, timed = 0.0, []
    for data in frames:
        timed.append((at, data))
        at += chance.choice([0, 0, 0, 1 / 64, 1 / 16, 1 / 2])
    (tmp_path / "dive.tlog").write_bytes(tlog(timed))
    assert [it for it in recordings.read(tmp_path / "dive.tlog") if not isinstance(it, Utc)] == decode(timed)


def test_the_burst_that_ends_a_stream_is_due_at_once():
    decoder = MavlinkDecoder("udp")
    assert not navs(decoder.feed(b"".join(step(1)), 7.0))
    assert decoder.due_at < 7.05
    assert len(navs(decoder.flush(decoder.due_at))) == 1
    assert decoder.due_at == math.inf


def test_a_position_stamped_with_an_old_gps_fix_does_not_set_the_clock():
    stale = frame("GLOBAL_POSITION_INT", time_boot_ms=3000, relative_alt=-1000)
    assert [sample.t for sample in play((n, stale + attitude(50 + n)) for n in range(3))] == [50, 51, 52]


def text(words, **fields):
    return frame("STATUSTEXT", text=words.encode(), **fields)


def test_texts_are_passed_on_with_their_chunks_joined():
    long = "é" * 24 + "xé and the rest"
    first, rest = long.encode()[:50], long.encode()[50:]
    chunks = frame("STATUSTEXT", text=first, id=7) + frame("STATUSTEXT", text=rest, id=7, chunk_seq=1)
    timed = [(0, text("Low battery", severity=4)), (1, chunks), (2, text("y" * 50, id=8))]
    timed.append((3, text("Leak Detected", component=193)))
    assert reported(timed, "text") == [(0, "Low battery"), (1, long), (2.25, "y" * 50)]
    assert reported(timed, "priority")[0] == (0, 4)


def test_state_is_reported_on_change_and_once_a_second():
    def status(healthy):
        sensors = {f"onboard_control_sensors_{key}": 0x10000009 for key in ("present", "enabled")}
        return frame("SYS_STATUS", onboard_control_sensors_health=healthy, **sensors)

    timed = [(n / 4, status(0x1 if n in (6, 7) else 0x9)) for n in range(13)]
    assert reported(timed, "unhealthy") == [(0, ()), (1, ()), (1.5, ("depth sensor",)), (2, ()), (3, ())]
    timed = [(0, heartbeat()), (0.2, heartbeat(mode=2)), (0.4, heartbeat(mode=2, state=5))]
    assert reported(timed, "mode") == [(0, "MANUAL"), (0.2, "ALT_HOLD"), (0.4, "ALT_HOLD")]
    assert reported(timed, "critical")[-1] == (0.4, True)
    variances = {"velocity": 0, "position": 0, "depth": 0.5, "compass": 1.5}
    timed = [(0, frame("EKF_STATUS_REPORT", pos_vert_variance=0.5, compass_variance=1.5))]
    assert reported(timed, "variances") == [(0, variances)]


def parameters(**values):
    return b"".join(
        frame("PARAM_VALUE", param_id=name.encode(), param_value=it) for name, it in values.items()
    )


def test_a_thruster_moved_to_output_11_arrives_with_its_motor_and_direction():
    outputs = frame("SERVO_OUTPUT_RAW", servo3_raw=1100, servo10_raw=1100, servo11_raw=1620)
    timed = [(0, parameters(MOT_3_DIRECTION=-1, SERVO3_FUNCTION=59, SERVO11_FUNCTION=35)), (1, outputs)]
    assert [sample.values for sample in play(timed)] == [{"pwm11": 1620}]
    assert reported(timed, "motors") == [(0, {"pwm11": 3})]
    assert [it for _, it in reported(timed, "directions")] == [{"pwm3": -1}, {}, {"pwm11": -1}]


def test_the_outputs_meaning_is_reported_when_it_changes_and_repeated():
    timed = [(at, heartbeat()) for at in range(14)]
    timed += [(1.5, parameters(MOT_1_DIRECTION=1)), (2.5, parameters(MOT_1_DIRECTION=1, RC1_MIN=1100))]
    timed += [(3.5, parameters(MOT_2_DIRECTION=-1, MOT_4_DIRECTION=math.nan))]
    both = {"pwm1": 1, "pwm2": -1}
    assert reported(sorted(timed), "directions") == [(1.5, {"pwm1": 1}), (3.5, both), (9, both)]
    assert not reported(sorted(timed), "motors")


@pytest.mark.parametrize(("pwm_type", "direction"), [(0, -1), (9, 1)])
def test_a_reversed_output_counts_only_where_motors_are_driven_as_servos(pwm_type, direction):
    timed = [(0, parameters(SERVO1_REVERSED=1, MOT_PWM_TYPE=pwm_type, MOT_1_DIRECTION=-1))]
    assert reported(timed, "directions") == [(0, {"pwm1": direction})]


def test_a_leak_stands_until_the_autopilot_is_out_of_its_failsafe():
    timed = [(at, heartbeat(state=5 if 3 <= at < 60 else 4) + attitude(9 + at)) for at in range(62)]
    timed.insert(3, (2.5, text("Leak Detected", severity=2)))
    leak = [(it.at, it.values["leak"]) for it in navs(decode(timed)) if "leak" in it.values]
    assert next(at for at, wet in leak if wet) < 3.3
    assert [at for at, wet in leak if not wet] == [0, 1, 2, 60, 61]


def test_the_time_of_day_is_the_vehicles_where_it_knows_it(tmp_path):
    def dates(unix_s):
        timed = [
            (0, frame("SYSTEM_TIME", time_unix_usec=unix_s * 10**6, time_boot_ms=5000)),
            (2, attitude(7)),
        ]
        (tmp_path / "dive.tlog").write_bytes(tlog(timed))
        return [it for it in recordings.read(tmp_path / "dive.tlog") if isinstance(it, Utc)]

    assert (dates(1_800_000_000), dates(0)) == ([Utc(0, 1.8e9)], [Utc(0, 1.7e9)])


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
    assert [(sample.t, sample.at) for sample in events] == [(899.5, 10), (900, 10.5)]


def test_a_message_with_no_time_keeps_its_own_even_pace():
    timed = [(n / 10, attitude(50 + n / 10)) for n in range(30)]
    timed += [(0.05 + 0.3 * n, frame("VFR_HUD", throttle=50)) for n in range(9)]
    times = [sample.t for sample in play(sorted(timed)) if "climb_command" in sample.values]
    assert times == pytest.approx([50.05 + 0.3 * n for n in range(9)])


def test_a_message_with_no_time_that_was_held_up_is_not_ahead_of_the_next():
    samples = play([(0, attitude(100)), (2, heartbeat()), (2.1, attitude(100.2))])
    assert [sample.t for sample in samples] == pytest.approx([100, 100.1, 100.2])


def test_a_backlog_after_a_stall_keeps_its_order():
    events = play([(0, attitude(100)), (6, 2 * heartbeat() + attitude(100.1) + attitude(100.2))])
    assert [sample.t for sample in events] == [100, 100.1, 100.2]


def test_heartbeats_alone_are_samples_timed_by_arrival():
    samples = play((70 + at, heartbeat(armed=True)) for at in range(5))
    assert [(sample.t, sample.values["armed"]) for sample in samples] == [(t, 1) for t in range(5)]


def test_microseconds_that_wrap_after_71_minutes_stay_on_the_clock():
    servo = frame("SERVO_OUTPUT_RAW", time_usec=round(5000.02e6) % 2**32, servo1_raw=1500)
    assert play([(0, attitude(5000) + servo)])[1].t == pytest.approx(5000.02)


def test_a_stamp_in_unix_time_is_not_taken_for_the_vehicles():
    assert play([(0, attitude(50) + frame("RAW_IMU", time_usec=1_700_000_000_000_000, zacc=1))])[-1].t == 50


def test_a_reboot_shows_in_the_time():
    assert [sample.t for sample in play([(0, attitude(500)), (9, attitude(2)), (10, attitude(3))])] == [
        500,
        2,
        3,
    ]


def restarts(silent_s, t, armed, ready_at=None):
    """When restarts are reported, if a dive is followed by a silence and then the time `t`."""
    timed = [(n / 2, attitude(500 + n / 2) + heartbeat(armed=True)) for n in range(21)]
    timed += [(10 + silent_s + n / 2, attitude(t + n / 2) + heartbeat(armed)) for n in range(20)]
    timed += [(ready_at, text("ArduPilot Ready"))] if ready_at else []
    return [at for at, restarted in reported(sorted(timed), "restarted") if restarted]


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ((4, 2, False), [14]),
        ((4, 2, False, 12), [12]),
        ((4, 2, False, 16), [14]),
        ((30, 20, True), [40]),
        ((4, 2, True), []),
        ((0.5, 0.1, False), []),
        ((4, 300, False), []),
        ((4, 9000, False), []),
        ((4, 514, False), []),
    ],
)
def test_a_restart_is_reported_once_and_a_leap_of_the_clock_is_none(story, expected):
    assert restarts(*story) == expected


def barometers(seconds, hpa, t=50, make=3, healthy=None):
    """A vehicle at rest, whose barometers read about `hpa`."""
    status = {"onboard_control_sensors_present": 8, "onboard_control_sensors_health": 8 * bool(healthy)}
    for n in range(2 * seconds):
        data = (
            frame("HEARTBEAT", type=12, autopilot=make) + attitude(t + n / 2) + frame("GLOBAL_POSITION_INT")
        )
        data += b"" if healthy is None else frame("SYS_STATUS", **status)
        for name, each in zip(("SCALED_PRESSURE", "SCALED_PRESSURE2"), hpa, strict=False):
            data += frame(name, press_abs=each + 0.013 * (n % 2))
        yield n / 2, data


@pytest.mark.parametrize(
    ("said", "keys", "expected"),
    [
        ({}, {}, set()),
        ({}, {"make": 12}, {"pressure"}),
        ({"BARO1_DEVID": 0x127631}, {}, {"pressure"}),
        ({"BARO_PRIMARY": 0}, {"healthy": True}, {"pressure"}),
        ({"BARO_PRIMARY": 0}, {"healthy": False}, {"hull_pressure"}),
    ],
)
def test_the_autopilot_says_where_its_only_barometer_is(said, keys, expected):
    samples = play([(0, parameters(**said)), *barometers(8, [1011.02], **keys)])
    assert {name for it in samples for name in it.values if name.endswith("pressure")} == expected


def test_barometers_are_told_apart_afresh_after_a_restart():
    timed = [(0, parameters(BARO_PRIMARY=1)), *barometers(4, [800.02, 1011.02])]
    timed += [(8 + at, data) for at, data in barometers(8, [1011.02], t=2)]
    assert {round(hpa) for hpa in series(timed, "hull_pressure")} == {800}


def test_a_bad_checksum_is_counted_once():
    spoilt = bytearray(attitude(2, yawspeed=1))
    spoilt[15] ^= 1
    events = play([(0, attitude(1) + spoilt + attitude(3))])
    assert [sample.t for sample in navs(events)] == [1, 3]
    assert causes(events) == ["a bad checksum on MAVLink message 30"]


def test_a_message_of_another_dialect_is_no_damage():
    unknown = b"\xfd\x02\0\0\0\x01\x01\x11\x22\x33" + b"\x01\x02"
    unknown += dialect.x25crc(unknown[1:] + b"\x55").crc.to_bytes(2, "little")
    assert not causes(play([(0, attitude(1) + unknown + attitude(2))]))


@given(
    st.lists(st.sampled_from([b"\xfd", b"\xfe", b"\xff", b"\0", attitude(1)[:-3]]) | st.binary()),
    st.integers(1, 50),
)
def test_the_frame_after_any_noise_is_read_at_once(noise, size):
    data = b"".join(noise) + attitude(77)
    assert navs(play((0, data[start : start + size]) for start in range(0, len(data), size)))[-1].t == 77
