"""A real daemon with its recorder on, measured from outside through Linux's /proc."""

import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from msgspec import structs

from auvdiag.benchmark import Figure
from auvdiag.client import Controller, Publisher, Subscriber
from auvdiag.daemon.launch import Launched, launch
from auvdiag.decode.wire import encode
from auvdiag.endpoints import new_socket
from auvdiag.events import NavSample, Sample, VibPacket
from auvdiag.messages import Diagnosis
from auvdiag.replay import feeding

ECHO = """
import sys, zmq
sock = zmq.Context().socket(zmq.PAIR)
sock.bind(sys.argv[1])
while True:
    sock.send_multipart(sock.recv_multipart())
"""


class Load(NamedTuple):
    """Recordings that are looped for as long as needed, and the models that know them."""

    nav: Sequence[NavSample]
    nav_model: str
    vib: Sequence[VibPacket]
    vib_model: str

    def sections(self, thrusters: int) -> str:
        each = (f'[[thruster]]\nname = "t{n:02}"\nmodel = "{self.vib_model}"\n' for n in range(thrusters))
        return f'[navigation]\nmodel = "{self.nav_model}"\n' + "".join(each)

    def samples(self, seconds: float, thrusters: int = 0) -> Iterator[Sample]:
        vibration = (_looped(self.vib, seconds, thruster=f"t{n:02}") for n in range(thrusters))
        return feeding.merged([_looped(self.nav, seconds, input=""), *vibration])


@contextlib.contextmanager
def running(sections: str) -> Iterator[tuple[Launched, Publisher]]:
    with (
        tempfile.TemporaryDirectory(prefix="auvdiag-") as folder,
        launch(Path(folder), sections) as daemon,
        Publisher(daemon.sensors, bind=False) as publisher,
    ):
        publisher.wait()
        daemon.subscriber.close()
        yield daemon, publisher


def usage(daemon: Launched, work: Callable[[], object]) -> tuple[float, str]:
    """The daemon's share of one core during the work, with all of its threads, and what it dropped."""
    tasks = list(Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat"))

    def busy_s() -> float:
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    before, start = busy_s(), time.monotonic()
    work()
    share = (busy_s() - before) / (time.monotonic() - start)
    streams = Controller(daemon.control).status().streams.values()
    return 100 * share, f"{sum(stream.lost for stream in streams)} packets dropped"


def resident_mb(daemon: Launched) -> float:
    """The most that it has held."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def figures(load: Load, seconds: float) -> Iterator[Figure]:
    with running(load.sections(0)) as (daemon, publisher), Subscriber(daemon.publish, "fault.nav") as answers:
        answers.receive(5)

        def ask(sample: Sample) -> bool:
            publisher.send(sample)
            while (message := answers.receive(0.2)) and isinstance(body := message[1], Diagnosis):
                if body.input_seq == sample.seq:
                    return body.label is not None
            return False

        ours_us = _latency(load.samples(3 * seconds), ask)
    titles = ("packet to diagnosis, median", "  99th percentile")
    for title, our_us, echo_us in zip(titles, ours_us, _echo(load, 3 * seconds), strict=True):
        yield Figure(
            title, our_us, "µs", f"{our_us / echo_us:.1f} times a bare pyzmq echo's {echo_us:.0f} µs"
        )

    with running(load.sections(4)) as (daemon, publisher):
        share, dropped = usage(daemon, _player(load.samples(seconds, 4), publisher, 1))
        yield Figure("daemon, navigation and four thrusters", share, "% of a core", dropped)
        yield Figure("  resident at most", resident_mb(daemon), "MB")
        time.sleep(6)
        yield Figure("  with silent inputs", usage(daemon, lambda: time.sleep(seconds))[0], "% of a core")
    with running(load.sections(0)) as (daemon, publisher):
        speed = 2000 * (load.nav[1].at - load.nav[0].at)
        share, dropped = usage(daemon, _player(load.samples(seconds * speed), publisher, speed))
        yield Figure("daemon, 2,000 navigation samples a second", share, "% of a core", dropped)
    with running(load.sections(64)) as (daemon, publisher):
        share, dropped = usage(daemon, _player(load.samples(seconds, 64), publisher, 1))
        yield Figure("daemon, 64 thrusters", share, "% of a core", f"{dropped}, {resident_mb(daemon):.0f} MB")


def _player(samples: Iterable[Sample], publisher: Publisher, speed: float) -> Callable[[], object]:
    return lambda: feeding.play(((each.at, each) for each in samples), publisher.send, speed, 0, 0)


def _looped(samples: Sequence[Sample], seconds: float, **changes: Any) -> Iterator[Sample]:
    step_s = (samples[-1].at - samples[0].at) / (len(samples) - 1)
    for seq, sample in zip(range(int(seconds / step_s)), itertools.cycle(samples)):
        yield structs.replace(sample, seq=seq, t=seq * step_s, at=seq * step_s, **changes)


def _latency(samples: Iterable[Sample], ask: Callable[[Sample], bool]) -> tuple[float, float]:
    """The median and the 99th percentile, in µs."""
    times_us: list[float] = []

    def timed(sample: Sample) -> None:
        start = time.perf_counter()
        if ask(sample):
            times_us.append((time.perf_counter() - start) * 1e6)

    feeding.play(((each.at, each) for each in samples), timed, 1, 0, 0)
    percentiles = statistics.quantiles(times_us, n=100, method="inclusive")
    return percentiles[49], percentiles[98]


def _echo(load: Load, seconds: float) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(prefix="auvdiag-") as folder, new_socket(zmq.PAIR) as sock:
        endpoint = f"ipc://{folder}/echo"

        def ask(sample: Sample) -> bool:
            sock.send_multipart(encode(sample))
            return bool(sock.poll(10_000) and sock.recv_multipart())

        with subprocess.Popen([sys.executable, "-c", ECHO, endpoint]) as echo:
            try:
                sock.connect(endpoint)
                ask(load.nav[0])
                return _latency(load.samples(seconds), ask)
            finally:
                echo.terminate()
