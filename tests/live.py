"""Real processes, ptys and sockets for the tests."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path

import msgspec

from auvdiag.client import Controller, Publisher
from auvdiag.daemon.launch import launch

SIM = '[navigation]\nmodel = "sim-nav"\n'
PORT = '[[thruster]]\nname = "port"\nmodel = "sim-thruster"\n'
COMMAND = [sys.executable, "-m", "auvdiag"]


def auvdiag(*arguments, status=0):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout[-2000:] + done.stderr
    assert "Traceback" not in done.stderr
    return done


def replayed(*arguments):
    return [json.loads(line) for line in auvdiag("replay", "--json", *arguments).stdout.splitlines()]


def plain(message):
    return json.loads(msgspec.json.encode(message[1])) | {"topic": message[0]}


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


@contextlib.contextmanager
def short_folder():
    """pytest's own folders can be too long for an ipc path."""
    with tempfile.TemporaryDirectory(prefix="auv") as folder:
        yield Path(folder)


def spare_udp_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()


class Live:
    def __init__(self, launched):
        self.process, self.config, self.sensors, self.publish, self.control, self.subscriber = launched
        self.folder, self.controller, self.seen = self.config.parent, Controller(self.control, 20), []

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    def send(self, samples):
        """In batches that the daemon has taken in, so that a busy machine sheds nothing."""
        with Publisher(self.sensors, bind=False) as publisher:
            publisher.wait(20)
            sent = self.received()
            for sent, sample in enumerate(samples, sent + 1):  # noqa: B020
                publisher.send(sample)
                if sent % 100 == 0:
                    self.wait_for(sent)
            self.wait_for(sent)

    def received(self):
        streams = self.controller.status().streams
        return sum(
            each.received for name, each in streams.items() if name.partition(".")[0] in ("nav", "thruster")
        )

    def wait_for(self, count):
        eventually(lambda: self.drain() is not None and self.received() >= count)

    def drain(self, timeout_s=0.0):
        while message := self.subscriber.receive(timeout_s):
            self.seen.append(plain(message))
        return self.seen

    def until(self, topic, **fields):
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            if message := self.subscriber.receive(0.2):
                self.seen.append(record := plain(message))
                if record["topic"] == topic and fields.items() <= record.items():
                    return record
        raise AssertionError(f"no {topic} with {fields}\n{self.log}")

    def alarms(self):
        return {alarm.id: alarm for alarm in self.controller.status().alarms}


@contextlib.contextmanager
def daemon(folder, sections=SIM):
    with launch(folder, sections) as launched:
        yield Live(launched)


class Pty:
    """A serial port behind a symlink, as udev names an adapter."""

    def __init__(self, link):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.link = link
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._slave))

    def write(self, data):
        while data:
            data = data[os.write(self.master, data) :]

    def unplug(self):
        self.link.unlink()
        os.close(self.master)
        os.close(self._slave)


def serial_input(link, form="packets", more=""):
    return f'[[input]]\ntype = "serial"\nname = "line"\nport = "{link}"\nformat = "{form}"\n{more}\n'
