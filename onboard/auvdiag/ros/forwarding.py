"""Live ROS messages on their way to the daemon, through the conversion that bags get."""

import math
from collections.abc import Callable
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from auvdiag.decode.profile import Profile
from auvdiag.decode.ros import standard
from auvdiag.decode.ros.converter import PROBE, Converter
from auvdiag.decode.ros.fields import getter
from auvdiag.decode.ros.sampling import TopicSample
from auvdiag.errors import MalformedError
from auvdiag.events import AutopilotReport, NavSample

# Standard topics are heard for this long before they are chosen among, and again for channels that are
# still missing. Slow ones, such as a battery's, speak about once a second.
SURVEY_S = 3.0
# A wet probe may speak only once, and the daemon may start later, or restart.
REPEAT_WET_S = 1.0


class Forwarder:
    """Reads no clock: `at` is the caller's monotonic time."""

    def __init__(
        self,
        given: Profile | None,
        send: Callable[[NavSample | AutopilotReport], None],
        log: Callable[[str], None],
    ) -> None:
        self._given, self._profile, self._send, self._log = given, given, send, log
        self._leak_sent_at = math.inf
        self._surveys = given is None or given.pass_through
        self._samples: dict[str, TopicSample] = {}
        self._surveyed_at: float | None = None
        self._said: set[str] = set()
        self._converter = Converter("ros", self.say_once)
        if given is not None:
            self._converter.configure(given, given)

    def wants(self, topic: str, type_name: str) -> bool:
        sample = TopicSample(topic, type_name)
        if self._surveys and standard.is_measurement(sample):
            self._samples.setdefault(topic, sample)
        return topic in self._samples or topic in self._converter.topics

    def silent_topics(self, heard: set[str]) -> list[str]:
        return [topic for topic in self._converter.topics if topic not in heard]

    def put(self, topic: str, message: Any, at: float) -> None:
        if topic in self._samples:
            self._samples[topic].add(at, message)
            self._surveyed_at = at if self._surveyed_at is None else self._surveyed_at
        self._convert(topic, message, at)
        self.tick(at)

    def tick(self, at: float) -> None:
        if at - self._leak_sent_at >= REPEAT_WET_S and self._converter.is_wet:
            self._leak_sent_at = at
            self._converter.repeat_probes(at)
        for event in self._converter.take(at):
            if type(event) is NavSample and "leak" in event.values:
                self._leak_sent_at = at
            if isinstance(event, NavSample | AutopilotReport):
                self._send(event)
        if self._surveyed_at is not None and at - self._surveyed_at >= SURVEY_S:
            self._surveyed_at = at
            self._survey(at)

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._log(text)

    def _convert(self, topic: str, message: Any, at: float) -> None:
        try:
            self._converter.put(topic, message, at)
        except MalformedError as error:
            self.say_once(str(error))

    def _survey(self, at: float) -> None:
        """A channel keeps its source for good, so that it does not jump in mid-dive."""
        profile, notes = standard.choose(self._samples.values(), self._profile, growing=True)
        if profile is None or profile == self._profile:
            return
        self._profile = replace(profile, pass_through=True)
        earlier = self._converter.topics
        self._converter.configure(profile, self._given)
        # A probe or the autopilot's state may speak only when it changes, and that must not be lost.
        for name, source in profile.sources().items():
            if PROBE.fullmatch(name) and source.topic not in earlier:
                for _, alike in groupby(self._samples[source.topic].messages, getter(source.field)):
                    self._convert(source.topic, next(alike), at)
        for topic in set(profile.autopilot).difference(earlier):
            self._convert(topic, self._samples[topic].messages[-1], at)
        for text in (*notes, *(f"{name} is read from {it.topic}" for name, it in profile.sources().items())):
            self.say_once(text)
        if profile.quaternion:
            self.say_once(f"attitude is read from {profile.quaternion.topic}")
