import json
import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import msgpack
import psutil
import pytest
import zmq
from msgspec.structs import replace

from auvdiag.client import Subscriber
from auvdiag.endpoints import new_socket
from auvdiag.errors import AuvdiagError
from auvdiag.simulator.quadrotor import dive
from auvdiag.simulator.thruster import spin
from live import COMMAND, PORT, SIM, auvdiag, daemon, eventually, plain

EXAMPLES = Path(__file__).parents[2] / "examples"


def broken(seconds=6):
    return dive(seconds, seed=2, fault="propeller_severe")


def test_sigterm_stops_it_cleanly_and_systemd_is_kept_informed(folder, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(folder / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(20)
        with daemon(folder) as live:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert (live.process.returncode, live.log.split()[-1]) == (0, "stopped")
    (recording,) = (folder / "state" / "recordings").iterdir()
    assert "cut off" not in auvdiag("replay", recording).stdout


def test_alarms_and_their_ids_survive_kill_9(folder):
    with daemon(folder, SIM + PORT) as live:
        live.send(broken())
        live.send(spin(3, seed=1, fault="entangled"))
        live.controller.ack("nav-1")
        before = live.alarms()
        live.process.kill()
    assert {"nav-1", "thruster.port-1"} <= before.keys()
    with daemon(folder, SIM + PORT) as live:
        after = live.alarms()
        # When it began is an uptime of the earlier run.
        assert [after[key] for key in before] == [replace(each, since_s=None) for each in before.values()]
        live.controller.ack("nav-1", reset=True)
        live.send(broken())
        assert "nav-2" in live.alarms()


def test_a_damaged_alarm_file_is_kept_and_is_an_alarm(folder):
    (folder / "state").mkdir()
    (folder / "state" / "alarms.1.json").write_text("{half")
    with daemon(folder) as live:
        assert "alarm_state-1" in live.alarms()
    assert (folder / "state" / "alarms.1.damaged").read_text() == "{half"


def test_a_late_subscriber_catches_up_and_a_stalled_one_holds_up_nobody(folder):
    with daemon(folder) as live, Subscriber(live.publish) as stalled:
        stalled.receive(20)
        live.send(broken(300))
        with Subscriber(live.publish, ["status"]) as late:
            assert "nav-1" in [alarm.id for alarm in late.receive(20)[1].alarms]
        assert [each["input_seq"] for each in live.drain(0.1) if each.get("input_seq") is not None] == [
            *range(6000)
        ]


def test_sighup_swaps_a_good_configuration_in_and_refuses_a_bad_one(folder):
    with daemon(folder) as live:
        live.send(broken())
        good = live.config.read_text()
        for count, bad in enumerate(("sim-thruster", 'sim-nav"\nfil = "'), 1):
            live.config.write_text(good.replace("sim-nav", bad))
            live.process.send_signal(signal.SIGHUP)
            eventually(lambda count=count: live.log.count("reload refused") == count)
            assert live.controller.status().streams["nav"].model == "sim-nav"
        live.config.write_text(good.replace("sim-nav", "haizhe") + PORT)
        live.process.send_signal(signal.SIGHUP)
        assert live.until("fault.nav", model="haizhe")["alarms"] == ["nav-1"]
        live.until("fault.thruster.port")


def test_a_second_daemon_is_refused_and_the_first_carries_on(folder):
    with daemon(folder) as live:
        assert "in use" in auvdiag("run", "--config", live.config, status=2).stderr
        other = folder / "other.toml"
        other.write_text(live.config.read_text().replace(f"{folder}/", f"{folder}/other-"))
        assert "state folder" in auvdiag("run", "--config", other, status=2).stderr
        live.send(broken())
        assert "nav-1" in live.alarms()


def test_a_file_at_a_sockets_path_is_left_alone(folder):
    (folder / "faults").write_text("notes")
    with pytest.raises(AuvdiagError, match="in the way"), daemon(folder):
        pass
    assert (folder / "faults").read_text() == "notes"


def test_sockets_are_for_the_group_and_nothing_is_on_the_network(folder):
    with daemon(folder) as live:
        live.send(broken())
        assert stat.S_IMODE((folder / "control").stat().st_mode) == 0o660
        assert psutil.Process(live.process.pid).net_connections("inet") == []


def test_an_unusable_disk_is_an_alarm_and_diagnosis_goes_on(folder):
    (folder / "state").write_text("")
    with daemon(folder) as live:
        live.send(broken())
        eventually(lambda: {"nav-1", "storage-1"} <= live.alarms().keys())


def test_bad_requests_get_a_reason(folder):
    with daemon(folder) as live, new_socket(zmq.REQ) as raw:
        raw.connect(live.control)
        for request, cause in [
            (b"\xc1", "bad request"),
            (msgpack.packb({"op": "ack", "id": "x"}), "no standing"),
        ]:
            raw.send(request)
            reply = msgpack.unpackb(raw.recv())
            assert (reply["ok"], cause in reply["error"]) == (False, True)


def test_the_operators_commands(folder):
    with daemon(folder, SIM + "[sensors]\nstale_after_s = 100") as live:
        config = ("--config", live.config)
        assert "no input has arrived" in auvdiag("check", *config, status=1).stdout
        live.send(dive(6, seed=2))
        assert auvdiag("check", *config).stdout.endswith("\nGO\n")
        live.send(broken())
        assert "alarm nav-1 stands" in auvdiag("check", *config, status=1).stdout
        assert (
            "ALARM nav-1 standing" in auvdiag("tail", *config, "--severity", "critical", "--count", 1).stdout
        )
        line = json.loads(auvdiag("tail", *config, "--json", "--topic", "fault.", "--count", 1).stdout)
        assert (line["topic"], line["label"]) == ("fault.nav", "propeller_severe")
        auvdiag("ack", "nav-1", "--shelve", 60, *config)
        assert "shelved" in auvdiag("status", *config).stdout
        assert "no standing alarm" in auvdiag("ack", "nav-9", *config, status=2).stderr
        auvdiag("ack", "--all", "--reset", *config)
        assert json.loads(auvdiag("status", "--json", "--endpoint", live.control).stdout)["alarms"] == []


def test_check_listens_for_itself_when_no_daemon_runs(folder):
    with daemon(folder) as live:
        pass
    assert "NO-GO" in auvdiag("check", "--config", live.config, "--seconds", 0.5, status=1).stdout
    with subprocess.Popen([*COMMAND, "feed", "sim", "--to", live.sensors, "--connect"]) as feed:
        try:
            assert "nav: " in auvdiag("check", "--config", live.config, "--seconds", 4).stdout
        finally:
            feed.terminate()


@pytest.mark.parametrize("name", ["client.py", "plain_zmq.py"])
def test_the_examples_send_samples_and_hear_the_answer(folder, name):
    sensors = f"ipc://{folder}/own"
    with daemon(folder, f'[[input]]\ntype = "zmq"\nconnect = "{sensors}"\n' + SIM) as live:
        arguments = [sys.executable, EXAMPLES / name, sensors, live.publish]
        assert "needs" in subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
        assert live.received() > 40


def test_the_log_suits_journald(folder, monkeypatch):
    (folder / "daemon.log").touch()
    found = os.stat(folder / "daemon.log")
    monkeypatch.setenv("JOURNAL_STREAM", f"{found.st_dev}:{found.st_ino}")
    with daemon(folder) as live:
        live.send(broken())
        assert plain(live.subscriber.receive(20))["v"] == 1
    assert live.log.startswith("<6>ready")
    assert "\n<2>ALARM nav-1" in live.log


@pytest.mark.parametrize("envelope", [[], [b""]])
def test_a_dealer_is_answered_with_or_without_the_empty_frame(folder, envelope):
    with daemon(folder, "") as live, new_socket(zmq.DEALER) as dealer:
        dealer.rcvtimeo = 20_000
        dealer.connect(live.control)
        for request, ok in ((b"", False), (msgpack.packb({"op": "status"}), True)):
            dealer.send_multipart([*envelope, request])
            *returned, reply = dealer.recv_multipart()
            assert (returned, msgpack.unpackb(reply)["ok"]) == (envelope, ok)
    assert live.process.returncode == 0


def test_a_reload_by_request_says_whether_it_took(folder):
    with daemon(folder, "") as live:
        text = live.config.read_text()
        live.config.write_text(text + "[navigaton]")
        with pytest.raises(AuvdiagError, match="navigaton"):
            live.controller.reload()
        live.config.write_text(text + SIM)
        live.controller.reload()
        assert live.controller.status().streams["nav"].model == "sim-nav"


def test_the_abort_example_acts_on_a_standing_critical_alarm_and_on_silence(folder):
    def abort(endpoint):
        return subprocess.check_output(
            [sys.executable, EXAMPLES / "abort.py", endpoint], text=True, timeout=60
        )

    with daemon(folder) as live:
        live.send(broken())
        (critical,) = (alarm for alarm in live.alarms().values() if alarm.severity == "critical")
        assert abort(live.publish) == f"ABORT: {critical.text}\n"
    assert "silent" in abort(live.publish)
