"""The sockets and ports that samples arrive on. None of them blocks, and none raises once open."""

import contextlib
import fcntl
import math
import os
import socket
import struct
import termios
from collections.abc import Callable, Sequence
from typing import Protocol

import zmq

from auvdiag import config
from auvdiag.daemon.uplink import Uplink
from auvdiag.decode.framing import PacketDecoder
from auvdiag.decode.mavlink import MavlinkDecoder
from auvdiag.decode.wire import MAX_MESSAGE_BYTES, TOPICS, MessageDecoder
from auvdiag.endpoints import Socket, bound, connect, host_and_port, new_socket
from auvdiag.errors import AuvdiagError, MalformedError
from auvdiag.events import AutopilotReport, Sample, Skipped, Utc

# One turn of the loop reads at most this much from an input, so that a flood holds up nothing else.
BATCH = 512
BATCH_BYTES = 2 << 20
# With the limit on a message's size, this bounds what ZeroMQ holds for us.
QUEUED_MESSAGES = 128
NOBLOCK = int(zmq.NOBLOCK)

Arrival = Sample | AutopilotReport | Utc | Skipped
Arrivals = Sequence[Arrival]
Report = Callable[[str, str], None]


class Decoder(Protocol):
    def feed(self, data: bytes, at: float) -> Arrivals: ...


class Input:
    # A patient input is not read while its earlier samples wait: the sender is held back instead.
    patient = False
    # When `flush` will have something to give, should nothing more arrive.
    due_at = math.inf
    # The way back to the vehicle, where the configuration asks for one.
    uplink: Uplink | None = None

    def __init__(self, spec: config.Input, poller: zmq.Poller) -> None:
        self.name = spec.name or spec.address
        self.handles: list[Socket | int] = []
        self._poller = poller
        self._stack = contextlib.ExitStack()

    def read(self, ready: Socket | int, at: float, waited: bool) -> Arrivals:
        raise NotImplementedError

    def flush(self, at: float) -> Arrivals:
        return ()

    def maintain(self) -> None:
        """Called on every tick."""

    def close(self) -> None:
        while self.handles:
            self._poller.unregister(self.handles.pop())
        self._stack.close()

    def _watch(self, handle: Socket | int) -> None:
        self.handles.append(handle)
        self._poller.register(handle, zmq.POLLIN)


class ZmqInput(Input):
    def __init__(self, spec: config.ZmqInput, poller: zmq.Poller) -> None:
        super().__init__(spec, poller)
        self._decoder, self._address = MessageDecoder(self.name), spec.address
        self._socket = sock = self._stack.enter_context(new_socket(zmq.SUB))
        sock.maxmsgsize, sock.rcvhwm = MAX_MESSAGE_BYTES, QUEUED_MESSAGES
        for topic in TOPICS.values():
            sock.subscribe(topic)
        if spec.bind:
            self._stack.enter_context(bound(sock, spec.bind))
        else:
            self._monitor = sock.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
            self._stack.callback(self._monitor.close, 0)
            self._stack.callback(sock.disable_monitor)
            connect(sock, spec.address)
            self._watch(self._monitor)
        self._watch(sock)

    def read(self, ready: Socket | int, at: float, waited: bool) -> Arrivals:
        sock = self._socket
        if ready is not sock:
            return self._revive(at)
        # The first message after a wait is diagnosed before we look for more, which is slower than reading.
        return self._receive(1 if waited else BATCH, at)

    def _receive(self, most: int, at: float) -> Arrivals:
        found: list[Arrival] = []
        receive, size = self._socket.recv, 0
        try:
            while len(found) < most and size < BATCH_BYTES:
                # A frame knows whether more follow. Asking the socket is slower.
                frame = first = receive(NOBLOCK, False)
                parts = 1
                while frame.more:
                    frame, parts = receive(NOBLOCK, False), parts + 1
                topic, body = first.bytes, frame.bytes
                size += len(body)
                try:
                    if parts != 2:
                        raise MalformedError(f"{parts} frames, where a topic and a body are expected")
                    if topic == b"autopilot":
                        found.append(self._decoder.report(body, at))
                    else:
                        found.append(self._decoder.decode(topic, body))
                except MalformedError as error:
                    found.append(Skipped(at, self.name, "malformed", str(error)))
        except zmq.Again:
            pass
        return found

    def _revive(self, at: float) -> Arrivals:
        """ZeroMQ retries after a sender leaves, but gives up for good after an oversized message."""
        # pyzmq's own parser of these events would import asyncio, which takes 3 MB.
        (event,) = struct.unpack_from("=H", self._monitor.recv_multipart()[0])
        if event != zmq.EVENT_DISCONNECTED or self._monitor.poll(20):
            return []
        found = self._receive(BATCH, at)
        with contextlib.suppress(zmq.ZMQError):
            self._socket.disconnect(self._address)
        self._socket.connect(self._address)
        return [*found, Skipped(at, self.name, "malformed", f"a message over {MAX_MESSAGE_BYTES} bytes")]


