"""Addresses of sockets, and binding them without taking over what belongs to another."""

import contextlib
import fcntl
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path

import zmq
import zmq.backend

from auvdiag.errors import AuvdiagError

PUBLISH = "ipc:///run/auvdiag/faults"
CONTROL = "ipc:///run/auvdiag/control"
MAX_IPC_PATH_BYTES = 107

SNDMORE = int(zmq.SNDMORE)

Socket = zmq.Socket[bytes]


def check_endpoint(endpoint: str) -> None:
    """Raises ValueError for anything but an ipc path or a tcp address."""
    scheme, _, rest = endpoint.partition("://")
    if scheme == "tcp":
        host_and_port(rest)
    elif scheme != "ipc" or not rest or rest[0] in "@*" or "\0" in rest:
        raise ValueError(f"{endpoint!r} is neither ipc://PATH nor tcp://HOST:PORT")
    elif len(os.fsencode(rest)) > MAX_IPC_PATH_BYTES:
        raise ValueError(f"the path of {endpoint} is longer than {MAX_IPC_PATH_BYTES} bytes")


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise ValueError(f"{address!r} does not end in HOST:PORT")
    return host, int(port)


def new_socket(kind: int, linger_ms: int = 0) -> Socket:
    made: Socket = zmq.Context.instance().socket(kind)
    made.linger = linger_ms
    return made


def send_pair(sock: Socket, topic: bytes, body: bytes) -> None:
    """As `send_multipart`, without pyzmq's layers of Python, which take longer than the sending."""
    zmq.backend.Socket.send(sock, topic, SNDMORE)
    zmq.backend.Socket.send(sock, body)


def connect(sock: Socket, endpoint: str) -> None:
    try:
        check_endpoint(endpoint)
        sock.connect(endpoint)
    except (ValueError, zmq.ZMQError) as error:
        raise AuvdiagError(f"cannot connect to {endpoint}: {error}") from error


@contextlib.contextmanager
def bound(sock: Socket, endpoint: str) -> Iterator[None]:
    """Binds, and closes the socket on leaving. An ipc socket is open to its owner and group only.

    ZeroMQ would silently replace whatever is at an ipc path, so the path is locked and looked at first.
    """
    with contextlib.ExitStack() as stack:
        umask = None
        try:
            check_endpoint(endpoint)
            if endpoint.startswith("ipc://"):
                path = Path(endpoint.removeprefix("ipc://"))
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.exists() and not path.is_socket():
                    raise ValueError("a file that is no socket is in the way")
                lock = os.open(f"{path}.lock", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o640)
                stack.enter_context(locked(lock, endpoint))
                if is_listening(endpoint):
                    raise ValueError("another program is listening there")
                umask = os.umask(0o117)
            _bind_patiently(sock, endpoint)
        except (OSError, ValueError, zmq.ZMQError) as error:
            raise AuvdiagError(f"cannot bind {endpoint}: {getattr(error, 'strerror', error)}") from error
        finally:
            stack.callback(sock.close)
            if umask is not None:
                os.umask(umask)
        yield


def _bind_patiently(sock: Socket, endpoint: str) -> None:
    """ZeroMQ closes in the background, so a port that we have just left may still be taken."""
    for _ in range(20):
        with contextlib.suppress(zmq.ZMQError):
            sock.bind(endpoint)
            return
        time.sleep(0.01)
    sock.bind(endpoint)


@contextlib.contextmanager
def locked(descriptor: int, what: str) -> Iterator[None]:
    """Takes over the descriptor. The lock ends with the process, however that ends."""
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise AuvdiagError(f"{what} is in use by another auvdiag") from error
        yield
    finally:
        os.close(descriptor)


def is_listening(endpoint: str) -> bool:
    ipc = endpoint.startswith("ipc://")
    with socket.socket(socket.AF_UNIX if ipc else socket.AF_INET) as probe:
        probe.settimeout(1)
        try:
            probe.connect(endpoint.removeprefix("ipc://") if ipc else host_and_port(endpoint))
        except (OSError, ValueError):
            return False
    return True
