import contextlib
import gzip
import itertools
import math
import os
import random
import threading

import msgpack
import psutil
import pytest
import zmq

import foreign
from auvdiag import recordings
from auvdiag.channels import ATTITUDE
from auvdiag.client import Publisher
from auvdiag.config import Config, ZmqInput
from auvdiag.daemon.intake import Intake
from auvdiag.decode.framing import frame
from auvdiag.events import AutopilotReport
from auvdiag.replay.feeding import as_messages, own_lines
from auvdiag.simulator.quadrotor import dive
from auvdiag.simulator.thruster import spin
from bags import pose, write
from live import (
    PORT,
    SIM,
    Pty,
    auvdiag,
    daemon,
    eventually,
    replayed,
    serial_input,
    spare_udp_address,
    without,
)

HAIZHE = '[navigation]\nmodel = "haizhe"\n[sensors]\nalarm_after_s = 100\nstartup_grace_s = 100\n'


@pytest.fixture
def real_dive(data):
    return data / "haizhe" / "PropellerDamage_bad" / "PropellerDamage_bad_3.csv"


def answers(records):
    """What does not depend on when the samples arrived."""
    kept = (each for each in records if each["topic"] == "alarm" or each.get("input_seq") is not None)
    return [without(each, "run", "utc", "uptime_s", "since_s", "text", "seq", "file") for each in kept]


@contextlib.contextmanager
def cable(folder):
    """Two ptys back to back: `feed` writes to one, and the daemon reads the other."""
    near, far = Pty(folder / "near"), Pty(folder / "far")

    def carry():
        with contextlib.suppress(OSError):
            while True:
                far.write(os.read(near.master, 4096))

    threading.Thread(target=carry, daemon=True).start()
    yield near.link, far.link
    near.unplug()
    far.unplug()


def fed(folder, path, route, *options):
    with cable(folder) as (near, far):
        line = serial_input(far, "csv", 'profile = "haizhe"') if route == "csv" else serial_input(far)
        with daemon(folder, line + HAIZHE) as live:
            target = ["--to", live.sensors] if route == "zmq" else ["--to", near, "--format", route]
            sent = int(auvdiag("feed", path, *target, "--speed", 20, *options).stdout.split()[1])
            live.wait_for(sent)
            return answers(live.drain(0.1)), sent


@pytest.mark.parametrize("route", ["zmq", "packets", "csv"])
def test_a_real_dive_gives_live_what_it_gives_in_replay(folder, real_dive, route):
    expected = answers(replayed(real_dive))
    assert [each["label"] for each in expected if each["topic"] == "alarm"][-1] == "propeller_severe"
    assert fed(folder, real_dive, route)[0] == expected


@pytest.mark.parametrize("route", ["zmq", "packets"])
def test_a_real_dive_is_still_diagnosed_with_two_packets_in_five_lost(folder, real_dive, route):
    records, sent = fed(folder, real_dive, route, "--loss", 0.4)
    last = records[-1]
    assert (last["label"], last["alarms"]) == ("propeller_severe", ["nav-1"])
    assert last["filled"] == pytest.approx(1 - sent / (last["input_seq"] + 1), abs=0.02)
    assert 0.3 < last["filled"] < 0.5


def test_navigation_on_a_socket_and_vibration_on_a_noisy_line_run_together(folder):
    line, chance = Pty(folder / "line"), random.Random(1)
    with daemon(folder, serial_input(line.link) + SIM + PORT) as live:
        live.send(dive(5, seed=1))
        for packet in spin(3, seed=1, fault="entangled"):
            line.write(chance.randbytes(20) + frame(packet))
        assert live.until("alarm", source="thruster.port")["label"] == "entangled"
        eventually(lambda: live.controller.status().inputs.get("line"))
        assert any(each.get("state") == "ok" for each in live.seen if each["topic"] == "fault.nav")
        assert "cannot carry" in live.log
    line.unplug()


def test_a_port_that_is_absent_vanishes_and_returns_is_waited_for_without_spinning(folder):
    samples = dive(None, seed=1)

    def hears(line):
        before = live.received()
        eventually(lambda: line.write(frame(next(samples))) or live.received() > before)

    with daemon(folder, serial_input(folder / "line") + SIM + "[sensors]\nstale_after_s = 0.5") as live:
        live.until("fault.nav", state="stale")
        first = Pty(folder / "line")
        hears(first)
        other = Pty(folder / "other")
        first.unplug()
        process = psutil.Process(live.process.pid)
        wakes = process.num_ctx_switches().voluntary
        live.drain()
        live.until("fault.nav", state="stale", reason="the input has stopped")
        assert process.num_ctx_switches().voluntary > wakes
        (folder / "line").symlink_to(other.link.readlink())
        hears(other)
        assert "the port has gone" in live.log


def readings(path):
    """By channel, since the times of arrival decide which readings share a sample."""
    found = {}
    for sample in recordings.samples(path):
        for name, value in sample.values.items():
            found.setdefault(name, []).append(value)
    return found


def verdicts(records):
    """Each change of verdict and each alarm, until the input ends."""
    fields = {"fault.nav": ("state", "label"), "alarm": ("event", "id", "part", "label", "severity")}
    found = {}
    for topic, names in fields.items():
        said = ([each[name] for name in names] for each in records if each["topic"] == topic)
        found[topic] = [each for each, _ in itertools.groupby(it for it in said if it[0] != "stale")]
    return found


