"""The node's conversion both ways, on serialised messages. A stand-in plays rclpy."""

import json
import sys
import time
from types import SimpleNamespace

import pytest

from auvdiag import recordings
from auvdiag.client import Publisher, Subscriber
from auvdiag.events import NavSample
from auvdiag.messages import Alarm, AlarmChange, PartsDiagnosis, PartStatus, Status, StreamStatus
from auvdiag.ros import forwarding, node
from auvdiag.ros.diagnostics import ERROR, OK, STALE, WARN, Diagnostics
from auvdiag.ros.subscriptions import Subscription
from bags import STORES, imu, launch, made, mavros, pose, pressure, write
from live import auvdiag, daemon, eventually

STORE = STORES[2]
LATCHED = "transient local"


def received(message):
    kind, fields = message
    return STORE.deserialize_cdr(STORE.serialize_cdr(made(STORE, kind, fields), kind), kind)


def levels(data):
    array = STORE.deserialize_cdr(data, "diagnostic_msgs/msg/DiagnosticArray")
    return {it.name.removeprefix("auvdiag: "): it.level for it in array.status}


def alarm_in(data):
    return json.loads(STORE.deserialize_cdr(data, "std_msgs/msg/String").data)


def test_live_messages_give_the_samples_that_their_bag_gives(tmp_path):
    messages = [
        (step / 8, topic, it)
        for step in range(80)
        for topic, it in (("/imu", imu(step / 9, 2, 3)), ("/depth", pose(-max(0, step - 30) / 10)))
    ]
    sent, said = [], []
    forwarder = forwarding.Forwarder(None, sent.append, said.append)
    for at, topic, message in messages:
        assert forwarder.wants(topic, message[0])
        forwarder.put(topic, received(message), at)
    forwarder.tick(11)
    recorded = [it.values for it in recordings.samples(write(tmp_path / "dive", "mcap", messages))]
    # Depth is zero at first, so it is taken up at the second look.
    assert [it.values for it in sent if type(it) is NavSample][-30:] == recorded[-30:]
    assert len(sent) > 50 and "depth is read from /depth" in said
    assert not forwarder.wants("/cmd_vel", "geometry_msgs/msg/Twist")


def forwarded(messages):
    """The readings of each channel, and what was said."""
    sent, said, readings = [], [], {}
    forwarder = forwarding.Forwarder(None, sent.append, said.append)
    for at, topic, message in messages:
        assert forwarder.wants(topic, message[0])
        forwarder.put(topic, made(STORE, *message), at)
    for step in range(1, 40):
        forwarder.tick(at + step / 4)
    for sample in sent:
        for name, value in getattr(sample, "values", {}).items():
            readings.setdefault(name, []).append(value)
    return readings, "\n".join(said)


def test_a_probe_that_speaks_once_is_heard_and_repeated_while_it_is_wet():
    wet, dry = (("std_msgs/msg/Bool", {"data": it}) for it in (True, False))
    assert forwarded([(0, "/leak", wet)])[0] == {"leak": [1] * 6}
    assert forwarded([(0, "/leak", dry)])[0] == {"leak": [0]}
    assert forwarded([(0, "/leak", wet), (1, "/leak", dry), (2, "/leak", dry)])[0] == {"leak": [1, 0]}
    assert forwarded([(0, "/leak", wet), (4, "/leak", wet), (4.1, "/leak", dry)])[0]["leak"][-2:] == [1, 0]


def test_the_autopilots_state_is_heard_though_it_was_sent_before_the_topics_were_chosen():
    state = "mavros_msgs/msg/State", {"connected": True, "armed": True, "system_status": 4}
    assert forwarded([(0, "/mavros/state", state)])[0]["armed"] == [1]


@pytest.mark.parametrize("deck_z", [0.02, -0.02, 0.5])
@pytest.mark.parametrize("down", [1, -1])
def test_the_sign_of_depth_is_not_fixed_on_deck(deck_z, down):
    readings, said = forwarded([(at, "/depth", pose(down * depth + deck_z)) for at, depth in launch()])
    assert readings["depth"][-1] == pytest.approx(15, abs=0.5) and min(readings["depth"]) > -2
    assert ("turned over" in said) == (min(readings["depth"]) < -1)


@pytest.mark.parametrize(
    ("z", "hpa_per_m", "expected", "word"),
    [
        (15, None, 15, "turned over"),
        (3, None, -3, "above the surface"),
        (3, 100, 3, "turned over"),
        (9, 0, -9, "above the surface"),
    ],
    ids=["far", "perhaps hoisted", "pressure rose", "pressure did not"],
)
def test_a_position_that_rises_is_turned_over_unless_it_may_be_on_a_crane(z, hpa_per_m, expected, word):
    messages = []
    for at, depth in launch():
        messages.append((at, "/odom", pose(min(z, depth) or 0.01)))
        messages += [] if hpa_per_m is None else [(at, "/bar30", pressure(1000 + hpa_per_m * min(z, depth)))]
    readings, said = forwarded(messages)
    assert readings["depth"][-1] == expected and word in said


def test_a_wave_and_one_wild_reading_do_not_turn_depth_over():
    messages = [(at, "/depth", pose(9 if at == 20 else -depth or 0.01)) for at, depth in launch()]
    messages += [(70 + at, "/depth", pose(0.8)) for at, _ in launch()]
    readings, said = forwarded(messages)
    assert (max(readings["depth"]), readings["depth"][-1]) == (15, -0.8) and "surface" not in said


def test_a_vehicle_that_surfaces_where_the_air_is_thin_keeps_its_sign():
    readings, _ = forwarded([(at, "/depth", pose(depth - 13)) for at, depth in launch()])
    assert (readings["depth"][0], readings["depth"][-1]) == (13, -2)


@pytest.mark.parametrize(("hpa_per_m", "channel"), [(0, "hull_pressure"), (100.5, "pressure")])
@pytest.mark.parametrize("deck_s", [10, 300])
def test_mavross_barometer_is_placed_as_the_vehicle_leaves_the_surface(hpa_per_m, channel, deck_s):
    dive = launch(deck_s)
    readings, _ = forwarded(
        [(at, *it) for at, depth in dive for it in mavros(depth, 990 + hpa_per_m * depth)]
    )
    assert readings.keys() == {"depth", channel, "hull_temperature"} and len(readings[channel]) > 4 * 50


def test_each_part_and_stream_has_a_status_and_all_are_stale_when_the_daemon_is_silent():
    diagnostics = Diagnostics()
    assert levels(diagnostics.array(0, 0)) == {"alarms": STALE}
    stream = {"label": None, "risk": None, "reason": None, "model": "m", "age_s": 0.1}
    streams = {"nav": StreamStatus(state="ok", **stream), "thruster.a": StreamStatus(state="stale", **stream)}
    common = {"source": "parts", "label": "x", "risk": None, "text": "", "advice": ""}
    alarms = [
        Alarm(id="parts-1", severity="critical", part="thruster5", **common),
        Alarm(id="parts-2", severity="warning", part="battery", **common),
    ]
    parts = {"thruster1": PartStatus("unknown"), "thruster5": PartStatus("fault", "no_thrust", 0.1, 0.05)}
    diagnostics.hear(PartsDiagnosis(state="fault", model="m", parts=parts), 10)
    news = diagnostics.hear(Status(streams=streams, inputs={}, channels={}, alarms=alarms), 10)
    assert [(it["id"], it["event"]) for it in map(alarm_in, news)] == [
        ("parts-1", "raised"),
        ("parts-2", "raised"),
    ]
    expected = {"alarms": ERROR, "stream nav": OK, "stream thruster.a": STALE}
    expected |= {"part thruster1": OK, "part thruster5": ERROR, "part battery": WARN}
    assert levels(diagnostics.array(11, 0)) == expected
    assert levels(diagnostics.array(14, 0)) == dict.fromkeys(expected, STALE)
    news = diagnostics.hear(Status(streams=streams, inputs={}, channels={}, alarms=alarms[:1]), 15)
    assert [alarm_in(it)["event"] for it in news] == ["cleared"]
    assert levels(diagnostics.array(15, 0))["part battery"] == OK


def test_an_alarm_that_has_ended_keeps_its_level_says_so_and_gives_way_to_its_return():
    diagnostics = Diagnostics()
    common = {"source": "parts", "label": "x", "severity": "critical", "risk": None, "text": "", "advice": ""}
    common |= {"part": "thruster5", "headline": "Thruster 5: no thrust"}

    def part():
        array = STORE.deserialize_cdr(diagnostics.array(0, 0), "diagnostic_msgs/msg/DiagnosticArray")
        last = array.status[-1]
        return last.level, last.message, [it.key for it in last.values]

    ended = Alarm(id="parts-1", holds=False, **common)
    diagnostics.hear(Status(streams={}, inputs={}, channels={}, alarms=[ended]), 0)
    assert part() == (ERROR, "Thruster 5: no thrust (ended but not acknowledged)", ["parts-1"])
    diagnostics.hear(AlarmChange(id="parts-2", event="raised", **common), 0)
    assert part() == (ERROR, "Thruster 5: no thrust", ["parts-1", "parts-2"])
    diagnostics.hear(
        AlarmChange(id="parts-1", event="cleared", reason="superseded", holds=False, **common), 0
    )
    assert part() == (ERROR, "Thruster 5: no thrust", ["parts-2"])
    [cleared] = diagnostics.hear(Status(streams={}, inputs={}, channels={}, alarms=[]), 0)
    assert (alarm_in(cleared)["holds"], part()) == (False, (OK, "no alarm", []))


