import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pymavlink import mavutil

from auvdiag import recordings
from auvdiag.events import AutopilotReport, Utc
from foreign import DataFlash, attitude, causes, navs, tlog

TLOGS = ["robosub_dive.tlog", "robosub_short.tlog", "surface.tlog", "bench.tlog"]
# Channel, then the message and field that pymavlink reads it from, and the factor to our unit.
TLOG_SOURCES = [
    ("roll", "ATTITUDE", "roll", math.degrees(1)),
    ("yaw_rate", "ATTITUDE", "yawspeed", math.degrees(1)),
    ("accel_z", "RAW_IMU", "zacc", 9.80665e-3),
    ("pressure", "SCALED_PRESSURE2", "press_abs", 1),
    ("depth", "GLOBAL_POSITION_INT", "relative_alt", -1e-3),
    ("pwm3", "SERVO_OUTPUT_RAW", "servo3_raw", 1),
    ("voltage", "SYS_STATUS", "voltage_battery", 1e-3),
    ("current", "SYS_STATUS", "current_battery", 1e-2),
]
DATAFLASH_SOURCES = [
    ("pitch", "ATT", "Pitch", 1),
    ("yaw", "ATT", "Yaw", 1),
    ("roll_rate", "IMU", "GyrX", math.degrees(1)),
    ("accel_z", "IMU", "AccZ", 1),
    ("pressure", "BARO", "Press", 0.01),
    ("depth", "BARO", "Alt", -1),
    ("pwm6", "RCOU", "C6", 1),
    ("voltage", "BAT", "Volt", 1),
    ("current", "BAT", "Curr", 1),
]


def series(events, channel):
    return [sample.values[channel] for sample in navs(events) if channel in sample.values]


def by_pymavlink(path):
    log = mavutil.mavlink_connection(str(path), dialect="ardupilotmega")
    messages = list(iter(log.recv_msg, None))
    log.close()
    return messages


def assert_match(events, messages, sources):
    for channel, kind, field, factor in sources:
        expected = [getattr(message, field) * factor for message in messages if message.get_type() == kind]
        np.testing.assert_allclose(series(events, channel), expected, rtol=1e-12, err_msg=channel)


@pytest.mark.parametrize("name", TLOGS)
def test_real_tlogs_match_pymavlink(data, name):
    events = list(recordings.read(data / "ardusub" / name))
    messages = by_pymavlink(data / "ardusub" / name)
    assert len(causes(events)) == sum(message.get_type() == "BAD_DATA" for message in messages)
    own = [message for message in messages if (message.get_srcSystem(), message.get_srcComponent()) == (1, 1)]
    assert_match(events, own, TLOG_SOURCES[:-2] if name == "bench.tlog" else TLOG_SOURCES)
    armed = [it.base_mode >> 7 for it in own if it.get_type() == "HEARTBEAT"]
    assert series(events, "armed") in (armed, armed[1:])
    texts = [it.text for it in events if isinstance(it, AutopilotReport) and it.text]
    assert texts == [it.text for it in own if it.get_type() == "STATUSTEXT"]


@pytest.mark.parametrize("name", [*TLOGS, "surface.BIN"])
def test_real_logs_run_forwards(data, name):
    t, at = np.array([(it.t, it.at) for it in recordings.samples(data / "ardusub" / name)]).T
    assert (np.maximum.accumulate(t) - t).max() < 0.2
    assert at[0] < 1.5
    assert np.diff(at).min() >= 0


def test_a_bare_board_has_no_water_pressure_and_no_battery(data):
    channels = {
        name for sample in recordings.samples(data / "ardusub" / "bench.tlog") for name in sample.values
    }
    assert "roll" in channels
    assert not channels & {"pressure", "voltage", "current", "pwm7"}


def test_a_real_dataflash_log_matches_pymavlink(data):
    events = list(recordings.read(data / "ardusub" / "surface.BIN"))
    messages = by_pymavlink(data / "ardusub" / "surface.BIN")
    assert_match(events, [it for it in messages if it.get_type() != "BARO" or it.I == 1], DATAFLASH_SOURCES)
    assert not causes(events)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, suffix):
        path = tmp_path_factory.getbasetemp() / f"log{suffix}"
        path.write_bytes(content)
        return list(recordings.read(path))

    return read


def rolling(suffix):
    """Twenty records whose roll rises, and the size of one."""
    if suffix == ".tlog":
        return tlog((n, attitude(n + 1, roll=n, yawspeed=1.1)) for n in range(20)), 48
    log = DataFlash()
    for n in range(20):
        log.add("ATT", n + 1, Roll=math.degrees(n), Pitch=0, Yaw=1.1)
    return log.data, 23


@pytest.mark.parametrize("suffix", [".tlog", ".BIN"])
@example(cut=22, zeros=4096)
@given(cut=st.integers(1, 200), zeros=st.sampled_from([0, 4096]))
def test_every_whole_record_of_a_cut_off_log_is_read_and_the_loss_reported(read, suffix, cut, zeros):
    content, size = rolling(suffix)
    events = read(content[:-cut] + bytes(zeros), suffix)
    assert series(events, "roll") == pytest.approx(np.degrees(range(20 - math.ceil(cut / size))))
    assert bool(causes(events)) == bool(zeros or cut % size)