def broken_propeller_tlog(path):
    frames = []
    for sample in dive(12, seed=1, fault="propeller_severe", fault_at_s=6):
        t, it = sample.t, sample.values
        angles = {name: math.radians(it[name]) for name in ATTITUDE}
        rates = {f"{name}speed": math.radians(it[f"{name}_rate"]) for name in ATTITUDE}
        milli_g = {f"{axis}acc": round(it[f"accel_{axis}"] / 9.80665e-3) for axis in "xyz"}
        ms, altitude_mm = round(1000 * (60 + t)), round(-1000 * it["depth"])
        frames += [
            (t, foreign.frame("HEARTBEAT", type=12, autopilot=3, base_mode=128, system_status=4)),
            (t, foreign.attitude(60 + t, **angles, **rates)),
            (t, foreign.frame("RAW_IMU", time_usec=1000 * ms, **milli_g)),
            (t, foreign.frame("GLOBAL_POSITION_INT", time_boot_ms=ms, relative_alt=altitude_mm)),
        ]
    path.write_bytes(foreign.tlog(frames))
    return path


def over_udp(folder, path, speed):
    """Checks the daemon's readings and verdicts against the log's, and returns the verdicts."""
    address, expected = "{}:{}".format(*spare_udp_address()), verdicts(replayed(path, "--model", "sim-nav"))
    sections = f'[[input]]\ntype = "udp"\nbind = "{address}"\n{SIM}[sensors]\nalarm_after_s = 100'
    with daemon(folder, sections + "\nstartup_grace_s = 100\nstale_after_s = 1") as live:
        auvdiag("feed", path, "--to", f"udp://{address}", "--speed", speed)
        eventually(lambda: live.received() and live.controller.status().streams["nav"].state == "stale")
        assert verdicts(live.drain()) == expected
    (recording,) = (folder / "state" / "recordings").glob("*.nav.mcap")
    assert readings(recording) == readings(path)
    return expected


def test_real_mavlink_over_udp_matches_the_log(folder, data):
    said = over_udp(folder, data / "ardusub" / "robosub_short.tlog", speed=1)
    assert said["fault.nav"][-1] == ["unknown", None]


def test_a_fault_in_mavlink_over_udp_is_named_as_in_the_log(folder):
    said = over_udp(folder, broken_propeller_tlog(folder / "dive.tlog"), speed=10)
    assert ["ok", "normal"] in said["fault.nav"] and said["alarm"][-1][3] == "propeller_severe"


def test_feed_passes_on_what_the_autopilot_said(folder):
    text = "mavros_msgs/msg/StatusText", {"severity": 2, "text": "Internal pressure critical!"}
    messages = [(step / 10, "/depth", pose(-1 - step / 100)) for step in range(20)]
    path = write(folder / "dive", "mcap", [*messages[:10], (1, "/statustext/recv", text), *messages[10:]])
    with daemon(folder, "") as live:
        assert "sent 20 packets" in auvdiag("feed", path, "--to", live.sensors, "--speed", 10).stdout
        live.until("alarm", label="high_pressure")


def test_a_gzipped_table_is_fed_as_its_lines(tmp_path):
    (path := tmp_path / "dive.csv.gz").write_bytes(gzip.compress(b"t,depth\n0.5,1\n"))
    assert [line for _, line in own_lines(path, None)] == [b"t,depth\n", b"0.5,1\n"]


def test_malformed_messages_are_counted_logged_sparingly_and_skipped(folder):
    bad = [
        [b"nav"],
        [b"nav", b"\xc1"],
        [b"nav", b"", b""],
        [b"nav\n\x1b[2J", b""],
        [b"vib", msgpack.packb(1)],
    ]
    with daemon(folder) as live, Publisher(live.sensors, bind=False) as publisher:
        publisher.wait()
        for message in bad * 40:
            publisher._socket.send_multipart(message)
        publisher.nav(0, {"depth": 1})
        live.wait_for(1)
        eventually(lambda: live.controller.status().inputs["sensors"].malformed == 200)
        assert 1 <= eventually(lambda: live.log.count("malformed")) <= 4
        assert "\x1b" not in live.log


@pytest.mark.parametrize("side", ["bind", "connect"])
def test_an_oversized_message_does_not_silence_the_input(folder, side):
    endpoint = f"ipc://{folder}/own"
    samples = as_messages(dive(None, seed=1))
    with (
        daemon(folder, f'[[input]]\ntype = "zmq"\n{side} = "{endpoint}"\n' + SIM) as live,
        Publisher(endpoint, bind=side == "connect") as publisher,
    ):
        publisher.wait()
        publisher._socket.send_multipart([b"nav", bytes(3 << 20)], zmq.NOBLOCK)
        eventually(lambda: publisher.send(next(samples)[1]) or live.received() > 3)
        assert side == "bind" or eventually(lambda: live.controller.status().inputs[endpoint].malformed) == 1


def test_an_autopilots_report_can_be_sent_over_zeromq_and_a_bad_one_is_counted(folder):
    endpoint, events = f"ipc://{folder}/in", []
    with contextlib.closing(Intake(print)) as intake, Publisher(endpoint, bind=False) as publisher:
        intake.configure(Config(input=(ZmqInput(name="ros", bind=endpoint),)))
        while not publisher._socket.poll(0):
            intake.turn(lambda event: None)
        publisher.wait()
        for text, priority in (("x" * 2000, 4), ("Odd", 9), ("Low battery", 4)):
            publisher.send(AutopilotReport(at=5, text=text, priority=priority))
        while sum(getattr(event, "count", 0) for event in events) < 2 or AutopilotReport not in map(
            type, events
        ):
            assert len(events) < 100
            intake.turn(events.append)
    (report,) = (event for event in events if isinstance(event, AutopilotReport))
    assert (report.input, report.text, report.priority) == ("ros", "Low battery", 4)
