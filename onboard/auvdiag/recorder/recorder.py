"""The flight recorder. It encodes in memory, in batches, and leaves the disk to a worker."""

import io
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec

from auvdiag.events import Event, VibPacket
from auvdiag.messages import AlarmChange, Message
from auvdiag.narration import Line
from auvdiag.recorder.schemas import json_schema
from auvdiag.recorder.storage import Storage
from auvdiag.recorder.writing import add_channel, start_writer
from auvdiag.recordings.flight.layout import EVENT_TOPICS, FORMAT, METADATA, STATE, Opening, Part

# With ticks a quarter of a second apart, this flushes on every second one.
FLUSH_EVERY_S = 0.4
MAX_WAITING_EVENTS = 256
MAX_WAITING_BYTES = 256 << 10
# A writer keeps its index in memory until the file ends, so even a small file ends in time.
MAX_FILE_S = 900.0
RETRY_S = 5.0

_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode


class Subject(Protocol):
    """What is recorded."""

    def opening(self) -> Opening:
        """Its present state, from which a replay can start."""

    def map_keys(self, topic: str) -> dict[str, list[str]]:
        """By field, the keys that the topic's maps will have. Viewers show only what a schema names."""


class _Pieces(io.BytesIO):
    """A file's bytes, which are taken away as they are written."""

    taken = 0

    def tell(self) -> int:
        """The writer's index holds places in the whole file."""
        return self.taken + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self.taken += len(data)
        self.truncate(self.seek(0))
        return data


class _File:
    def __init__(self, part: Part, metadata: dict[str, str]) -> None:
        self.output = _Pieces()
        self.writer = start_writer(self.output, part)
        self.writer.add_metadata(METADATA, metadata | {"part": part})
        self.channels: dict[str, int] = {}


class Recorder:
    def __init__(
        self, folder: Path, run: str, subject: Subject, submit: Callable[[Callable[[], object], int], bool]
    ) -> None:
        self._storage, self._run, self._subject, self._submit = Storage(folder, run), run, subject, submit
        self._caps: dict[Part, int] | None = None
        self._files: dict[Part, _File] = {}
        self._waiting: list[tuple[Event, list[Message]]] = []
        self._waiting_bytes = self._segment = self._events = 0
        self._alarm = False
        self._clock_offset_s: float | None = None
        self._failure: str | None = None

    @property
    def problem(self) -> str | None:
        return (self._caps and (self._failure or self._storage.shortage)) or None

    @property
    def proven(self) -> bool:
        """Whether the disk has taken the current file, or none is wanted."""
        return self._caps is None or self._storage.written == self._segment

    def take_news(self) -> Iterator[Line]:
        """A line for each file that has been deleted since the last call."""
        while self._storage.news:
            yield self._storage.news.popleft()

    def configure(self, caps: dict[Part, int] | None, at: float) -> None:
        """Starts a segment, within these caps in bytes. With none, recording stops."""
        self._caps = caps
        self._begin(at)

    def add(self, event: Event, messages: list[Message]) -> None:
        """Call it after the engine has handled the event."""
        if self._files:
            self._waiting.append((event, messages))
            if type(event) is VibPacket:
                self._waiting_bytes += len(event.data)
            if len(self._waiting) >= MAX_WAITING_EVENTS or self._waiting_bytes >= MAX_WAITING_BYTES:
                self._encode()
                if any(file.output.tell() > file.output.taken for file in self._files.values()):
                    self._advance(event.at)

    def tick(self, at: float) -> None:
        segment, cause = self._storage.failure
        if self._files and segment == self._segment:
            self._abandon(cause)
        if self._files:
            self._failure = None if self.proven else self._failure
            if at - self._flushed_at >= FLUSH_EVERY_S:
                self._advance(at)
        elif self._caps and at - self._began_at >= RETRY_S:
            self._begin(at)

    def close(self) -> None:
        if self._files:
            self._flush(finish=True)
            self._give(self._storage.end, 1)
            self._files = {}

    def _begin(self, at: float) -> None:
        self.close()
        self._began_at = self._flushed_at = at
        if self._caps is None:
            return
        # The wall clock is read once, so that a step in it cannot disorder a recording.
        if self._clock_offset_s is None:
            self._clock_offset_s = time.time() - at
        self._segment, self._events = self._segment + 1, 0
        self._metadata = {"format": str(FORMAT), "run": self._run, "segment": str(self._segment)}
        opening, now = self._subject.opening(), self._nanoseconds(at)
        described = {
            "config": opening.config,
            "settings": opening.settings,
            "models": _to_json(opening.hashes).decode(),
        }
        file = self._files["nav"] = _File("nav", self._metadata | described)
        for sha256, graph in opening.graphs.items():
            file.writer.add_attachment(now, now, sha256, "application/onnx", graph)
        file.writer.add_attachment(now, now, STATE, "application/msgpack", opening.snapshot)
        self._header_bytes = file.output.tell()
        self._give(partial(self._storage.begin, self._segment, self._caps), 1)
        self._flush()

    def _advance(self, at: float) -> None:
        self._flushed_at = at
        self._flush()
        full = any(
            file.output.taken - self._header_bytes * (part == "nav") >= self._storage.file_limits[part]
            for part, file in self._files.items()
        )
        vanished = self._storage.vanished == self._segment
        if self._files and (full or vanished or at - self._began_at >= MAX_FILE_S):
            self._begin(at)

    def _flush(self, finish: bool = False) -> None:
        self._encode()
        pieces: dict[Part, bytes] = {}
        for part, file in self._files.items():
            if finish:
                file.writer.finish()
            else:
                file.writer.flush()
            if data := file.output.take():
                pieces[part] = data
        self._give(partial(self._storage.write, pieces, self._alarm), sum(map(len, pieces.values())))
        self._alarm = False

    def _give(self, job: Callable[[], None], size: int) -> None:
        if self._files and not self._submit(job, size):
            self._abandon("the disk is too slow for the recording")

    def _abandon(self, cause: str) -> None:
        self._failure, self._files, self._waiting = cause, {}, []

    def _encode(self) -> None:
        for event, messages in self._waiting:
            self._events += 1
            now = self._nanoseconds(event.at)
            vibration = type(event) is VibPacket
            self._put("vib" if vibration else "nav", EVENT_TOPICS[type(event)], event, now)
            for topic, body in messages:
                if type(body) is AlarmChange:
                    self._alarm |= body.event in ("raised", "escalated", "relabelled")
                self._put("vib" if vibration and topic != "alarm" else "nav", topic, body, now)
        self._waiting, self._waiting_bytes = [], 0

    def _put(self, part: Part, topic: str, body: msgspec.Struct, now: int) -> None:
        file = self._files.get(part)
        if file is None:
            file = self._files[part] = _File(part, self._metadata)
        channel = file.channels.get(topic) or self._register(file, topic, body)
        data = _to_msgpack(body) if type(body) is VibPacket else _to_json(body)
        file.writer.add_message(channel, now, data, now, self._events)

    def _register(self, file: _File, topic: str, body: msgspec.Struct) -> int:
        encoding = "msgpack" if type(body) is VibPacket else "json"
        file.channels[topic] = add_channel(
            file.writer, topic, encoding, json_schema(body, self._subject.map_keys(topic))
        )
        return file.channels[topic]

    def _nanoseconds(self, at: float) -> int:
        return max(0, int((at + (self._clock_offset_s or 0.0)) * 1e9))
