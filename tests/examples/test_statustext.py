import socket
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import zmq
from pymavlink.dialects.v20 import common as mavlink

from auvdiag.messages import Alarm, AlarmChange, Status

EXAMPLE = Path(__file__).parents[2] / "examples" / "statustext.py"


def alarm(**changes):
    fields = {"id": "1", "source": "nav", "label": "anomaly", "severity": "warning", "risk": 0.9, "text": ""}
    return Alarm(advice="", **fields | changes)


def status(*alarms):
    return "status", Status(streams={}, inputs={}, channels={}, alarms=list(alarms))


def change(event, **changes):
    return "alarm", AlarmChange(event=event, **msgspec.structs.asdict(alarm(**changes)))


@pytest.fixture
def forwarded():
    """Publishes as the daemon would, and gives the next text that the ground station hears."""
    with zmq.Context.instance().socket(zmq.XPUB) as daemon, socket.socket(type=socket.SOCK_DGRAM) as station:
        daemon.linger, daemon.rcvtimeo = 0, 30_000
        endpoint = f"tcp://127.0.0.1:{daemon.bind_to_random_port('tcp://127.0.0.1')}"
        station.bind(("127.0.0.1", 0))
        station.settimeout(30)
        address = f"udpout:127.0.0.1:{station.getsockname()[1]}"

        def publish(*messages):
            for topic, body in messages:
                daemon.send_multipart([topic.encode(), msgspec.msgpack.encode(body)])
            while (heard := mavlink.MAVLink(None).parse_char(station.recv(1000))).get_type() != "STATUSTEXT":
                pass
            return heard.severity, heard.text

        with subprocess.Popen([sys.executable, EXAMPLE, address, "--endpoint", endpoint]) as example:
            try:
                assert {daemon.recv(), daemon.recv()} == {b"\x01alarm", b"\x01status"}
                yield publish
            finally:
                example.terminate()


def test_the_pilot_hears_each_change_once_and_then_of_the_silence(forwarded):
    assert forwarded(status(alarm())) == (4, "auvdiag: anomaly (nav)")
    repeats = status(alarm()), status(alarm(), alarm(id="2", source="sensor", acknowledged=True))
    assert forwarded(*repeats, change("escalated", severity="critical")) == (2, "auvdiag: anomaly (nav)")
    assert forwarded(change("cleared")) == (5, "auvdiag: cleared anomaly (nav)")
    assert forwarded(change("raised", label="é" + "x" * 80)) == (4, "auvdiag: ?" + "x" * 40)
    assert forwarded() == (4, "auvdiag: silent, health unknown")
