"""Drafts a bag's profile: what its standard messages give, and a line to fill in for each other number."""

import re
from pathlib import Path

import msgspec

from auvdiag.channels import CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.decode.profile import VERSION, Column
from auvdiag.decode.ros.fields import numeric_fields
from auvdiag.decode.ros.sampling import TopicSample
from auvdiag.decode.ros.standard import READERS, WISHES
from auvdiag.inspection.guesses import SIGNS, guess_channel, quote, toml_key
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.bag.reader import Bag
from auvdiag.text import printable

MAX_FIELDS = 24
# ROS's own traffic says nothing of the vehicle.
HOUSEKEEPING = ("rcl_interfaces/", "rosgraph_msgs/", "rosbag2_interfaces/", "tf2_msgs/", "diagnostic_msgs/")


def draft_bag(path: Path) -> str:
    bag = Bag(path, ReadOptions())
    profile = bag.profile
    lines = [SIGNS, *(f"# CHECK: {printable(note)}." for note in bag.notes), f"version = {VERSION}"]
    lines += ["# pwm_stopped = 1500", '# commands = ["rudder"]', '# packages = ["ws/src/my_interfaces"]']
    sources = profile.sources() if profile else {}
    taken = set(sources)
    if profile and profile.absolute_pressure:
        lines.append("absolute_pressure = true")
    if profile and profile.autopilot:
        lines.append(f"autopilot = [{', '.join(map(quote, profile.autopilot))}]")
    if profile and profile.quaternion:
        lines.append(f"quaternion = {_inline(profile.quaternion)}")
        taken |= {"roll", "pitch", "yaw"}
    lines += ["", "[channels]", *(f"{name} = {_inline(source)}" for name, source in sources.items())]
    for topic in bag.topics():
        if topic.count and not topic.channels and not topic.type.startswith(HOUSEKEEPING):
            sample = bag.sample(topic.name)
            lacking = "" if sample.pairs else ": too large to show, or its package must be in `packages`"
            lines += ["", printable(f"# {topic.name} ({topic.type}){lacking}"), *_suggestions(sample, taken)]
    return "\n".join(lines) + "\n"


def _suggestions(topic: TopicSample, taken: set[str]) -> list[str]:
    """A line is in force where the field of a team's own message is named as one of our channels."""
    lines = []
    last_word = topic.name.rpartition("/")[2]
    for field in numeric_fields(topic.messages[-1]) if topic.pairs else ():
        values = topic.values(field)
        channel, unit = guess_channel(last_word if field == "data" else field.rpartition(".")[2])
        if not values.any() and channel != "leak":
            continue
        is_own = topic.type not in READERS or field == "data"
        ours = channel in CHANNELS and channel not in taken and is_own and not topic.is_named(*WISHES)
        if not ours:
            channel, unit = (
                "_".join(re.findall(r"[a-z0-9]+", f"{last_word} {field}".lower()))[-MAX_NAME_LENGTH:],
                None,
            )
        taken.add(channel)
        unit = unit if unit and units.worth(channel, unit) else CHANNELS[channel].unit if ours else ""
        source = Column(topic=topic.name, field=field, unit=unit or None)
        line = f"{toml_key(channel)} = {_inline(source)}"
        span = f"{values.min():.4g} to {values.max():.4g}" if len(values) else "no number"
        lines.append(f"{line}  # CHECK: unit and sign; {span}" if ours else f"# {line}  # {span}")
    return sorted(lines, key=lambda line: line.startswith("#"))[:MAX_FIELDS]


def _inline(struct: msgspec.Struct) -> str:
    fields = msgspec.to_builtins(struct).items()
    pairs = (f"{name} = {quote(it) if isinstance(it, str) else str(it).lower()}" for name, it in fields)
    return f"{{ {', '.join(pairs)} }}"
