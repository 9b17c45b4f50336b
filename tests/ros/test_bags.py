import gzip
import math
import random
import sqlite3
import struct

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import AutopilotReport, Skipped, Utc
from auvdiag.inspection.draft import draft_profile
from auvdiag.recordings import NeedsProfileError, ReadOptions, bag
from bags import OWN, START_S, imu, launch, mavros, pose, quaternion, write
from live import replayed

KINDS = ["mcap", "sqlite3", "ros1"]


def steady(count=10, **topics):
    return [(step / 10, f"/{topic}", it) for step in range(count) for topic, it in topics.items()]


def descent(count):
    return [(step / 10, "/depth", pose(-1.0 - step)) for step in range(count)]


def depths(path):
    events = list(recordings.read(path))
    return [it.values["depth"] for it in events if hasattr(it, "values")], [
        it for it in events if type(it) is Skipped
    ]


def last(path, profile=None):
    return {
        k: v for it in recordings.samples(path, ReadOptions(profile=profile)) for k, v in it.values.items()
    }


def bare(path):
    return next(it for it in path.iterdir() if it.suffix != ".yaml") if path.is_dir() else path


def profile(folder, text):
    (folder / "boat.toml").write_text(text)
    return folder / "boat.toml"


@pytest.mark.parametrize("kind", KINDS)
def test_standard_messages_need_no_profile_and_come_in_our_units_and_axes(tmp_path, kind):
    odometry = {"pose": {"pose": {"position": (5, 5, -3), "orientation": (0, 0, 0, 1)}}}
    messages = steady(
        imu=imu(roll=10, pitch=20, yaw=30),
        odom=("nav_msgs/msg/Odometry", odometry | {"twist": {"twist": {"linear": (0.7, 0, 0)}}}),
        cmd_vel=("geometry_msgs/msg/Twist", {"linear": (2, 0, 0)}),
        bar30=("sensor_msgs/msg/FluidPressure", {"fluid_pressure": 131_500}),
        hull_air=("sensor_msgs/msg/FluidPressure", {"fluid_pressure": 90_000}),
        hull_temp=("sensor_msgs/msg/Temperature", {"temperature": 31}),
        battery=("sensor_msgs/msg/BatteryState", {"voltage": 15, "current": -4}),
        leak=("std_msgs/msg/Bool", {"data": False}),
    )
    path = write(tmp_path / "dive", kind, messages)
    # Nose down and 30 degrees north of east; the accelerometer leans backwards.
    expected = {"roll": 10, "pitch": -20, "yaw": 60, "accel_x": -3.352, "accel_y": -1.599, "accel_z": -9.069}
    expected |= {"roll_rate": 0.573, "pitch_rate": -1.146, "yaw_rate": -1.719, "depth": 3, "speed": 0.7}
    expected |= {"pressure": 1315, "hull_pressure": 900, "hull_temperature": 31}
    expected |= {"voltage": 15, "current": 4, "leak": 0}
    assert last(path) == last(bare(path)) == pytest.approx(expected, abs=1e-3)
    assert recordings.identify(path) == recordings.Identity("navigation", "bag")
    first, *samples = recordings.read(path)
    assert first == Utc(0, START_S) and [it.at for it in samples] == pytest.approx(
        [n / 10 for n in range(10)], abs=1e-5
    )
    assert recordings.find(tmp_path) == [path]
    assert last(path, profile(tmp_path, draft_profile(path, ReadOptions()))) == last(path)


