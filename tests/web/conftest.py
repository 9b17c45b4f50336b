import contextlib
import json
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from live import COMMAND


class Site:
    def __init__(self, process, port):
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}/"

    def fetch(self, path, body=None, **headers):
        """The status and content of the answer."""
        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
        try:
            answer = urllib.request.urlopen(urllib.request.Request(self.url + path, body, headers))
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            content = answer.read()
            is_json = answer.headers.get_content_type() == "application/json"
            return answer.status, json.loads(content) if is_json else content

    def get(self, path):
        status, content = self.fetch(path)
        assert status == 200, content
        return content


@pytest.fixture(scope="session")
def spare_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def web(spare_port):
    """Runs `auvdiag web` on a configuration."""

    @contextlib.contextmanager
    def serve(config, *options):
        port = spare_port()
        command = [*COMMAND, "web", "--config", config, "--listen", f"127.0.0.1:{port}", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert "Serving" in process.stdout.readline()
                yield Site(process, port)
            finally:
                process.terminate()
        assert process.returncode == 0

    return serve


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors
