"""The daemon: one process, one poll loop."""

import contextlib
import gc
import os
import signal
import time
from pathlib import Path

import msgspec
import zmq

from auvdiag.config import Config, load_config, load_setup
from auvdiag.daemon.capacity import baud_warning
from auvdiag.daemon.inputs import Report
from auvdiag.daemon.intake import Intake
from auvdiag.daemon.log import Log
from auvdiag.daemon.notify import notify
from auvdiag.daemon.service import Service
from auvdiag.endpoints import bound, new_socket, send_pair
from auvdiag.engine.setup import Setup, uses
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Control
from auvdiag.messages import AlarmChange, Body, Reply, Status
from auvdiag.narration import ERROR, INFO, WARNING, Line

MAX_REQUEST_BYTES = 4096
# What is kept for a subscriber that stalls: a few megabytes. It loses what comes after.
QUEUED_MESSAGES = 5000


class Daemon:
    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        self._path = path
        self._signals = _signal_pipe()
        self._config = config = load_config(path)
        setup = load_setup(config, path)
        self._encode = msgspec.msgpack.Encoder().encode
        self._log = Log()
        stack.callback(self._log.close)
        stack.callback(zmq.Context.instance().destroy, 200)

        self._output = new_socket(zmq.PUB, linger_ms=200)
        self._output.sndhwm, self._output.maxmsgsize = QUEUED_MESSAGES, MAX_REQUEST_BYTES
        stack.enter_context(bound(self._output, config.output.publish))
        self._control = new_socket(zmq.ROUTER, linger_ms=200)
        self._control.maxmsgsize = MAX_REQUEST_BYTES
        stack.enter_context(bound(self._control, config.output.control))

        # Inputs open before the service, so that a refused start leaves nothing in the state folder.
        news: list[tuple[str, str]] = []
        self._report: Report = lambda name, text: news.append((name, text))
        self._intake = Intake(lambda name, text: self._report(name, text))
        stack.callback(self._intake.close)
        try:
            self._intake.configure(config)
        except AuvdiagError as error:
            raise FileError(path, str(error)) from error
        self._service = Service(config, setup, time.monotonic(), self._publish, self._log.write)
        stack.callback(self._service.close)
        self._report = self._service.report
        for name, text in news:
            self._report(name, text)
        self._intake.poller.register(self._control, zmq.POLLIN)
        self._intake.poller.register(self._signals, zmq.POLLIN)
        self._begin("ready", config, setup)

    def run(self) -> None:
        # What start-up built is never garbage, and need not be searched during a diagnosis.
        gc.freeze()
        notify("READY=1")
        while True:
            ready = self._intake.turn(self._service.handle)
            if self._control in ready:
                self._serve_request()
            if self._signals in ready:
                if set(os.read(self._signals, 64)) != {signal.SIGHUP}:
                    break
                self._reload()
        notify("STOPPING=1")
        self._log.write(Line(INFO, "stopped"))

    def _publish(self, topic: str, body: Body) -> None:
        send_pair(self._output, topic.encode(), self._encode(body))
        if isinstance(body, (AlarmChange, Status)):
            for uplink in self._intake.uplinks:
                uplink.announce(body, time.monotonic())
        if topic == "status":
            notify("WATCHDOG=1")

    def _serve_request(self) -> None:
        """A REQ socket puts an empty frame before its request, and a DEALER may not. So do our replies."""
        with contextlib.suppress(zmq.Again):
            frames = self._control.recv_multipart(zmq.NOBLOCK)
            body = frames.index(b"") + 1 if b"" in frames[:-1] else 1
            self._control.send_multipart(
                [*frames[:body], self._encode(self._answer(frames[body]))], zmq.NOBLOCK
            )

    def _answer(self, data: bytes) -> Reply:
        try:
            request = msgspec.structs.replace(msgspec.msgpack.decode(data, type=Control), at=time.monotonic())
        except (ValueError, RecursionError) as error:
            return Reply(False, f"bad request: {error}")
        if request.op == "reload":
            refusal = self._reload()
            return Reply(refusal is None, refusal)
        engine = self._service.engine
        if request.op == "status":
            return Reply(True, None, self._service.stamp(engine.status(request.at)))
        if refusal := engine.alarms.refusal(request):
            return Reply(False, refusal)
        self._service.handle(request)
        return Reply(True, None)

    def _reload(self) -> str | None:
        """Returns why it was refused, if it was."""
        try:
            config = load_config(self._path)
            if (config.output, config.state_dir) != (self._config.output, self._config.state_dir):
                raise FileError(self._path, "a change of [output] or state_dir needs a restart")
            setup = load_setup(config, self._path)
            self._intake.configure(config)
        # Whatever is wrong with the new files, the dive goes on with the old.
        except Exception as error:
            self._log.write(Line(ERROR, f"reload refused, and nothing has changed: {error}"))
            return str(error)
        self._config = config
        self._service.reload(config, setup)
        self._begin("reloaded", config, setup)
        return None

    def _begin(self, what: str, config: Config, setup: Setup) -> None:
        self._intake.request_rates(setup)
        models = ", ".join(
            f"{use.source} by {setup.models[use.model].card.name} ({setup.models[use.model].sha256[:8]})"
            for use in uses(setup.settings)
        )
        self._log.write(Line(INFO, f"{what}: {models or 'sensor checks only'}; on {config.output.publish}"))
        if warning := baud_warning(config, setup):
            self._log.write(Line(WARNING, warning))


def _signal_pipe() -> int:
    """Signals arrive as bytes in the poll, so none interrupts an event."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return reader


def serve(path: Path) -> None:
    with contextlib.ExitStack() as stack:
        Daemon(path, stack).run()
