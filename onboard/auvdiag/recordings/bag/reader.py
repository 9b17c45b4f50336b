"""A bag as events, by a profile or by its standard messages."""

import heapq
import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from auvdiag.channels import ANGLES
from auvdiag.decode.profile import Column, Profile
from auvdiag.decode.ros import standard
from auvdiag.decode.ros.converter import Converter
from auvdiag.decode.ros.fields import getter
from auvdiag.decode.ros.sampling import TopicSample
from auvdiag.errors import FileError, MalformedError
from auvdiag.events import UTC_RANGE_S, Event, Skipped, Utc
from auvdiag.recordings.bag import Topic
from auvdiag.recordings.bag.definitions import Decode, decoder, type_name
from auvdiag.recordings.bag.index import FileIndex, index, items
from auvdiag.recordings.bag.items import Damage, Message
from auvdiag.recordings.chunks import INPUT, LATE_S, Timeline
from auvdiag.recordings.options import Identity, NeedsProfileError, ReadOptions
from auvdiag.text import printable

# An error is one sentence, so it names only the busiest topics.
MAX_NAMED_TOPICS = 12
MAVROS_CHANNELS = {"State": ("armed", "leak"), "RCOut": ("pwm",), "StatusText": ("leak",)}


class UnknownBagError(NeedsProfileError):
    format = "bag"


