"""The flight recorder. It encodes in memory, in batches, and leaves the disk to a worker."""

import io
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from mcap.writer import CompressionType, IndexType, Writer

from auvdiag.channels import CHANNELS
from auvdiag.config import Config
from auvdiag.engine import snapshot
from auvdiag.engine.core import Engine
from auvdiag.engine.setup import uses
from auvdiag.events import Event, VibPacket
from auvdiag.messages import AlarmChange, Message
from auvdiag.recorder.retention import Shelf
from auvdiag.recordings.flight_format import EVENT_TOPICS, FORMAT, METADATA, STATE, Part, json_schema

# With ticks a quarter of a second apart, this flushes on every second one.
FLUSH_EVERY_S = 0.4
MAX_WAITING_EVENTS = 256
MAX_WAITING_BYTES = 1 << 20
# A writer keeps its index in memory until the file ends, so even a small file ends in time.
MAX_FILE_S = 900.0
MAX_FILE_BYTES = 50_000_000
FILES_PER_CAP = 8
RETRY_S = 5.0

_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode


class _Pipe(io.BytesIO):
    """Counts its position as a file would, while its content is taken away."""

    taken = 0

    def tell(self) -> int:
        return self.taken + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self.taken += len(data)
        self.seek(0)
        self.truncate()
        return data


class _File:
    def __init__(self, compression: CompressionType, metadata: dict[str, str]) -> None:
        self.pipe = _Pipe()
        self.writer = Writer(self.pipe, compression=compression, index_types=IndexType.ALL)
        self.writer.start()
        self.writer.add_metadata(METADATA, metadata)
        self.channels: dict[str, int] = {}


class Recorder:
    def __init__(self, folder: Path, run: str, submit: Callable[[Callable[[], object], int], bool]) -> None:
        self._shelf, self._run, self._submit = Shelf(folder, run), run, submit
        self._files: dict[Part, _File] = {}
        self._waiting: list[tuple[Event, list[Message]]] = []
        self._waiting_bytes = self._segment = self._events = 0
        self._alarm = False
        self._clock_offset_s: float | None = None
        self.problem: str | None = None

    @property
    def proven(self) -> bool:
        """Whether the disk has taken the current file, or none is wanted."""
        return not self._config.recorder.enabled or self._shelf.written == self._segment

    def begin(self, config: Config, engine: Engine, at: float) -> None:
        """Starts a segment from the engine's present state."""
        self.close()
        self._config, self._engine, self._began_at, self._flushed_at = config, engine, at, at
        if not config.recorder.enabled:
            self.problem = None
            return
        # The wall clock is read once, so that a step in it cannot disorder a recording.
        if self._clock_offset_s is None:
            self._clock_offset_s = time.time() - at
        self._segment, self._events = self._segment + 1, 0
        self._caps: dict[Part, int] = {
            "nav": int(config.recorder.cap_mb * 1e6),
            "vib": int(config.recorder.vibration_cap_mb * 1e6),
        }
        self._metadata = {"format": str(FORMAT), "run": self._run, "segment": str(self._segment)}
        models = engine.setup.models
        described = {
            "part": "nav",
            "config": _to_json(config).decode(),
            "settings": _to_json(engine.setup.settings).decode(),
            "models": _to_json({name: model.sha256 for name, model in models.items()}).decode(),
        }
        file = self._files["nav"] = _File(CompressionType.ZSTD, self._metadata | described)
        now = self._nanoseconds(at)
        for sha256, model in {model.sha256: model for model in models.values()}.items():
            file.writer.add_attachment(now, now, sha256, "application/onnx", model.graph)
        file.writer.add_attachment(now, now, STATE, "application/msgpack", snapshot.dump(engine.state))
        self._header_bytes = file.pipe.tell()
        self._give(partial(self._shelf.begin, self._segment, self._caps), 1)
        self._flush()

    def add(self, event: Event, messages: list[Message]) -> None:
        """Call it after the engine has handled the event."""
        if self._files:
            self._waiting.append((event, messages))
            if type(event) is VibPacket:
                self._waiting_bytes += len(event.data)
            if len(self._waiting) >= MAX_WAITING_EVENTS or self._waiting_bytes >= MAX_WAITING_BYTES:
                self._encode()
                if sum(file.pipe.tell() - file.pipe.taken for file in self._files.values()):
                    self._advance(event.at)

    def tick(self, at: float) -> None:
        segment, cause = self._shelf.failure
        if self._files and segment == self._segment:
            self._abandon(cause)
        if self._files:
            self.problem = None if self.proven else self.problem
            if at - self._flushed_at >= FLUSH_EVERY_S:
                self._advance(at)
        elif self._config.recorder.enabled and at - self._began_at >= RETRY_S:
            self.begin(self._config, self._engine, at)

    def close(self) -> None:
        if self._files:
            self._flush(finish=True)
            self._give(self._shelf.end, 1)
            self._files = {}

    def _advance(self, at: float) -> None:
        self._flushed_at = at
        self._flush()
        full = any(
            file.pipe.taken - self._header_bytes * (part == "nav")
            >= min(MAX_FILE_BYTES, self._caps[part] / FILES_PER_CAP)
            for part, file in self._files.items()
        )
        if self._files and (full or at - self._began_at >= MAX_FILE_S):
            self.begin(self._config, self._engine, at)

    def _flush(self, finish: bool = False) -> None:
        self._encode()
        pieces: dict[Part, bytes] = {}
        for part, file in self._files.items():
            if finish:
                file.writer.finish()  # type: ignore[no-untyped-call]
            else:
                file.writer.flush()  # type: ignore[no-untyped-call]
            if data := file.pipe.take():
                pieces[part] = data
        self._give(partial(self._shelf.write, pieces, self._alarm), sum(map(len, pieces.values())))
        self._alarm = False

    def _give(self, job: Callable[[], None], size: int) -> None:
        if self._files and not self._submit(job, size):
            self._abandon("the disk is too slow for the recording")

    def _abandon(self, cause: str) -> None:
        self.problem, self._files, self._waiting = cause, {}, []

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
            file = self._files[part] = _File(CompressionType.NONE, self._metadata | {"part": part})
        channel = file.channels.get(topic) or self._register(file, topic, type(body))
        data = _to_msgpack(body) if type(body) is VibPacket else _to_json(body)
        file.writer.add_message(channel, now, data, now, self._events)

    def _register(self, file: _File, topic: str, kind: type) -> int:
        if kind is VibPacket:
            encoding, schema = "msgpack", 0
        else:
            setup = self._engine.setup
            sources = {use.source: setup.models[use.model].card for use in uses(setup.settings)}
            card = sources.get(topic.removeprefix("fault."))
            channels = list(dict.fromkeys((*self._engine.channels, *CHANNELS)))
            keys = {
                "values": channels,
                "probabilities": list(card.labels if card else ()),
                "streams": [*sources],
            }
            encoding = "json"
            schema = file.writer.register_schema(f"auvdiag.{topic}", "jsonschema", json_schema(kind, keys))
        file.channels[topic] = file.writer.register_channel(topic, encoding, schema)
        return file.channels[topic]

    def _nanoseconds(self, at: float) -> int:
        return max(0, int((at + (self._clock_offset_s or 0.0)) * 1e9))
