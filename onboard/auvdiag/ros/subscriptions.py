"""Subscriptions that hear every kind of publisher, and each message once."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


class Subscription:
    """To one topic. No one quality of service hears both a volatile publisher and what was latched before."""

    def __init__(self, node: Any, topic: str, message_type: Any, put: Callable[[Any], None]) -> None:
        self._node, self._topic, self._type, self._put = node, topic, message_type, put
        self._qos = import_module("rclpy.qos")
        self._hears_latched = False
        # The latest message as text, in which NaN equals itself, and which subscription brought it.
        self._last = "", False
        # Best effort and volatile matches every publisher, but only from now on.
        node.create_subscription(
            message_type, topic, partial(self._hear, False), self._qos.qos_profile_sensor_data
        )

    def look_for_latched(self) -> None:
        """What was sent earlier comes only over a reliable match, which no best-effort publisher makes."""
        if self._hears_latched:
            return
        latched, reliable = self._qos.DurabilityPolicy.TRANSIENT_LOCAL, self._qos.ReliabilityPolicy.RELIABLE
        offers = (each.qos_profile for each in self._node.get_publishers_info_by_topic(self._topic))
        if any((each.durability, each.reliability) == (latched, reliable) for each in offers):
            self._hears_latched = True
            qos = self._qos.QoSProfile(depth=1, durability=latched, reliability=reliable)
            self._node.create_subscription(self._type, self._topic, partial(self._hear, True), qos)

    def _hear(self, as_latched: bool, message: Any) -> None:
        if self._hears_latched:
            text = repr(message)
            if self._last == (text, not as_latched):
                return
            self._last = text, as_latched
        self._put(message)
