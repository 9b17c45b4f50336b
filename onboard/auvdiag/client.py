"""For control software: send samples to the daemon, and receive what it publishes.

with Subscriber(topics=["alarm"]) as alarms:
    for topic, alarm in alarms:
        print(alarm.severity, alarm.text)
"""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Self

import msgspec
import zmq

from auvdiag.endpoints import CONTROL, PUBLISH, bound, connect, new_socket, send_pair
from auvdiag.errors import AuvdiagError
from auvdiag.messages import Message, Reply, Status, body_type

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from auvdiag.events import AutopilotReport, Sample

# The heartbeat comes each second. After this long without it, nothing is known.
SILENCE_S = 3.0


class NoAnswerError(AuvdiagError):
    """The daemon is not there, or is not running."""


class _Closing:
    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Publisher(_Closing):
    """Binds where the daemon's input says `connect`. For one that says `bind`, pass `bind=False`."""

    def __init__(self, endpoint: str, *, bind: bool = True) -> None:
        # Imported here, so that a program that only listens does without numpy.
        from auvdiag.decode.wire import encode

        super().__init__()
        self._encode, self._endpoint = encode, endpoint
        self._socket = self._stack.enter_context(new_socket(zmq.XPUB, linger_ms=2000))
        self._counts: defaultdict[str | None, Iterator[int]] = defaultdict(itertools.count)
        if bind:
            self._stack.enter_context(bound(self._socket, endpoint))
        else:
            connect(self._socket, endpoint)

    def wait(self, timeout_s: float = 10.0) -> None:
        """Returns once the daemon has subscribed. What is sent before then is lost."""
        wanted = {b"\x01nav", b"\x01vib"}
        while wanted and self._socket.poll(int(timeout_s * 1000)):
            subscription = self._socket.recv()
            wanted = {topic for topic in wanted if not topic.startswith(subscription)}
            timeout_s = 0.2
        if len(wanted) == 2:
            raise NoAnswerError(f"no daemon subscribed on {self._endpoint}")

    def nav(self, t: float, values: Mapping[str, float | bool | None]) -> None:
        from auvdiag.events import NavSample

        plain = {name: None if value is None else float(value) for name, value in values.items()}
        self.send(NavSample(values=plain, t=float(t), seq=next(self._counts[None])))

    def vib(self, t: float, thruster: str, rate_hz: float, samples_g: ArrayLike) -> None:
        """`samples_g` has a row for each instant and a column for each axis."""
        import numpy as np

        from auvdiag.events import VibPacket

        rows = np.asarray(samples_g, "<f4")
        self.send(
            VibPacket(
                thruster=thruster,
                seq=next(self._counts[thruster]),
                t=float(t),
                rate_hz=float(rate_hz),
                axes=rows.shape[1] if rows.ndim > 1 else 1,
                dtype="<f4",
                data=rows.tobytes(),
            )
        )

    def send(self, sample: Sample | AutopilotReport) -> None:
        send_pair(self._socket, *self._encode(sample))


class Subscriber(_Closing):
    """Topics match by prefix: "fault." gives every diagnosis."""

    def __init__(self, endpoint: str = PUBLISH, topics: Iterable[str] = ("",)) -> None:
        super().__init__()
        self._socket = self._stack.enter_context(new_socket(zmq.SUB))
        for topic in [topics] if isinstance(topics, str) else topics:
            self._socket.subscribe(topic)
        connect(self._socket, endpoint)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)

    def receive(self, timeout_s: float | None = None) -> Message | None:
        """The next topic and message, or None if the time runs out."""
        if not self._poller.poll(None if timeout_s is None else int(timeout_s * 1000)):
            return None
        first = last = self._socket.recv(copy=False)
        while last.more:
            last = self._socket.recv(copy=False)
        try:
            topic = first.bytes.decode()
            return topic, msgspec.msgpack.decode(last.bytes, type=body_type(topic))
        except ValueError as error:
            raise AuvdiagError(f"what arrives is not the daemon's output: {error}") from error

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)


class Controller:
    """Each call raises AuvdiagError if the daemon refuses it, or NoAnswerError."""

    def __init__(self, endpoint: str = CONTROL, timeout_s: float = SILENCE_S) -> None:
        self._endpoint, self._timeout_s = endpoint, timeout_s

    def ack(self, alarm_id: str, *, reset: bool = False) -> None:
        self._request(op="ack", id=alarm_id, reset=reset)

    def shelve(self, alarm_id: str, seconds: float) -> None:
        self._request(op="shelve", id=alarm_id, seconds=seconds)

    def unshelve(self, alarm_id: str) -> None:
        self._request(op="unshelve", id=alarm_id)

    def reload(self) -> None:
        """As SIGHUP, but it raises if the new configuration is refused."""
        self._request(op="reload")

    def status(self) -> Status:
        status = self._request(op="status").status
        assert status is not None
        return status

    def _request(self, **request: object) -> Reply:
        with new_socket(zmq.REQ) as sock:
            connect(sock, self._endpoint)
            sock.send(msgspec.msgpack.encode(request))
            if not sock.poll(int(self._timeout_s * 1000)):
                advice = "is the daemon running, and are you in its group?"
                raise NoAnswerError(f"no answer on {self._endpoint}; {advice}")
            reply = msgspec.msgpack.decode(sock.recv(), type=Reply)
        if not reply.ok:
            raise AuvdiagError(reply.error)
        return reply
