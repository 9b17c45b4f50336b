"""Live ROS messages on their way to the daemon, through the conversion that bags get."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from auvdiag.decode.profile import Profile
from auvdiag.decode.ros import standard
from auvdiag.decode.ros.converter import PROBE, Converter
from auvdiag.decode.ros.sampling import TopicSample
from auvdiag.errors import MalformedError
from auvdiag.events import AutopilotReport, NavSample

# Standard topics are heard for this long before they are chosen among, and again for channels that are
# still missing. Slow ones, such as a battery's, speak about once a second.
SURVEY_S = 3.0


class Forwarder:
    """Reads no clock: `at` is the caller's monotonic time."""

    def __init__(
        self,
        given: Profile | None,
        send: Callable[[NavSample | AutopilotReport], None],
        log: Callable[[str], None],
    ) -> None:
        self._profile, self._send, self._log = given, send, log
        self._surveys = given is None or given.pass_through
        self._samples: dict[str, TopicSample] = {}
        self._surveyed_at: float | None = None
        self._said: set[str] = set()
        self._converter = Converter("ros")
        if given is not None:
            self._converter.configure(given)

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
        for event in self._converter.take(at):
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
        profile, notes = standard.choose(self._samples.values(), self._profile)
        if profile is None or profile == self._profile:
            return
        self._profile = replace(profile, pass_through=True)
        earlier = self._converter.topics
        self._converter.configure(profile)
        # A probe may speak only when it changes, and what it said then must not be lost.
        for name, source in profile.sources().items():
            sample = self._samples.get(source.topic)
            if PROBE.fullmatch(name) and source.topic not in earlier and sample and sample.last:
                self._convert(source.topic, sample.last[1], at)
        for text in (*notes, *(f"{name} is read from {it.topic}" for name, it in profile.sources().items())):
            self.say_once(text)
        if profile.quaternion:
            self.say_once(f"attitude is read from {profile.quaternion.topic}")
