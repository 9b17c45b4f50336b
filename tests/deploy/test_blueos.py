"""The extension's labels, and its first process beside a stand-in for BlueOS."""

import contextlib
import http.server
import itertools
import json
import re
import socket
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import psutil
import pytest

from auvdiag.client import Controller
from auvdiag.config import load_config
from auvdiag.endpoints import is_listening
from live import eventually

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy/blueos"
DOCKERFILE = (FOLDER / "Dockerfile").read_text().replace("\\\n", "")
GCS = {"name": "GCS Client Link", "connection_type": "udpout", "place": "192.168.2.1", "argument": 14550}
ARMED, DISARMED = {"bits": 209}, {"bits": 81}


def sender(base_mode, counter, autopilot="MAV_AUTOPILOT_ARDUPILOTMEGA"):
    message = {"type": "HEARTBEAT", "autopilot": {"type": autopilot}, "base_mode": base_mode}
    return {"messages": {"HEARTBEAT": {"message": message, "status": {"time": {"counter": counter}}}}}


def heard(base_mode, counter):
    """What mavlink2rest knows of a vehicle with a camera, and of a ground station, which says "armed"."""
    own = {"1": sender(base_mode, counter), "100": {"messages": {}}}
    station = {"190": sender({"bits": 192}, counter, "MAV_AUTOPILOT_INVALID")}
    return {"7": {"components": own}, "255": {"components": station}}


@pytest.fixture
def router():
    """BlueOS's endpoints API, which fails while `starting`, and its mavlink2rest.

    That gives each of `answers` once, and then a vehicle that is disarmed.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/vehicles":
                body = server.answers.pop(0) if server.answers else heard(DISARMED, next(counter))
                self.answer(404 if body is None else 200)
            else:
                body = server.endpoints
                self.answer(503 if server.starting else 200)
                server.starting = False
            self.wfile.write(json.dumps(body).encode())

        def do_POST(self):
            server.endpoints += json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.unread_at_restart = len(server.answers)
            self.answer(201)

        def answer(self, status):
            self.send_response(status)
            self.end_headers()

    counter = itertools.count(100)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.endpoints, server.starting, server.answers = [GCS], False, []
        server.urls = [f"http://127.0.0.1:{server.server_port}/{path}" for path in ("endpoints", "vehicles")]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(script, monkeypatch):
    module = script("blueos.start")
    monkeypatch.setattr(module, "RESTART_S", 0)
    monkeypatch.setattr(module, "HEARTBEAT_S", 0)
    return module


def test_the_labels_give_the_projects_version_and_keep_data_where_blueos_wants_it():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f'LABEL version="{version}"' in DOCKERFILE
    host = json.loads(re.search(r"permissions='(.*)'", DOCKERFILE)[1])["HostConfig"]
    assert host["Binds"] == ["/usr/blueos/extensions/auvdiag:/data"]
    assert "Privileged" not in host


def test_it_starts_with_checks_announcements_and_the_recorder():
    config = load_config(FOLDER / "auvdiag.toml")
    [autopilot] = config.input
    assert (autopilot.format, autopilot.announce, autopilot.request_rates) == ("mavlink", True, True)
    assert config.recorder.enabled
    assert Path(config.state_dir) == FOLDER


def test_the_endpoint_is_added_once_when_blueos_is_ready(start, router):
    router.starting = True
    start.connect_router(*router.urls)
    start.connect_router(*router.urls)
    [_, added] = router.endpoints
    assert (added["connection_type"], added["persistent"]) == ("udpout", True)
    assert f"{added['place']}:{added['argument']}" == load_config(FOLDER / "auvdiag.toml").input[0].bind


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ([heard(ARMED, 1), heard(ARMED, 2)], "it is armed"),
        ([heard("MAV_MODE_FLAG_SAFETY_ARMED | MAV_MODE_FLAG_CUSTOM_MODE_ENABLED", 1)], "it is armed"),
        ([heard(DISARMED, 1), heard(ARMED, 2)], "it is armed"),
        (
            [heard(DISARMED, n) | {"8": {"components": {"1": sender(ARMED, n)}}} for n in (1, 2)],
            "it is armed",
        ),
        ([heard(DISARMED, 1), heard(DISARMED, 1)], "no autopilot is heard"),
        ([{"255": heard(DISARMED, n)["255"]} for n in (1, 2)], "no autopilot is heard"),
        ([heard("209", 1), heard("209", 2)], "unknown base_mode"),
        ([None], "404"),
        (["None"], "does not say"),
    ],
    ids=[
        "armed",
        "by name",
        "arming",
        "one of two",
        "old",
        "no autopilot",
        "odd flags",
        "refused",
        "odd answer",
    ],
)
def test_the_router_is_not_restarted_unless_the_vehicle_is_known_to_be_disarmed(
    start, router, answers, reason
):
    router.answers = list(answers)
    with pytest.raises(start.NotDisarmedError, match=reason):
        start.add_endpoint(*router.urls)
    assert router.endpoints == [GCS]


@pytest.mark.parametrize("disarmed", [DISARMED, "MAV_MODE_FLAG_CUSTOM_MODE_ENABLED", ""])
def test_it_waits_out_a_dive_and_says_so_once(start, router, capsys, disarmed):
    router.answers = [heard(ARMED if count < 5 else disarmed, count) for count in range(7)]
    start.connect_router(*router.urls)
    assert (len(router.endpoints), router.unread_at_restart) == (2, 0)
    assert capsys.readouterr().err.count("until the vehicle is known to be disarmed: it is armed") == 1


def test_an_endpoint_that_the_user_moved_is_left_alone(start, router):
    router.endpoints = [GCS | {"name": "auvdiag"}]
    start.add_endpoint(*router.urls)
    assert len(router.endpoints) == 1


def test_a_daemon_that_dies_is_started_again_and_a_stop_ends_everything(router, folder):
    config = f"""state_dir = "."
input = [{{type = "zmq", bind = "ipc://{folder}/sensors"}}]
output = {{publish = "ipc://{folder}/faults", control = "ipc://{folder}/control"}}
"""
    (folder / "auvdiag.toml").write_text(config)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    options = ["--data", folder, "--listen", listen, "--router", router.urls[0], "--vehicles", router.urls[1]]
    controller = Controller(f"ipc://{folder}/control", 60)
    with (
        subprocess.Popen([sys.executable, FOLDER / "start.py", *options]) as process,
        contextlib.ExitStack() as stack,
    ):
        stack.callback(process.terminate)
        first = controller.status().run
        [daemon] = (child for child in psutil.Process(process.pid).children() if "run" in child.cmdline())
        daemon.kill()
        eventually(lambda: not daemon.is_running())
        assert controller.status().run != first
        eventually(lambda: is_listening(f"tcp://{listen}"), 60)
        children = psutil.Process(process.pid).children()
    assert (process.returncode, len(children)) == (0, 2)
    assert not any(child.is_running() for child in children)
    assert (folder / "auvdiag.toml").read_text() == config