@pytest.mark.parametrize("suffix", [".tlog", ".BIN"])
@given(noise=st.binary(min_size=1, max_size=400))
def test_reading_resumes_after_damage(read, suffix, noise):
    content, size = rolling(suffix)
    middle = len(content) - 10 * size - 5
    events = read(content[:middle] + noise + content[middle:], suffix)
    assert series(events, "roll")[-10:] == pytest.approx(np.degrees(range(10, 20)))


def test_a_step_in_the_wall_clock_does_not_reach_receive_time(read):
    walls = [0, 1, 864_001, 864_002, 3, 4]
    events = read(tlog((wall, attitude(n + 1)) for n, wall in enumerate(walls)), ".tlog")
    assert [sample.at for sample in navs(events)] == pytest.approx([0, 1, 1.05, 2.05, 2.1, 3.1], abs=1e-5)


@pytest.mark.parametrize(("primary", "expected"), [(2, [1002]), (0, [])])
def test_the_water_is_the_primary_barometer_and_never_the_hulls(read, primary, expected):
    log = (
        DataFlash().add("PARM", 0, Name=b"BARO_PRIMARY", Value=primary).add("ATT", 0, Roll=0, Pitch=0, Yaw=0)
    )
    for instance in range(3):
        log.add("BARO", 1, I=instance, Alt=0, Press=100_000 + 100 * instance)
    assert series(read(log.data, ".BIN"), "pressure") == expected


def test_a_dataflash_log_says_what_its_outputs_mean_before_their_first_reading(read):
    log = DataFlash().add("PARM", 0, Name=b"SERVO11_FUNCTION", Value=35)
    log.add("PARM", 0, Name=b"MOT_3_DIRECTION", Value=-1).add("PARM", 0, Name=b"SERVO3_FUNCTION", Value=0)
    report, sample = read(log.add("RCOU", 1, C1=1500, C3=1500, C11=1600).data, ".bin")
    assert (report.motors, report.directions) == ({"pwm11": 3}, {"pwm11": -1})
    assert sample.values == {"pwm1": 1500, "pwm11": 1600}


def test_arming_is_repeated_with_the_thrust(read):
    log = DataFlash().add("RCOU", 1, C1=1500).add("EV", 2, Id=10).add("RCOU", 3, C1=1600)
    log.add("ARM", 4, ArmState=0).add("RCOU", 5, C1=1500)
    assert [sample.values.get("armed") for sample in navs(read(log.data, ".bin"))] == [0, 1, 0]


def test_a_log_whose_first_word_of_arming_is_the_disarming_opened_armed(read):
    log = (
        DataFlash()
        .add("RCOU", 1, C1=1600)
        .add("EV", 2, Id=28)
        .add("ARM", 3, ArmState=0)
        .add("RCOU", 4, C1=1500)
    )
    assert series(read(log.data, ".bin"), "armed") == [1, 0]


def test_old_firmware_logs_its_third_barometer_as_bar3(read):
    log = DataFlash()
    for t in (1, 2):
        log.add("BARO", t, Alt=0, Press=101_000, Temp=40).add("BAR2", t, Alt=0, Press=101_050)
        log.add("BAR3", t, Alt=-3, Press=131_000)
    _, sample = navs(read(log.data, ".bin"))
    assert sample.values == {"hull_pressure": 1010, "hull_temperature": 40, "pressure": 1310, "depth": 3}


@pytest.mark.parametrize(("hpa_per_m", "channel"), [(99.3, "pressure"), (0.12, "hull_pressure")])
def test_a_logs_only_barometer_is_known_by_how_its_altitude_is_worked_out(read, hpa_per_m, channel):
    log = DataFlash()
    for n in range(40):
        log.add("BARO", n / 10, I=0, Alt=-n / 10, Press=101_003 + 10 * n * hpa_per_m)
    names = {name for sample in navs(read(log.data, ".bin")) for name in sample.values}
    assert names - {"depth"} == {channel}


def test_a_dataflash_log_tells_what_the_autopilot_said_and_not_what_it_heard(read):
    log = DataFlash().add("MODE", 1, Mode=2).add("GPS", 1, GWk=2400, GMS=18_000)
    log.add("MSG", 2, Seq=0, Message=b"Leak Det").add("MSG", 2, Seq=1, Message=b"ected")
    log.add("MSG", 3, Seq=0, Message=b"SRC=1/193:Leak").add("XKF4", 4, SV=0, SP=0, SH=2, SM=0)
    log.add("BARO", 5, I=1, Alt=-3, Press=131_000, Health=0).add("RCOU", 5, C1=1500)
    events = read(log.data, ".bin")
    reports = [it for it in events if isinstance(it, AutopilotReport)]
    assert [it.text for it in reports if it.text] == ["Leak Detected"]
    assert (reports[0].mode, reports[-2].variances["depth"], reports[-1].unhealthy) == (
        "ALT_HOLD",
        2,
        ("depth sensor",),
    )
    assert series(events, "leak") == [1, 1]
    assert [it.utc_s for it in events if isinstance(it, Utc)] == [
        datetime(2026, 1, 4, tzinfo=UTC).timestamp()
    ]


def test_texts_after_the_last_sample_do_not_stretch_the_log(read):
    log = DataFlash().add("RCOU", 1, C1=1500).add("RCOU", 2, C1=1500).add("MSG", 40, Message=b"EKF3 reset")
    assert [(it.at, it.text) for it in read(log.data, ".bin")[-1:]] == [(1, "EKF3 reset")]