class Bag:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._given, self._files = path, options.loaded_profile(), index(path)
        if self._given is not None and not self._given.is_for_ros:
            raise FileError(path, f"it is a ROS bag, and the profile {self._given.name} names no topics")
        self._packages = self._given.packages if self._given else ()
        self._connections = {it.topic: it for file in self._files for it in file.connections.values()}
        self._counts = dict.fromkeys(self._connections, 0)
        for file in self._files:
            for number in file.samples.keys() & file.connections.keys():
                self._counts[file.connections[number].topic] += file.samples[number].count
        known = (name for name, it in self._connections.items() if type_name(it) in standard.READERS)
        self.profile, self.notes = standard.choose(map(self.sample, known), self._given)

    def topics(self) -> list[Topic]:
        return [
            Topic(name, type_name(connection), self._counts[name], self._fed_by(name))
            for name, connection in sorted(self._connections.items())
        ]

    def sample(self, topic: str) -> TopicSample:
        """Its messages are decoded. It has none if the type's definition is missing."""
        decoded = TopicSample(topic, type_name(self._connections[topic]))
        decoded.count = self._counts[topic]
        for file in self._files:
            for number, decode in self._decoders(file, [topic]).items():
                for (before_s, before), (after_s, after) in file.samples[number].pairs:
                    with suppress(MalformedError):
                        decoded.pairs.append(((before_s, decode(before)), (after_s, decode(after))))
        return decoded

    def identity(self) -> Identity:
        profile = self._usable_profile()
        return Identity("navigation", "bag", profile.model, profile.name or None, notes=tuple(self.notes))

    def events(self) -> Iterator[Event]:
        profile, timeline, utc_at_zero = self._usable_profile(), Timeline(), None
        firsts = (it.pairs[0][0][0] for file in self._files for it in file.samples.values())
        converter = Converter(INPUT, self._warn, min(firsts, default=0.0))
        converter.configure(profile, self._given)
        for file in self._files:
            decoders = self._decoders(file, converter.topics)
            for item in self._in_order(file, decoders):
                try:
                    if isinstance(item, Damage):
                        raise MalformedError(f"{file.path.name}: {item.cause}")
                    at = timeline.place(item.time_s)
                    yield from converter.take(at)
                    if utc_at_zero is None or abs(item.time_s - at - utc_at_zero) > LATE_S:
                        utc_at_zero = item.time_s - at
                        yield from converter.take(math.inf)
                        if UTC_RANGE_S[0] < item.time_s < UTC_RANGE_S[1]:
                            yield Utc(at, item.time_s)
                    topic = file.connections[item.connection].topic
                    converter.put(topic, decoders[item.connection](item.data), at)
                except MalformedError as error:
                    yield from converter.take(math.inf)
                    yield Skipped(timeline.now, INPUT, "malformed", str(error))
        yield from converter.take(math.inf)

    def _warn(self, text: str) -> None:
        logging.getLogger(__name__).warning(printable(f"{self._path}: {text}"))

    def _in_order(self, file: FileIndex, decoders: dict[int, Decode]) -> Iterator[Message | Damage]:
        def those(wanted: set[int], damage: bool) -> Iterator[Message | Damage]:
            for item in items(file.path, self._path.is_dir()):
                if (type(item) is Message and item.connection in wanted) or (type(item) is Damage and damage):
                    yield item

        if not file.by_topic:
            return those(set(decoders), True)
        passes = [those({number}, not turn) for turn, number in enumerate(decoders)]
        return heapq.merge(*passes, key=lambda item: item.time_s if isinstance(item, Message) else 0.0)

    def _decoders(self, file: FileIndex, topics: list[str]) -> dict[int, Decode]:
        wanted = (it for it in file.connections.values() if it.topic in topics and it.id in file.samples)
        return {it.id: decode for it in wanted if (decode := decoder(it, self._packages))}

    def _fed_by(self, topic: str) -> tuple[str, ...]:
        if (profile := self.profile) is None:
            return ()
        fed = [name for name, source in profile.sources().items() if source.topic == topic]
        if profile.quaternion and profile.quaternion.topic == topic:
            fed = [*sorted(ANGLES), *fed]
        if topic in profile.autopilot:
            fed += MAVROS_CHANNELS.get(self._connections[topic].type.rpartition("/")[2], ())
        return tuple(fed)

    def _usable_profile(self) -> Profile:
        if self._given is not None:
            self._check(self._given)
        # Speed alone leaves nothing to diagnose.
        if self.profile and (self._given or any(set(it.channels) - {"speed"} for it in self.topics())):
            return self.profile
        busiest = sorted((it for it in self.topics() if it.count), key=lambda it: -it.count)
        if not busiest:
            raise FileError(self._path, "it is a ROS bag with no whole message")
        listed = ", ".join(f"{it.name} ({it.type})" for it in busiest[:MAX_NAMED_TOPICS])
        raise UnknownBagError(
            self._path,
            "no topic of this ROS bag is a standard message that holds attitude, depth or the like; "
            f"`auvdiag inspect` drafts a profile for --profile from its topics: {listed}"
            + ", ..."
            * (len(busiest) > MAX_NAMED_TOPICS),
        )

    def _check(self, profile: Profile) -> None:
        """A misspelt topic or field would leave a channel silently unwatched."""
        sources = [*profile.sources().values(), *(Column(topic=it) for it in profile.autopilot)]
        if profile.quaternion:
            sources.append(Column(topic=profile.quaternion.topic, field=f"{profile.quaternion.field}.w"))
        sources += [profile.mode] if isinstance(profile.mode, Column) else []
        heard = [it for it in sources if self._counts.get(it.topic)]
        if (absent := [it for it in sources if it not in heard]) and not (profile.optional and heard):
            raise FileError(
                self._path, f"it has no message on {absent[0].topic}; `auvdiag inspect` lists its topics"
            )
        samples = {topic: self.sample(topic) for topic in {it.topic for it in heard}}
        for source in heard:
            connection = self._connections[source.topic]
            if decoder(connection, self._packages) is None:
                raise FileError(
                    self._path,
                    f"it holds no definition of {connection.type}; add it to the profile's `packages`",
                )
            sample = samples[source.topic]
            if source.field and sample.pairs and not any(_has(it, source, profile) for it in sample.messages):
                raise FileError(self._path, f"{source.topic} has no number at {source.field}")


def _has(message: Any, source: Column, profile: Profile) -> bool:
    try:
        return isinstance(getter(source.field)(message), Real | np.bool_) or source is profile.mode
    except (AttributeError, TypeError, IndexError):
        return False