class StandIn:
    """`latched` holds, by topic, the kept message of each transient-local publisher."""

    def __init__(self, topics, latched):
        self.timers, self.callbacks, self.published, self.latched = [], [], {}, latched
        self.get_topic_names_and_types = lambda: [(name, [it[0]]) for name, it in topics.items()]
        self.get_clock = lambda: SimpleNamespace(now=lambda: SimpleNamespace(nanoseconds=time.time_ns()))
        self.get_logger = lambda: SimpleNamespace(info=print)

    def create_timer(self, period_s, callback):
        self.timers.append(callback)

    def create_subscription(self, kind, topic, callback, qos):
        self.callbacks.append((topic, callback))
        for kept in self.latched.get(topic, ()):
            if qos.get("durability") == LATCHED and qos["reliability"] == "reliable":
                callback(kept)

    def get_publishers_info_by_topic(self, topic):
        offered = [(LATCHED, "reliable") for _ in self.latched.get(topic, ())] + [("volatile", "best effort")]
        return [SimpleNamespace(qos_profile=SimpleNamespace(durability=a, reliability=b)) for a, b in offered]

    def create_publisher(self, kind, topic, qos):
        return SimpleNamespace(publish=self.published.setdefault(topic, []).append)


@pytest.fixture
def rclpy(monkeypatch):
    durability = SimpleNamespace(TRANSIENT_LOCAL=LATCHED)
    qos = SimpleNamespace(QoSProfile=dict, DurabilityPolicy=durability, qos_profile_sensor_data={})
    qos.ReliabilityPolicy = SimpleNamespace(RELIABLE="reliable")
    monkeypatch.setitem(sys.modules, "rclpy.qos", qos)
    monkeypatch.setitem(
        sys.modules, "rosidl_runtime_py.utilities", SimpleNamespace(get_message=STORE.types.get)
    )


def test_a_latched_publisher_that_starts_later_is_heard_once_and_so_is_a_volatile_one(rclpy):
    ros, heard = StandIn({}, {}), []
    subscription = Subscription(ros, "/leak", None, heard.append)
    subscription.look_for_latched()
    ros.latched["/leak"] = ["kept"]
    for _ in range(2):
        subscription.look_for_latched()
    (_, volatile), (_, latched) = ros.callbacks
    for message in ("new", "new"):
        volatile(message)
        latched(message)
    volatile("from the other")
    assert heard == ["kept", "new", "new", "from the other"]


@pytest.mark.parametrize("latched", [False, True])
def test_a_leak_on_a_topic_comes_back_from_a_real_daemon_as_an_alarm(folder, rclpy, monkeypatch, latched):
    monkeypatch.setattr(forwarding, "SURVEY_S", 0.1)
    topics = {"/imu": imu(1, 2, 3), "/leak": ("std_msgs/msg/Bool", {"data": True})}
    ros = StandIn(topics, {"/leak": [received(topics["/leak"])]} if latched else {})

    def turn():
        for timer in ros.timers:
            timer()
        for topic, callback in ros.callbacks:
            if topic not in ros.latched:
                callback(received(topics[topic]))
        return levels(ros.published["/diagnostics"][-1])

    with (
        daemon(folder, "") as live,
        Publisher(live.sensors, bind=False) as out,
        Subscriber(live.publish) as back,
    ):
        node.Node(ros, None, out, back)
        eventually(lambda: turn().get("part hull") == ERROR)
    assert "leak" in [alarm_in(it)["label"] for it in ros.published["~/alarm"]]


@pytest.mark.parametrize(
    ("kind", "said"), [('"udp"', 'no [[input]] of type "zmq"'), ('"zmq"\nbind = "ipc://x"', "setup.bash")]
)
def test_the_command_says_what_it_lacks(tmp_path, kind, said):
    (tmp_path / "auv.toml").write_text(f"[[input]]\ntype = {kind}\n")
    assert (
        said in auvdiag("ros", "--config", tmp_path / "auv.toml", "--ros-args", "-r", "a:=b", status=2).stderr
    )
