"""Applies a profile to ROS messages."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from auvdiag.channels import MAX_NAME_LENGTH, PWMS, SWITCHES
from auvdiag.decode.ardupilot import MAX_TEXT_BYTES, Autopilot
from auvdiag.decode.ardupilot_steps import PWM_STOPPED, Decoded, Values
from auvdiag.decode.mavlink_messages import FAILSAFE_STATES
from auvdiag.decode.profile import Column, Profile, Quaternion
from auvdiag.decode.quaternion import attitude
from auvdiag.decode.ros.clock import StampClock
from auvdiag.decode.ros.depth import DepthSign
from auvdiag.decode.ros.fields import getter, wxyz
from auvdiag.errors import MalformedError
from auvdiag.events import NavSample

# With their fields, for the bags that hold no definitions.
MAVROS_TYPES = {
    "mavros_msgs/msg/State": "bool connected\nbool armed\nbool guided\nbool manual_input\n"
    "string mode\nuint8 system_status",
    "mavros_msgs/msg/RCOut": "uint16[] channels",
    "mavros_msgs/msg/StatusText": "uint8 severity\nstring text",
}
# Some bridges send each reading twice. No channel is of use at over 500 Hz.
REPEAT_S = 0.002
# A hull may have several probes, and any that is wet is a leak.
PROBE = re.compile(r"leak\d*")

Handler = Callable[[Any, float], Values]


class Converter:
    def __init__(self, input_name: str, say: Callable[[str], None], origin_s: float = 0.0) -> None:
        """`say` tells the user of a doubtful depth. `origin_s` is the samples' `t` when `at` is zero."""
        self._say = say
        self._depth_sign: DepthSign | None = None
        self._clock, self._heard_s = StampClock(origin_s), dict[str, float]()
        self._autopilot = Autopilot(input_name)
        self._handlers: dict[str, list[tuple[str, Handler]]] = {}
        self._pwm_stopped: float | None = None
        self._absolute_pressure = False
        # The latest reading of each probe, by its topic and channel.
        self._probes: dict[tuple[str, str], float] = {}

    @property
    def topics(self) -> list[str]:
        return list(self._handlers)

    @property
    def is_wet(self) -> bool:
        """Whether any probe was, when it last spoke."""
        return any(self._probes.values())

    def configure(self, profile: Profile, given: Profile | None) -> None:
        """`given` is the part of the profile that the user wrote. The rest was chosen from the messages."""
        if self._depth_sign is None and (depth := profile.sources().get("depth")):
            guessed = depth.field.endswith("position.z") and not (given and "depth" in given.channels)
            self._depth_sign = DepthSign(depth, guessed, self._say)
        handlers = defaultdict[str, list[tuple[str, Handler]]](list)
        for topic in profile.autopilot:
            handlers[topic].append(("as MAVROS's", self._mavros))
        for channel, source in profile.sources().items():
            handlers[source.topic].append((source.field, _number(channel, source)))
        if profile.quaternion is not None:
            handlers[profile.quaternion.topic].append((profile.quaternion.field, _angles(profile.quaternion)))
        if isinstance(profile.mode, Column):
            handlers[profile.mode.topic].append(
                (profile.mode.field, partial(self._mode, getter(profile.mode.field)))
            )
        self._handlers, self._absolute_pressure = dict(handlers), profile.absolute_pressure
        self._pwm_stopped = profile.pwm_stopped or (PWM_STOPPED if profile.autopilot else None)

    def put(self, topic: str, message: Any, at: float) -> None:
        """Raises MalformedError for a message that lacks a field, or has no number there."""
        if topic not in self._handlers:
            return
        values: Values = {}
        for field, handle in self._handlers[topic]:
            try:
                values |= handle(message, at)
            except IndexError:
                # An array that is short this time has no reading there.
                continue
            except (AttributeError, TypeError, ValueError):
                raise MalformedError(f"{topic} has no readable field {field}") from None
        if probes := list(filter(PROBE.fullmatch, values)):
            self._probes |= {(topic, name): values.pop(name) or 0.0 for name in probes}
            values["leak"] = max(self._probes.values())
        if self._depth_sign:
            if self._absolute_pressure and (hpa := values.get("pressure")):
                self._depth_sign.see_pressure(hpa)
            self._depth_sign.mend(values, at)
        t = self._clock.read(message, at)
        # A switch may speak only when it changes, so none of its messages can be spared.
        if not SWITCHES.isdisjoint(values) or t - self._heard_s.get(topic, -math.inf) >= REPEAT_S:
            self._heard_s[topic] = t
            self._autopilot.steps.add(values, t, at)

    def repeat_probes(self, at: float) -> None:
        self._autopilot.steps.add({"leak": max(self._probes.values())}, self._clock.read(None, at), at)

    def take(self, at: float) -> list[Decoded]:
        """What is ready by `at`. Messages that arrived together make one sample."""
        events = self._autopilot.steps.take(at)
        for event in events:
            if type(event) is NavSample:
                event.pwm_stopped, event.absolute_pressure = self._pwm_stopped, self._absolute_pressure
        return events

    def _mode(self, get: Callable[[Any], Any], message: Any, at: float) -> Values:
        self._autopilot.report(at, mode=str(get(message))[:MAX_NAME_LENGTH])
        return {}

    def _mavros(self, message: Any, at: float) -> Values:
        autopilot = self._autopilot
        if hasattr(message, "channels"):
            outputs = [*map(float, message.channels), *[0.0] * len(PWMS)]
            return autopilot.motors.thrust(outputs, autopilot.armed)
        if hasattr(message, "text"):
            autopilot.say(message.text[:MAX_TEXT_BYTES], int(message.severity), at)
            return {}
        # MAVROS says "disarmed" when it has merely lost the autopilot.
        if not message.connected:
            return {}
        autopilot.armed, critical = bool(message.armed), message.system_status in FAILSAFE_STATES
        autopilot.report(at, mode=message.mode[:MAX_NAME_LENGTH], critical=critical)
        return autopilot.condition(critical, at)


def _number(channel: str, source: Column) -> Handler:
    get, (gain, offset) = getter(source.field), source.conversion(channel)

    def handle(message: Any, at: float) -> Values:
        value = float(get(message))
        return {} if math.isnan(value) else {channel: value * gain + offset}

    return handle


def _angles(source: Quaternion) -> Handler:
    get = getter(source.field)
    return lambda message, at: {**attitude(*wxyz(get(message)), source.axes)}