class ByteInput(Input):
    def __init__(self, spec: config.SerialInput | config.UdpInput, poller: zmq.Poller) -> None:
        super().__init__(spec, poller)
        self._decoder = make_decoder(spec, self.name)
        self._mavlink = self._decoder if isinstance(self._decoder, MavlinkDecoder) else None
        if self._mavlink and (spec.announce or spec.request_rates):
            self.uplink = Uplink(spec, self._mavlink, self._send)

    def flush(self, at: float) -> Arrivals:
        return self._decode(b"", at)

    def _decode(self, data: bytes, at: float) -> Arrivals:
        found = self._decoder.feed(data, at)
        if self._mavlink:
            self.due_at = self._mavlink.due_at
        return found

    def _send(self, data: bytes) -> None:
        """Drops what cannot be sent at once. All that matters is repeated."""
        raise NotImplementedError


class SerialInput(ByteInput):
    """Waits for a port that is absent, and for one that vanishes to return."""

    patient = True

    def __init__(self, spec: config.SerialInput, poller: zmq.Poller, report: Report) -> None:
        super().__init__(spec, poller)
        self._spec, self._report = spec, report
        self._problem: str | None = None
        self.maintain()

    def read(self, ready: Socket | int, at: float, waited: bool) -> Arrivals:
        assert isinstance(ready, int)
        try:
            if data := os.read(ready, 1 << 16):
                return self._decode(data, at)
        except BlockingIOError:
            return []
        except OSError:
            pass
        self.close()
        self._complain("the port has gone")
        return []

    def maintain(self) -> None:
        if self.handles:
            return
        import serial

        try:
            port = serial.Serial(self._spec.port, self._spec.baud, timeout=0, exclusive=True)
            self._stack.enter_context(port)
            # Another program's open would empty the queue and reset the baud rate. A pty is left
            # unguarded, because it would keep the flag after kill -9 and lock us out.
            if not os.ttyname(port.fileno()).startswith("/dev/pts/"):
                fcntl.ioctl(port.fileno(), termios.TIOCEXCL)
        except (OSError, ValueError, termios.error) as error:
            self._stack.close()
            number = getattr(error, "errno", None)
            self._complain(f"cannot open the port: {os.strerror(number) if number else error}")
            return
        self._watch(port.fileno())
        if self._problem:
            self._problem = None
            self._report(self.name, "the port is open")

    def _send(self, data: bytes) -> None:
        for handle in self.handles:
            assert isinstance(handle, int)
            with contextlib.suppress(OSError):
                os.write(handle, data)

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            self._report(self.name, f"{problem}; waiting for it")


class UdpInput(ByteInput):
    def __init__(self, spec: config.UdpInput, poller: zmq.Poller) -> None:
        super().__init__(spec, poller)
        self._socket = self._stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        self._socket.setblocking(False)
        # Where the autopilot's messages last came from.
        self._peer: tuple[str, int] | None = None
        try:
            self._socket.bind(host_and_port(spec.bind))
        except OSError as error:
            self._stack.close()
            raise AuvdiagError(f"cannot bind udp {spec.bind}: {error.strerror}") from error
        self._watch(self._socket.fileno())

    def read(self, ready: Socket | int, at: float, waited: bool) -> Arrivals:
        found: list[Arrival] = []
        size = 0
        with contextlib.suppress(OSError):
            while size < 1 << 16:
                data, source = self._socket.recvfrom(1 << 16)
                size += max(len(data), 128)
                found += self._decode(data, at)
                if self._mavlink and self._mavlink.was_heard:
                    self._peer = source
        return found

    def _send(self, data: bytes) -> None:
        if self._peer:
            with contextlib.suppress(OSError):
                self._socket.sendto(data, self._peer)


def open_input(spec: config.Input, poller: zmq.Poller, report: Report) -> Input:
    if isinstance(spec, config.ZmqInput):
        return ZmqInput(spec, poller)
    if isinstance(spec, config.UdpInput):
        return UdpInput(spec, poller)
    return SerialInput(spec, poller, report)


def make_decoder(spec: config.SerialInput | config.UdpInput, name: str) -> Decoder:
    if spec.profile and spec.format != "csv":
        raise AuvdiagError(f'input {name}: a profile needs format = "csv"')
    if spec.format == "packets":
        return PacketDecoder(name)
    if spec.format == "mavlink":
        return MavlinkDecoder(name, spec.system, spec.component)
    from auvdiag.decode.profile import load_profile
    from auvdiag.decode.table import LineDecoder

    return LineDecoder(name, load_profile(spec.profile) if spec.profile else None)
