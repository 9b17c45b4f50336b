"""The extension's labels, and its first process beside a stand-in for BlueOS."""

import contextlib
import http.server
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


@pytest.fixture
def router():
    """The endpoints API of BlueOS's autopilot manager, which fails while `starting`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(503 if server.starting else 200)
            self.wfile.write(json.dumps(server.endpoints).encode())
            server.starting = False

        def do_POST(self):
            server.endpoints += json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.answer(201)

        def answer(self, status):
            self.send_response(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.endpoints, server.starting, server.url = (
            [GCS],
            False,
            f"http://127.0.0.1:{server.server_port}/",
        )
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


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


def test_the_endpoint_is_added_once_when_blueos_is_ready(script, router, monkeypatch):
    start, router.starting = script("blueos.start"), True
    monkeypatch.setattr(start, "RESTART_S", 0)
    start.connect_router(router.url)
    start.connect_router(router.url)
    [_, added] = router.endpoints
    assert (added["connection_type"], added["persistent"]) == ("udpout", True)
    assert f"{added['place']}:{added['argument']}" == load_config(FOLDER / "auvdiag.toml").input[0].bind


def test_an_endpoint_that_the_user_moved_is_left_alone(script, router):
    router.endpoints = [GCS | {"name": "auvdiag"}]
    script("blueos.start").add_endpoint(router.url)
    assert len(router.endpoints) == 1


def test_a_daemon_that_dies_is_started_again_and_a_stop_ends_everything(router, folder):
    config = f"""state_dir = "."
input = [{{type = "zmq", bind = "ipc://{folder}/sensors"}}]
output = {{publish = "ipc://{folder}/faults", control = "ipc://{folder}/control"}}
"""
    (folder / "auvdiag.toml").write_text(config)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    options = ["--data", folder, "--listen", listen, "--router", router.url]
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
