"""Joins the forwarder and the diagnostics to rclpy."""

import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from auvdiag.client import Publisher, Subscriber
from auvdiag.decode.profile import Profile
from auvdiag.errors import AuvdiagError
from auvdiag.ros.diagnostics import NAME, Diagnostics
from auvdiag.ros.forwarding import Forwarder
from auvdiag.ros.subscriptions import Subscription
from auvdiag.text import printable

# A sample or an alarm waits at most this long in the node.
POLL_S = 0.02
# The rate of ROS's own diagnostics, at which new topics are also looked for.
REPORT_S = 1.0
# A subscriber that joins late still gets so many of the latest changes of alarms.
KEPT_ALARMS = 64
# By now discovery has found every publisher that is running.
DISCOVERY_S = 10.0


class Node:
    def __init__(
        self, node: Any, profile: Profile | None, publisher: Publisher, subscriber: Subscriber
    ) -> None:
        self._node, self._subscriber = node, subscriber
        self._message_type = import_module("rosidl_runtime_py.utilities").get_message
        self._forwarder = Forwarder(
            profile, publisher.send, lambda text: node.get_logger().info(printable(text))
        )
        self._diagnostics = Diagnostics()
        self._subscribed: set[str] = set()
        self._subscriptions: list[Subscription] = []
        self._began_at = time.monotonic()
        qos = import_module("rclpy.qos")
        kept = qos.QoSProfile(depth=KEPT_ALARMS, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        self._alarms = node.create_publisher(self._message_type("std_msgs/msg/String"), "~/alarm", kept)
        array = self._message_type("diagnostic_msgs/msg/DiagnosticArray")
        self._statuses = node.create_publisher(array, "/diagnostics", 10)
        node.create_timer(POLL_S, self._poll)
        node.create_timer(REPORT_S, self._report)

    def _poll(self) -> None:
        self._forwarder.tick(time.monotonic())
        while message := self._subscriber.receive(0):
            for alarm in self._diagnostics.hear(message[1], time.monotonic()):
                self._alarms.publish(alarm)

    def _report(self) -> None:
        self._statuses.publish(
            self._diagnostics.array(time.monotonic(), self._node.get_clock().now().nanoseconds)
        )
        for topic, kinds in self._node.get_topic_names_and_types():
            if topic not in self._subscribed and kinds and self._forwarder.wants(topic, kinds[0]):
                self._subscribe(topic, kinds[0])
        for subscription in self._subscriptions:
            subscription.look_for_latched()
        if time.monotonic() - self._began_at > DISCOVERY_S:
            for topic in self._forwarder.silent_topics(self._subscribed):
                self._forwarder.say_once(f"nothing publishes {topic}, which the profile names")

    def _subscribe(self, topic: str, kind: str) -> None:
        self._subscribed.add(topic)
        try:
            message_type = self._message_type(kind)
        except (ImportError, AttributeError, ValueError):
            self._forwarder.say_once(f"{topic} is not read: source the workspace that has {kind}")
            return
        self._subscriptions.append(Subscription(self._node, topic, message_type, partial(self._put, topic)))

    def _put(self, topic: str, message: Any) -> None:
        self._forwarder.put(topic, message, time.monotonic())


def run(profile: Profile | None, sensors: str, bind: bool, publish: str, ros_arguments: list[str]) -> None:
    """Until ROS shuts down. The daemon may start later, and restart."""
    try:
        rclpy = import_module("rclpy")
    except ImportError as error:
        raise AuvdiagError(
            f"rclpy cannot be imported ({error}); source ROS 2's setup.bash, and use its Python"
        ) from None
    with (
        Publisher(sensors, bind=bind) as publisher,
        Subscriber(publish, ("alarm", "status", "fault.parts")) as subscriber,
    ):
        rclpy.init(args=[NAME, *ros_arguments])
        node = rclpy.create_node(NAME)
        try:
            Node(node, profile, publisher, subscriber)
            with suppress(KeyboardInterrupt, import_module("rclpy.executors").ExternalShutdownException):
                rclpy.spin(node)
        finally:
            node.destroy_node()
            rclpy.try_shutdown()
