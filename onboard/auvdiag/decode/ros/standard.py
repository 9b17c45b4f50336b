"""Makes the profile of a vehicle's standard messages, from their types, their names and what they hold.

Teams put these messages to odd uses. A field that is never set, or holds what no sensor would, is left out.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from msgspec.structs import replace

from auvdiag.channels import ANGLES, CHANNELS, RATES, SURFACE_M
from auvdiag.decode.profile import Column, Profile, Quaternion
from auvdiag.decode.quaternion import is_rotation
from auvdiag.decode.ros.converter import MAVROS_TYPES
from auvdiag.decode.ros.depth import follows_depth, highest_m
from auvdiag.decode.ros.imu import body_vector, is_oriented, read_imu
from auvdiag.decode.ros.sampling import TopicSample

# Words in the names of topics that hold wishes, not measurements; and of those from inside the hull.
WISHES = ("cmd", "command", "desired", "setpoint", "target", "goal", "reference", "initialpose", "waypoint")
INSIDE = ("hull", "internal", "inside", "enclosure", "housing")
# And of those from an autopilot's own sensors. Its first barometer is usually in the hull, and may be wet.
AUTOPILOTS = ("static", "atm", "imu")
# Air pressure at 5,500 m, in Pa: anything less is gauge pressure, or in another unit.
MIN_ABSOLUTE_PA = 50_000
SEA_LEVEL_PA = 101_325
PA_PER_M = 10_050
# A vehicle that is faster is reporting something else.
MAX_SPEED_M_S = 10.0
CHARGING = 1
# Of a topic's readings, this share at either end may be wild.
WILD_SHARE = 0.03


class _Choice:
    """The first topic to offer a channel keeps it."""

    def __init__(self) -> None:
        self.channels: dict[str, Column] = {}
        self.quaternion: Quaternion | None = None
        self.autopilot: list[str] = []
        self.absolute_pressure = False
        self.notes: list[str] = []
        self._barometers: list[TopicSample] = []

    def offer(self, channel: str, topic: TopicSample, field: str, **how: Any) -> bool:
        if channel in self.channels or not topic.values(field).any():
            return False
        self.channels[channel] = Column(topic=topic.name, field=field, **how)
        return True

    def imu(self, topic: TopicSample) -> None:
        channels, quaternion, notes = read_imu(topic)
        if channels.keys() - self.channels.keys() or (quaternion and not self.quaternion):
            self.channels, self.quaternion = channels | self.channels, self.quaternion or quaternion
            self.notes += notes

    def motion(self, topic: TopicSample, pose: str | None = None, twist: str | None = None) -> None:
        if pose is not None:
            parts = zip(*(topic.values(f"{pose}orientation.{axis}") for axis in "wxyz"), strict=False)
            if any(is_rotation(*each) for each in parts) or topic.is_named("depth"):
                self._pose(topic, pose)
            elif topic.values(f"{pose}position.z").any():
                return
        if twist is None:
            return
        # MAVROS gives this one in the world's axes.
        if topic.name.endswith("velocity_local"):
            return
        if np.abs(topic.values(f"{twist}linear.x")).max(initial=0) < MAX_SPEED_M_S:
            self.offer("speed", topic, f"{twist}linear.x")
        if any(topic.values(f"{twist}angular.{axis}").any() for axis in "xy"):
            self.channels = body_vector(topic, f"{twist}angular", RATES, "rad/s", "ros") | self.channels

    def pressure(self, topic: TopicSample) -> None:
        if topic.is_named("leak"):
            self.probe(topic, "fluid_pressure")
        elif topic.is_named("diff"):
            return
        elif topic.is_named(*INSIDE):
            self.offer("hull_pressure", topic, "fluid_pressure", unit="Pa")
        elif topic.is_named(*AUTOPILOTS):
            self._barometers.append(topic)
        else:
            self._water_pressure(topic)

    def place_barometers(self, topics: dict[str, TopicSample], growing: bool) -> None:
        """The sea's pressure must not pass for the hull's, where each descent would be a leak."""
        depth = self.channels.get("depth")
        depths_m = np.empty(0)
        if depth and depth.topic in topics:
            gain, offset = depth.conversion("depth")
            # A sign that was guessed on deck may be wrong.
            depths_m = np.abs(topics[depth.topic].values(depth.field) * gain + offset)
        for topic in self._barometers:
            hpa = topic.values("fluid_pressure") / 100
            if not hpa.any() or any(it.topic == topic.name for it in self.channels.values()):
                continue
            is_wet = follows_depth(hpa[hpa != 0], depths_m) if len(depths_m) else False
            if is_wet:
                self.notes.append(f"{topic.name} follows depth, so it is not read as the hull's pressure")
                self._water_pressure(topic)
            elif is_wet is None and growing:
                self.notes.append(
                    f"{topic.name} is read once a change of depth shows whether it is the hull's"
                )
            else:
                self.offer("hull_pressure", topic, "fluid_pressure", unit="Pa")

    def _water_pressure(self, topic: TopicSample) -> None:
        if self.offer("pressure", topic, "fluid_pressure", unit="Pa"):
            # Under 5 m of water, gauge pressure is as great as the air's. Zero is a field not yet set.
            least = min(filter(None, topic.values("fluid_pressure")))
            self.absolute_pressure = bool(least > MIN_ABSOLUTE_PA)
            if not self.absolute_pressure:
                self.notes.append(
                    f"{topic.name} reads {least:.5g}, too little for absolute pressure in Pa, "
                    "so it is read as gauge pressure; for another unit, give a profile"
                )

    def battery(self, topic: TopicSample) -> None:
        self.offer("voltage", topic, "voltage")
        draws = [each.current for each in topic.messages if each.power_supply_status != CHARGING]
        positive = 2 * sum(amps > 0 for amps in draws) > len(draws)
        if self.offer("current", topic, "current", negate=not positive) and positive:
            self.notes.append(
                f"{topic.name} gives a positive current, against ROS's rule; it is read as drawn"
            )

    def temperature(self, topic: TopicSample) -> None:
        is_inside = topic.is_named(*INSIDE, *AUTOPILOTS)
        self.offer("hull_temperature" if is_inside else "temperature", topic, "temperature")

    def probe(self, topic: TopicSample, field: str = "data") -> None:
        """Each is kept, as `leak`, `leak2` and so on."""
        if not topic.is_named("leak") or any(it.topic == topic.name for it in self.channels.values()):
            return
        if np.isin(topic.values(field), (0, 1)).all():
            names = (f"leak{number}" if number > 1 else "leak" for number in count(1))
            name = next(name for name in names if name not in self.channels)
            self.channels[name] = Column(topic=topic.name, field=field)
        else:
            self.notes.append(f"{topic.name} holds more than 0 and 1, so it is not read as a leak probe")

    def number(self, topic: TopicSample) -> None:
        self.probe(topic)
        if topic.name.endswith("global_position/rel_alt"):
            self.offer("depth", topic, "data", negate=True)

    def mavros(self, topic: TopicSample) -> None:
        # Texts on this one go to the autopilot, from the team's own programs.
        if not topic.name.endswith("statustext/send"):
            self.autopilot.append(topic.name)

    def depth_from_pressure(self) -> None:
        if self.absolute_pressure and "depth" not in self.channels:
            source = self.channels["pressure"]
            self.channels["depth"] = replace(
                source, unit="m", scale=1 / PA_PER_M, offset=-SEA_LEVEL_PA / PA_PER_M
            )
            self.notes.append(f"no topic gives depth, so it is worked out from {source.topic}, for the sea")

    def _pose(self, topic: TopicSample, pose: str) -> None:
        heights = topic.values(f"{pose}position.z")
        if "depth" not in self.channels and heights.any() and not topic.is_named("gps", "gnss", "global"):
            usual_m = float(np.median(heights))
            # Most of a recording may be on deck, so the farthest that z goes says the most.
            low_m, high_m = np.quantile(heights, (WILD_SHARE, 1 - WILD_SHARE))
            goes_far = max(-low_m, high_m) > highest_m(topic.name)
            is_up = -low_m > high_m if goes_far else usual_m < SURFACE_M
            if is_up and usual_m > -CHANNELS["depth"].high:
                self.offer("depth", topic, f"{pose}position.z", negate=True)
            elif not is_up and (topic.is_named("depth") or usual_m < SURFACE_M):
                self.offer("depth", topic, f"{pose}position.z")
                self.notes.append(f"{topic.name} has z down, against REP 103, so its z is read as depth")
            else:
                self.notes.append(f"z in {topic.name} is about {usual_m:.4g} m, so it is not read as depth")
        if self.quaternion is None and is_oriented(topic, f"{pose}orientation"):
            self.quaternion = Quaternion(axes="ros", topic=topic.name, field=f"{pose}orientation")


# In order of preference.
READERS: dict[str, Callable[[_Choice, TopicSample], None]] = {
    "sensor_msgs/msg/Imu": _Choice.imu,
    "nav_msgs/msg/Odometry": partial(_Choice.motion, pose="pose.pose.", twist="twist.twist."),
    "geometry_msgs/msg/PoseWithCovarianceStamped": partial(_Choice.motion, pose="pose.pose."),
    "geometry_msgs/msg/PoseStamped": partial(_Choice.motion, pose="pose."),
    "geometry_msgs/msg/Pose": partial(_Choice.motion, pose=""),
    "geometry_msgs/msg/TwistWithCovarianceStamped": partial(_Choice.motion, twist="twist.twist."),
    "geometry_msgs/msg/TwistStamped": partial(_Choice.motion, twist="twist."),
    "geometry_msgs/msg/Twist": partial(_Choice.motion, twist=""),
    "sensor_msgs/msg/FluidPressure": _Choice.pressure,
    "sensor_msgs/msg/BatteryState": _Choice.battery,
    "sensor_msgs/msg/Temperature": _Choice.temperature,
    **{
        f"std_msgs/msg/{kind}": _Choice.probe
        for kind in ("Bool", "Int8", "UInt8", "Int16", "Int32", "Float32")
    },
    "std_msgs/msg/Float64": _Choice.number,
    **dict.fromkeys(MAVROS_TYPES, _Choice.mavros),
}


def choose(
    topics: Iterable[TopicSample], given: Profile | None = None, growing: bool = False
) -> tuple[Profile | None, list[str]]:
    """The profile, or None if nothing can be read, and what the user should know. What is `given` stays.

    While the topics are `growing`, a choice that later messages would settle is put off.
    """
    if given is not None and not given.pass_through:
        return given, []
    choice = _Choice()
    if given is not None:
        choice.channels, choice.quaternion = given.sources(), given.quaternion
        choice.autopilot, choice.absolute_pressure = list(given.autopilot), given.absolute_pressure
    heard = {each.name: each for each in topics if is_measurement(each) and each.pairs}
    for topic in sorted(heard.values(), key=_rank):
        # A team's own definition under a standard name may lack a field.
        with suppress(AttributeError, IndexError, TypeError):
            READERS[topic.type](choice, topic)
    choice.depth_from_pressure()
    choice.place_barometers(heard, growing)
    if not (choice.channels or choice.quaternion or choice.autopilot):
        return None, choice.notes
    has_angles = choice.channels.keys() & ANGLES
    chosen = {
        "channels": choice.channels,
        "quaternion": None if has_angles else choice.quaternion,
        "autopilot": tuple(dict.fromkeys(choice.autopilot)),
        "absolute_pressure": choice.absolute_pressure,
    }
    return replace(given or Profile(pass_through=True), **chosen), choice.notes


def is_measurement(topic: TopicSample) -> bool:
    return topic.type in READERS and not topic.is_named(*WISHES)


def _rank(topic: TopicSample) -> tuple[bool, bool, int, bool, int, str]:
    """An IMU first, and then a depth sensor before any estimate of position. Raw or sparse comes late."""
    order = list(READERS).index(topic.type)
    # MAVROS gives the temperature of its IMU's chip beside that of the barometer's air.
    is_raw = topic.is_named("raw") or topic.name.endswith("temperature_imu")
    return order > 0, not topic.is_named("depth"), order, is_raw, -topic.count, topic.name
