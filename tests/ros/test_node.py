"""The node's conversion both ways, on serialised messages. A stand-in plays rclpy."""

import json
import sys
import time
from types import SimpleNamespace

import pytest

from auvdiag import recordings
from auvdiag.client import Publisher, Subscriber
from auvdiag.events import NavSample
from auvdiag.messages import Alarm, PartsDiagnosis, PartStatus, Status, StreamStatus
from auvdiag.ros import forwarding, node
from auvdiag.ros.diagnostics import ERROR, OK, STALE, WARN, Diagnostics
from bags import STORES, imu, made, pose, write
from live import auvdiag, daemon, eventually

STORE = STORES[2]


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


def test_a_probe_that_speaks_once_is_heard():
    sent = []
    forwarder = forwarding.Forwarder(None, sent.append, lambda text: None)
    assert forwarder.wants("/leak", "std_msgs/msg/Bool")
    forwarder.put("/leak", received(("std_msgs/msg/Bool", {"data": True})), 0)
    for at in range(10):
        forwarder.tick(at)
    assert [it.values for it in sent] == [{"leak": 1}]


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


class StandIn:
    def __init__(self, topics):
        self.timers, self.callbacks, self.published = [], {}, {}
        self.get_topic_names_and_types = lambda: [(name, [it[0]]) for name, it in topics.items()]
        self.get_clock = lambda: SimpleNamespace(now=lambda: SimpleNamespace(nanoseconds=time.time_ns()))
        self.get_logger = lambda: SimpleNamespace(info=print)

    def create_timer(self, period_s, callback):
        self.timers.append(callback)

    def create_subscription(self, kind, topic, callback, qos):
        self.callbacks[topic] = callback

    def create_publisher(self, kind, topic, qos):
        return SimpleNamespace(publish=self.published.setdefault(topic, []).append)


def test_a_leak_on_a_topic_comes_back_from_a_real_daemon_as_an_alarm(folder, monkeypatch):
    durability = SimpleNamespace(TRANSIENT_LOCAL=1)
    qos = SimpleNamespace(QoSProfile=dict, DurabilityPolicy=durability, qos_profile_sensor_data=None)
    monkeypatch.setitem(sys.modules, "rclpy.qos", qos)
    monkeypatch.setitem(
        sys.modules, "rosidl_runtime_py.utilities", SimpleNamespace(get_message=STORE.types.get)
    )
    monkeypatch.setattr(forwarding, "SURVEY_S", 0.1)
    topics = {"/imu": imu(1, 2, 3), "/leak": ("std_msgs/msg/Bool", {"data": True})}
    ros = StandIn(topics)

    def turn():
        for timer in ros.timers:
            timer()
        for topic, callback in ros.callbacks.items():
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
