"""The engine with all that follows from its messages: stored alarms, publication, the log, the recording."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

from auvdiag.channels import CHANNELS
from auvdiag.config import Config
from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.daemon.worker import Worker
from auvdiag.endpoints import locked
from auvdiag.engine import snapshot
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.errors import FileError
from auvdiag.events import Event, Skipped, Tick, Trouble
from auvdiag.messages import Body, Stamp
from auvdiag.narration import WARNING, Line, Narrator
from auvdiag.recorder.finishing import finish_earlier_runs
from auvdiag.recorder.recorder import Recorder
from auvdiag.recordings.flight.layout import Opening, Part

# What may wait for the disk: some twenty seconds of four thrusters.
MAX_UNWRITTEN_BYTES = 8 << 20
RETRY_S = 5.0
# At shutdown. What is not finished by then is left for the next start.
FINISH_WAIT_S = 2.0


class Service:
    """Reads no monotonic clock and owns no socket, so a long mission can be run through it fast."""

    def __init__(
        self,
        config: Config,
        setup: Setup,
        at: float,
        publish: Callable[[str, Body], None],
        log: Callable[[Line], None],
    ) -> None:
        self._publish, self._log, self._at = publish, log, at
        self.stamp, self._narrator = Stamp(), Narrator()
        self._stack = contextlib.ExitStack()
        folder = Path(config.state_dir)
        # A folder that cannot be used shows as an alarm, when the first write fails.
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            self._stack.enter_context(locked(os.open(folder, os.O_RDONLY), f"the state folder {folder}"))
        self._store = AlarmStore(folder)
        self.engine = Engine(setup, EngineState(at, self._store.load()))
        self._worker = Worker("disk", MAX_UNWRITTEN_BYTES)
        self._unsaved: str | None = None
        self._checked_at = at
        names = " and ".join(path.name for path in self._store.damaged)
        # Alarm state takes its room on the disk before any recording does.
        self._store.keep_damaged()
        self._save()
        recordings = folder / "recordings"
        self._recorder = Recorder(recordings, self.stamp.run, self, self._worker.submit)
        self._record(config)
        self._finisher = threading.Thread(
            target=finish_earlier_runs, args=(recordings, self.stamp.run), name="finish", daemon=True
        )
        self._finisher.start()
        if names:
            self.handle(Trouble(at, "alarm_state", f"{names} could not be read, so an alarm may be missing"))

    def handle(self, event: Event) -> None:
        self._at = event.at
        messages = self.engine.handle(event)
        if messages and (self._unannounced() != self._stored or any(it[0] == "alarm" for it in messages)):
            self._save()
        for topic, body in messages:
            self._publish(topic, self.stamp(body))
        for topic, body in messages:
            for line in self._narrator.tell(topic, body):
                self._log(line)
        self._recorder.add(event, messages)
        if type(event) is Tick:
            self._watch_storage()
        elif type(event) is Skipped:
            self.report(event.input, f"{event.count} {event.kind}: {event.cause}")

    def report(self, name: str, text: str) -> None:
        """Logs news of an input, at a limited rate."""
        uptime_s = self._at - self.engine.state.started_at
        for line in self._narrator.fold(name, Line(WARNING, f"input {name}: {text}"), uptime_s):
            self._log(line)

    def reload(self, config: Config, setup: Setup) -> None:
        """Alarms stand, and so does the window of any model that is unchanged."""
        self.engine = Engine(setup, self.engine.state)
        self._record(config)

    def close(self) -> None:
        self._recorder.close()
        self._worker.close()
        self._log_deletions()
        self._finisher.join(FINISH_WAIT_S)
        self._stack.close()

    def opening(self) -> Opening:
        models = self.engine.setup.models
        return Opening(
            config=msgspec.json.encode(self._config).decode(),
            settings=msgspec.json.encode(self.engine.setup.settings).decode(),
            hashes={name: model.sha256 for name, model in models.items()},
            graphs={model.sha256: model.graph for model in models.values()},
            snapshot=snapshot.dump(self.engine.state),
        )

    def map_keys(self, topic: str) -> dict[str, list[str]]:
        cards = self.engine.setup.cards()
        card = cards.get(topic.removeprefix("fault."))
        return {
            "values": [*self.engine.channels, *CHANNELS],
            "probabilities": list(card.labels if card else ()),
            "streams": [*cards],
        }

    def _record(self, config: Config) -> None:
        self._config, wanted = config, config.recorder
        caps: dict[Part, int] = {"nav": int(wanted.cap_mb * 1e6), "vib": int(wanted.vibration_cap_mb * 1e6)}
        self._recorder.configure(caps if wanted.enabled else None, self._at)

    def _unannounced(self) -> object:
        """The stored state that changes with no message on `alarm`."""
        alarms = self.engine.state.alarms
        return len(alarms.ended), alarms.dive, alarms.wiring

    def _save(self) -> None:
        self._stored = self._unannounced()
        try:
            self._store.save(self.engine.state.alarms, self._worker)
        except FileError as error:
            self._unsaved = f"alarms cannot be stored in {error}"
        else:
            self._unsaved = None

    def _log_deletions(self) -> None:
        for line in self._recorder.take_news():
            self._log(line)

    def _watch_storage(self) -> None:
        self._recorder.tick(self._at)
        self._log_deletions()
        if self._at - self._checked_at >= RETRY_S:
            self._checked_at = self._at
            if self._unsaved or self._store.is_deleted():
                self._save()
        problem = self._unsaved or self._recorder.problem
        alarmed = bool(self.engine.state.alarms.of("storage"))
        if bool(problem) != alarmed and (problem or self._recorder.proven):
            self.handle(Trouble(self._at, "storage", problem))