@pytest.mark.parametrize(
    ("sender", "said", "expected"),
    [
        (imu(10, 20, 30, g=-9.8), "has z down", {"roll": 10, "pitch": 20, "yaw": 30, "accel_z": -9.069}),
        (imu(g=1), "read in g", {"accel_z": -9.807}),
        (imu(roll=180), "upside down", {"accel_z": 9.8}),
        ((imu()[0], imu()[1] | {"orientation": quaternion(90, 0, 0)}), "90 degrees from", {"roll": 90}),
    ],
)
def test_gravity_shows_a_sender_that_disagrees_with_ros(tmp_path, sender, said, expected):
    path = write(tmp_path / "dive", "mcap", steady(imu=sender))
    assert said in recordings.identify(path).notes[0]
    assert {name: last(path)[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("stated", "read"), [(math.radians(20), -20), (20, -20), (6, None)])
def test_rates_are_checked_against_the_orientation(tmp_path, stated, read):
    turning = [(step / 10, "/imu", imu(yaw=2 * step, rates=(0, 0, stated))) for step in range(200)]
    assert last(write(tmp_path / "dive", "mcap", turning)).get("yaw_rate") == pytest.approx(read)


def test_a_depth_sensor_wins_over_estimates_and_fields_never_set_are_left_out(tmp_path):
    messages = steady(a_pose=pose(-9), dvl=pose(8), depth=pose(-2, (0, 0, 0, 0)), imu=(imu()[0], {}))
    assert last(write(tmp_path / "dive", "sqlite3", messages)) == {"depth": 2}


def test_with_only_pressure_depth_is_worked_out_and_that_is_said(tmp_path):
    path = write(
        tmp_path / "dive", "mcap", steady(p=("sensor_msgs/msg/FluidPressure", {"fluid_pressure": 201_825}))
    )
    assert last(path)["depth"] == pytest.approx(10) and "worked out" in recordings.identify(path).notes[0]


def test_gauge_pressure_is_not_taken_for_absolute_on_a_deep_dive(tmp_path):
    kind = "sensor_msgs/msg/FluidPressure"
    dive = [(n / 10, "/p", (kind, {"fluid_pressure": 200_000 if n else 300})) for n in range(500)]
    path = write(tmp_path / "dive", "mcap", dive)
    assert last(path) == {"pressure": 2000} and "gauge" in recordings.identify(path).notes[0]


@pytest.mark.parametrize("topic", ["/depth", "/odom"])
@pytest.mark.parametrize("down", [1, -1])
def test_the_dive_gives_depth_its_sign_though_most_of_the_bag_is_on_deck(tmp_path, caplog, topic, down):
    messages = [(at, topic, pose(down * depth + 0.02)) for at, depth in launch(deck_s=100)]
    path = write(tmp_path / "dive", "mcap", messages)
    found, _ = depths(path)
    assert min(found) > -0.1 and found[-1] == pytest.approx(15, abs=0.1) and not caplog.text
    assert any("has z down" in note for note in recordings.identify(path).notes) == (down > 0)


def test_a_profile_that_has_depth_upside_down_is_obeyed_and_spoken_of(tmp_path, caplog):
    path = write(tmp_path / "dive", "mcap", [(at, "/depth", pose(-depth)) for at, depth in launch()])
    given = profile(tmp_path, '[channels]\ndepth = { topic = "/depth", field = "pose.position.z" }')
    assert last(path, given) == {"depth": -15} and caplog.text.count("its sign is wrong") == 1


@pytest.mark.parametrize(
    ("hpa", "channel", "leaks"),
    [
        (lambda at, depth: 990 + at / 100, "hull_pressure", False),
        (lambda at, depth: 990 + 100.5 * depth, "pressure", False),
        (lambda at, depth: 990 + min(1500, 100 * max(0, at - 45)), "hull_pressure", True),
    ],
    ids=["dry", "wet", "flooded"],
)
def test_mavross_barometer_is_the_hulls_unless_it_follows_depth(tmp_path, hpa, channel, leaks):
    messages = [(at, *it) for at, depth in launch() for it in mavros(depth, hpa(at, depth))]
    path = write(tmp_path / "dive", "mcap", messages)
    assert last(path) == pytest.approx({"depth": 15, channel: hpa(*launch()[-1]), "hull_temperature": 25})
    assert {it["label"] for it in replayed(path) if it["topic"] == "alarm"} & {"leak", "out_of_range"} == (
        {"leak"} if leaks else set()
    )


@pytest.mark.parametrize("kind", ["Bool", "UInt8", "Float64"])
def test_any_wet_probe_is_a_leak_whatever_the_others_and_the_autopilot_say(tmp_path, kind):
    dry, wet = ((f"std_msgs/msg/{kind}", {"data": it}) for it in (0, 1))
    state = "mavros_msgs/msg/State", {"connected": True, "system_status": 4}
    messages = steady(leak_front=dry, leak_rear=dry, state=state)
    messages += [(1 + at, *it) for at, *it in steady(leak_front=dry, leak_rear=wet, state=state)]
    path = write(tmp_path / "dive", "mcap", messages)
    for given in (None, profile(tmp_path, draft_profile(path, ReadOptions()))):
        samples = list(recordings.samples(path, ReadOptions(profile=given)))
        assert {it.values["leak"] for it in samples if it.at < 0.95} == {0}
        assert {it.values["leak"] for it in samples if it.at > 1.05} == {1}
        assert last(path, given).keys() == {"leak", "armed"}


def test_a_text_sent_to_the_autopilot_is_not_its_own(tmp_path):
    text = "mavros_msgs/msg/StatusText", {"severity": 2, "text": "Leak Detected"}
    path = write(tmp_path / "dive", "mcap", [*descent(5), (1, "/mavros/statustext/send", text)])
    assert last(path) == {"depth": 5}


def stamped(message, seconds):
    return message[0], message[1] | {
        "header": {"stamp": {"sec": int(seconds), "nanosec": round(seconds % 1 * 1e9)}}
    }


def test_stamps_take_out_the_jitter_of_arrival(tmp_path):
    late = [(n / 8 + 0.1 * (n % 3 == 1), "/depth", stamped(pose(-1), 500 + n / 8)) for n in range(40)]
    times = [it.t - START_S for it in recordings.samples(write(tmp_path / "dive", "mcap", late))]
    assert times == pytest.approx([n / 8 for n in range(40)], abs=1e-5)


@pytest.mark.parametrize(
    "stamp", [lambda n: 7, lambda n: 9000 + n / 8, lambda n: 500 + n / 8 + 99 * (n > 20)]
)
def test_a_stamp_that_is_stuck_leaps_or_is_on_another_clock_is_passed_over(tmp_path, stamp):
    messages = [
        (n / 8, topic, stamped(it, seconds))
        for n in range(40)
        for topic, it, seconds in (("/depth", pose(-1), stamp(n)), ("/imu", imu(roll=1), 500 + n / 8))
    ]
    times = [it.t - START_S for it in recordings.samples(write(tmp_path / "dive", "mcap", messages))]
    assert times == pytest.approx([n / 8 for n in range(40)], abs=1e-5)


def without_definitions(path):
    with sqlite3.connect(bare(path)) as database:
        database.execute("DROP TABLE message_definitions")
    database.close()
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_mavros_gives_thrust_arming_mode_and_a_leak(tmp_path, kind):
    state = {"connected": True, "armed": True, "mode": "ALT_HOLD", "system_status": 4}
    outputs = {"channels": [1600] * 6 + [1100, 1500] + [0] * 8}
    messages = steady(state=("mavros_msgs/msg/State", state), out=("mavros_msgs/msg/RCOut", outputs))
    messages.append((1, "/text", ("mavros_msgs/msg/StatusText", {"severity": 2, "text": "Leak Detected"})))
    path = write(tmp_path / "dive", kind, messages)
    path = without_definitions(path) if kind == "sqlite3" else path
    assert last(path) == {"armed": 1, "leak": 1} | {f"pwm{number}": 1600 for number in range(1, 7)}
    assert next(recordings.samples(path)).pwm_stopped == 1500
    assert next(it for it in recordings.read(path) if type(it) is AutopilotReport).mode == "ALT_HOLD"
    assert "leak" in {each["label"] for each in replayed(path) if each["topic"] == "alarm"}


@pytest.fixture
def own(tmp_path):
    fields = {"depth_cm": 250, "fin": [5, -7], "state": "SURVEY"}
    return write(tmp_path / "own", "sqlite3", steady(nav=("team_msgs/msg/Own", fields)))


def test_a_bag_with_nothing_standard_lists_its_topics_and_its_draft_reads_it(own, tmp_path):
    with pytest.raises(NeedsProfileError, match=r"auvdiag inspect.*/nav \(team_msgs/msg/Own\)"):
        recordings.identify(own)
    assert bag.topics(own, ReadOptions()) == [bag.Topic("/nav", "team_msgs/msg/Own", 10, ())]
    draft = draft_profile(own, ReadOptions())
    assert last(own, profile(tmp_path, draft)) == {"depth": 2.5}
    assert last(own, profile(tmp_path, draft.replace("# nav_fin_1", "rudder")))["rudder"] == -7


def test_a_profile_names_the_package_whose_definitions_a_bag_lacks(own, tmp_path):
    text = (
        'mode = { topic = "/nav", field = "state" }\n[channels]\nfin = { topic = "/nav", field = "fin[0]" }'
    )
    with pytest.raises(FileError, match=r"no definition of team_msgs/msg/Own.*`packages`"):
        last(without_definitions(own), profile(tmp_path, text))
    (tmp_path / "team_msgs" / "msg").mkdir(parents=True)
    (tmp_path / "team_msgs" / "msg" / "Own.msg").write_text(OWN)
    events = list(
        recordings.read(own, ReadOptions(profile=profile(tmp_path, 'packages = ["team_msgs"]\n' + text)))
    )
    assert (events[1].mode, events[-1].values) == ("SURVEY", {"fin": 5})


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ('{ topic = "/nab", field = "depth_cm" }', "no message on /nab"),
        ('{ topic = "/nav", field = "depth" }', "no number at depth"),
        ('{ topic = "/nav", field = "state" }', "no number at state"),
        ('{ topic = "/nav", field = "fin[2]" }', r"no number at fin\[2\]"),
        ('{ topic = "/nav", field = "__class__" }', "needs a `topic`, and a `field`"),
        ('"depth"\n[time]\ncolumn = "t"', "names no topics"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused_with_the_cause(own, tmp_path, source, said):
    with pytest.raises(FileError, match=said):
        last(own, profile(tmp_path, f"[channels]\ndepth = {source}"))


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("mcap", "STORAGE"),
        ("mcap", "FILE"),
        ("sqlite3", "FILE"),
        ("sqlite3", "MESSAGE"),
        ("ros1", "BZ2"),
        ("ros1", "LZ4"),
    ],
)
def test_a_compressed_bag_is_read(tmp_path, kind, compression):
    assert depths(write(tmp_path / "dive", kind, descent(200), compression)) == (list(range(1, 201)), [])


def test_a_gzipped_bag_under_any_name_is_read(tmp_path):
    (tmp_path / "dive").write_bytes(
        gzip.compress(bare(write(tmp_path / "x", "sqlite3", descent(9))).read_bytes())
    )
    assert depths(tmp_path / "dive") == (list(range(1, 10)), [])


def test_a_split_bag_is_one_recording_even_with_an_empty_last_file(tmp_path):
    folder = write(tmp_path / "dive", "mcap", descent(30)[:10])
    bare(folder).rename(folder / "dive_2.mcap")
    bare(write(tmp_path / "more", "mcap", descent(30)[10:])).rename(folder / "dive_10.mcap")
    (folder / "dive_11.mcap").touch()
    found, (loss,) = depths(folder)
    assert found == list(range(1, 31)) and "dive_11.mcap" in loss.cause


def test_a_bag_written_topic_by_topic_is_put_in_order(tmp_path):
    path = write(tmp_path / "dive", "sqlite3", descent(50) + steady(50, imu=imu(roll=1)))
    assert [{"depth", "roll"} <= it.values.keys() for it in recordings.samples(path)] == [True] * 50


def rechunked(path, compression):
    with bare(path).open("rb") as old, (new := path.with_suffix(".mcap")).open("wb") as file:
        writer, channel = Writer(file, 8000, compression), None
        writer.start("ros2")
        for schema, _, message in make_reader(old).iter_messages():
            channel = channel or writer.register_channel(
                "/depth", "cdr", writer.register_schema(schema.name, schema.encoding, schema.data)
            )
            writer.add_message(channel, message.log_time, message.data, 0)
        writer.finish()
    return new


