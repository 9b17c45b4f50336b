"""The page in Chromium, on messages of our choosing: alone, behind BlueOS's proxy, and from other sites."""

import shutil
import subprocess
import threading

import msgspec
import pytest
import zmq

from auvdiag.endpoints import bound, is_listening, new_socket
from auvdiag.messages import Alarm, PartsDiagnosis, PartStatus, Reply, Status, StreamStatus
from live import auvdiag, eventually, short_folder

MARKUP = '<img src=x onerror="document.title=1"><b>x</b>&amp;'
RECORDING = "00000001-0123abcd.nav.mcap"
# As BlueOS sets it up: a prefix, Host without its port, and every answer opened to every site.
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    add_header Access-Control-Allow-Origin *;
    location / {{ default_type text/html; return 200 "<body>"; }}
    location /extensionv2/auvdiag/ {{ proxy_pass {url}; proxy_set_header Host $host; }}
  }}
}}"""


def alarm(label, severity="warning", **fields):
    plain = {"id": label, "source": "parts", "risk": None, "text": label, "advice": "Surface."}
    return Alarm(label=label, severity=severity, **plain | fields)


class FakeDaemon:
    """Publishes what it is told to, and notes each request."""

    def __init__(self, folder):
        self.folder, self.stopped = folder, False
        self.reset()

    def reset(self):
        self.alarms, self.parts, self.state, self.silent, self.requests = [], {}, "ok", False, []

    def run(self):
        output, control = new_socket(zmq.PUB), new_socket(zmq.REP)
        with bound(output, f"ipc://{self.folder}/faults"), bound(control, f"ipc://{self.folder}/control"):
            while not self.stopped:
                if control.poll(200):
                    self.requests.append(msgspec.msgpack.decode(control.recv()))
                    control.send(msgspec.msgpack.encode(Reply(True, None)))
                nav = StreamStatus(state=self.state, label=None, risk=None, reason=MARKUP, model="m", age_s=0)
                bodies = {
                    b"status": Status(streams={"nav": nav}, inputs={}, channels={}, alarms=self.alarms),
                    b"fault.parts": PartsDiagnosis(state="ok", model="m", parts=self.parts),
                }
                for topic, body in () if self.silent else bodies.items():
                    output.send_multipart([topic, msgspec.msgpack.encode(body)])


@pytest.fixture(scope="module")
def running():
    with short_folder() as folder:
        sockets = f'publish = "ipc://{folder}/faults"\ncontrol = "ipc://{folder}/control"'
        (folder / "auvdiag.toml").write_text(f'state_dir = "."\n[output]\n{sockets}\n')
        (folder / "recordings").mkdir()
        (folder / "recordings" / RECORDING).write_bytes(b"recorded")
        fake = FakeDaemon(folder)
        thread = threading.Thread(target=fake.run)
        thread.start()
        yield fake
        fake.stopped = True
        thread.join()


@pytest.fixture
def daemon(running):
    running.reset()
    return running


@pytest.fixture(scope="module")
def site(running, web):
    with web(running.folder / "auvdiag.toml", "--allow-host", "Sub.Example.org") as site:
        yield site


@pytest.fixture(scope="module")
def proxy(site, spare_port, tmp_path_factory):
    """The port of an nginx that also serves an empty page."""
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or pytest.skip("nginx is not installed")
    folder, port = tmp_path_factory.mktemp("nginx"), spare_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, url=site.url))
    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process:
        eventually(lambda: is_listening(f"tcp://127.0.0.1:{port}"))
        yield port
        process.terminate()


def framed(page, parent, url):
    page.goto(parent)
    script = """url => new Promise(onload => {
        document.body.append(Object.assign(document.createElement('iframe'), {src: url, width: 900, onload}))
    }).then(() => {})"""
    page.evaluate(script, url)
    return page.frames[1]


def test_the_gravest_alarm_is_first_and_each_part_has_its_state(daemon, site, page):
    daemon.alarms = [alarm("fouled", part="thruster2"), alarm("leak", "critical", part="hull")]
    daemon.parts = {
        "thruster1": PartStatus("ok", None, 0.98, 0.04),
        "thruster2": PartStatus("unknown"),
        "battery": PartStatus("ok", None, 0.031, 0.002),
        "depth": PartStatus("ok", None, 0.02, 0.01),
    }
    page.goto(site.url)
    page.wait_for_selector("text=2 alarms stand")
    page.wait_for_selector("text=mΩ")
    assert page.locator(".headline").all_inner_texts() == ["leak", "fouled"]
    assert [text.split("\n") for text in page.locator(".part").all_inner_texts()] == [
        ["thruster1", "ok", "98 ± 4% thrust"],
        ["thruster2", "fouled"],
        ["battery", "ok", "31 ± 2 mΩ"],
        ["depth", "ok", "2 ± 1 cm off"],
        ["hull", "leak"],
    ]


def test_an_alarm_that_has_ended_is_told_from_one_that_holds(daemon, site, page):
    ended = alarm("no_thrust", "critical", part="thruster2", holds=False)
    daemon.alarms = [ended]
    page.goto(site.url)
    page.wait_for_selector("#banner:text-is('1 alarm has ended, and is not acknowledged.')")
    assert page.locator(".part .state").all_inner_texts() == ["no thrust, ended"]
    daemon.alarms = [ended, alarm("weak_thrust", part="thruster2", returns=2)]
    page.wait_for_selector("#banner[data-tone=critical]:has-text('1 alarm stands. 1 alarm has ended')")
    assert page.locator("article .note").all_inner_texts() == ["came back 2 times", "ended"]
    assert page.locator(".part .state").all_inner_texts() == ["weak thrust"]


def test_senders_text_stays_text(daemon, site, page):
    daemon.alarms = [alarm(MARKUP, part=MARKUP, headline=MARKUP, text=f"said {MARKUP}", advice=MARKUP * 2)]
    page.goto(site.url)
    page.wait_for_selector("article:has-text('said')")
    for place in (".headline", ".text", ".advice", ".part .name", ".part .state", ".reason"):
        assert MARKUP in page.locator(place).last.text_content()
    assert not page.locator("img").count()


def test_nothing_looks_well_without_data_a_daemon_or_a_tether(daemon, site, page):
    daemon.parts = {"thruster1": PartStatus("ok")}
    page.goto(site.url)
    page.wait_for_selector("#banner[data-tone=ok]")
    daemon.state = "stale"
    page.wait_for_selector("text=No data is coming")
    daemon.state, daemon.alarms = "ok", [alarm("leak")]
    page.wait_for_selector("text=1 alarm stands")

    page.route("**/api/state", lambda route: route.abort())
    page.wait_for_selector("text=does not answer")
    assert not page.locator("[data-tone=ok]").count()
    page.unroute("**/api/state")
    daemon.silent = True
    page.wait_for_selector("text=The daemon is silent")
    assert not page.locator("[data-tone=ok]").count()
    assert page.locator("article .ack").is_disabled()
    daemon.silent = False
    page.wait_for_selector("text=1 alarm stands")


@pytest.mark.parametrize("host", ["blueos.local", "127.0.0.2"])
@pytest.mark.parametrize("proxied", [False, True])
def test_it_works_in_the_frame_of_blueos(daemon, site, proxy, page, host, proxied):
    daemon.alarms = [alarm("leak")]
    blueos = f"http://{host}:{proxy}/"
    url = f"{blueos}extensionv2/auvdiag/" if proxied else f"http://{host}:{site.port}/"
    frame = framed(page, blueos, f"{url}?time=1")
    frame.click("article:has-text('leak') .ack")
    assert eventually(lambda: daemon.requests) == [{"op": "ack", "id": "leak", "reset": False}]
    with page.expect_download() as download:
        frame.click(f"text={RECORDING}")
    assert download.value.suggested_filename == RECORDING
    assert download.value.path().read_bytes() == b"recorded"


@pytest.mark.parametrize("proxied", [False, True])
def test_another_sites_page_can_neither_read_nor_act_nor_frame(daemon, site, proxy, page, proxied):
    url = (
        f"http://blueos.local:{proxy}/extensionv2/auvdiag/"
        if proxied
        else f"http://blueos.local:{site.port}/"
    )
    assert not framed(page, f"http://other.test:{proxy}/", url).locator("#banner").count()
    script = """async url => {
        const post = {method: 'POST', body: '{"id": "leak"}'}, json = {'Content-Type': 'application/json'};
        const tries = [
            ['api/state'], ['api/files', {referrerPolicy: 'no-referrer'}],
            ['api/ack', {...post, headers: json}], ['api/ack', {...post, mode: 'no-cors'}],
        ];
        return Promise.all(tries.map(([path, how]) => fetch(url + path, how).then(r => r.ok, () => false)));
    }"""
    assert page.evaluate(script, url) == [False] * 4
    assert not daemon.requests


def test_a_name_that_another_site_points_at_the_vehicle_is_refused(site, page):
    answer = page.goto(f"http://rebound.test:{site.port}/api/state")
    assert answer.status == 403
    assert "--allow-host" in answer.json()["error"]
    assert page.goto(f"http://sub.example.org:{site.port}/api/state").status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://[:x"},
        {"Host": "blueos.local.other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Referer": "http://other.test/"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_headers_that_show_another_site_are_refused(site, headers):
    assert site.fetch(f"recordings/{RECORDING}", **headers)[0] == 403


def test_only_the_recorders_files_can_be_fetched_or_learnt_from(daemon, site):
    link = daemon.folder / "recordings" / "00000002-0123abcd.nav.mcap"
    link.symlink_to(daemon.folder / "auvdiag.toml")
    for name in (link.name, "..%2Fauvdiag.toml", "../auvdiag.toml", "--help"):
        assert site.fetch(f"recordings/{name}")[0] == 404
        assert site.fetch("api/learn", {"recordings": [name]})[0] == 404
    assert site.fetch("api/use", {"baseline": "../other.onnx"})[0] == 409


@pytest.mark.parametrize(
    "body", [b"", b"[" * 100_000, b'{"id": 1}', b'{"id": "\xff"}', b'{"id": "a", "b": 1}']
)
def test_a_bad_request_is_refused_with_its_cause(site, body):
    status, answer = site.fetch("api/ack", body, **{"Content-Type": "application/json"})
    assert (status, answer["error"][:11]) == (400, "bad request")


def test_it_registers_with_every_key_that_blueos_requires(site):
    required = {"name", "description", "icon", "company", "version", "webpage", "api"}
    assert required <= site.get("register_service").keys()
    assert b"<title>auvdiag" in site.get("")


def test_it_listens_on_loopback_unless_told_and_names_a_port_that_is_taken(daemon, site):
    from auvdiag.commands.web import command

    assert command.make_context("web", []).params["listen"].startswith("127.0.0.1:")
    options = ["--config", daemon.folder / "auvdiag.toml", "--listen", f"127.0.0.1:{site.port}"]
    assert "cannot listen on" in auvdiag("web", *options, status=2).stderr