@pytest.fixture(scope="module", params=[*KINDS, "zstd"])
def long_bag(request, tmp_path_factory):
    kind = request.param
    path = write(tmp_path_factory.mktemp("bag") / "dive", kind.replace("zstd", "mcap"), descent(1500))
    if kind in ("mcap", "zstd"):
        path = rechunked(path, CompressionType.ZSTD if kind == "zstd" else CompressionType.NONE)
    return kind, bare(path).read_bytes(), bare(path).suffix


@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_cut_bag_gives_every_whole_message_and_reports_the_loss(long_bag, tmp_path, zeros):
    kind, whole, suffix = long_bag
    for size in (int(len(whole) * share) for share in (0.41, 0.57, 0.73)):
        (path := tmp_path / f"{size}{suffix}").write_bytes(whole[:size] + bytes(zeros))
        found, losses = depths(path)
        assert found[:300] == list(range(1, 301)) and found == sorted(set(found)) and losses
        if kind in ("mcap", "ros1") and not zeros:
            # The next message, which has 32 bytes after its depth, is not whole.
            assert struct.pack("<d", -2.0 - len(found)) not in whole[: size - 32]


def test_a_bag_is_read_on_beyond_damage(long_bag, tmp_path):
    kind, whole, suffix = long_bag
    middle = len(whole) // 2 // 4096 * 4096
    (path := tmp_path / f"dive{suffix}").write_bytes(whole[:middle] + b"\xff" * 4096 + whole[middle + 4096 :])
    found, losses = depths(path)
    assert losses and found[-1] == 1500 and len(found) > (1100 if kind == "zstd" else 1450)


def test_random_damage_gives_events_or_a_clear_error(long_bag, tmp_path):
    _, whole, suffix = long_bag
    chance = random.Random(1)
    for turn in range(5):
        data = bytearray(whole[:30_000])
        for _ in range(30):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (path := tmp_path / f"{turn}{suffix}").write_bytes(data)
        try:
            times = [each.at for each in recordings.read(path)]
            assert times == sorted(times)
        except FileError as error:
            assert path.name in str(error)


def test_messages_that_a_killed_recorder_left_in_its_log_are_read(tmp_path):
    path = bare(write(tmp_path / "dive", "sqlite3", descent(5)))
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(
        "INSERT INTO messages SELECT id + 5, topic_id, timestamp + 500000000, data FROM messages"
    )
    assert depths(path) == ([1, 2, 3, 4, 5] * 2, [])
    database.close()


@pytest.mark.parametrize(("axes", "expected"), [("ros", (10, -20, 60)), ("ned", (10, 20, 30))])
def test_a_tables_profile_takes_a_quaternion(tmp_path, axes, expected):
    (tmp_path / "log.csv").write_text(
        "t,qx,qy,qz,qw\n0,{},{},{},{}\n1,0,0,0,0\n".format(*quaternion(10, 20, 30))
    )
    text = f'[time]\ncolumn = "t"\n[quaternion]\nw = "qw"\nx = "qx"\ny = "qy"\nz = "qz"\naxes = "{axes}"'
    assert tuple(last(tmp_path / "log.csv", profile(tmp_path, text)).values()) == pytest.approx(expected)


def test_real_bags(data):
    for name, seconds in (("cougar.mcap", 119), ("cougar.db3", 149)):
        samples = list(recordings.samples(data / "bags" / name))
        assert int(samples[-1].at) == seconds and "roll" in last(data / "bags" / name)
        assert all(-0.1 < it.values.get("depth", 0) < 1.3 for it in samples)
    with pytest.raises(NeedsProfileError, match="/SCALED_IMU2"):
        recordings.identify(data / "bags" / "bluerov.bag")
