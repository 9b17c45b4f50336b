"""Runs docs/own-vehicle.md as it is written, but for its port numbers."""

import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from pymavlink.dialects.v20 import common as mavlink

from auvdiag.commands import cli
from auvdiag.simulator.rov import Fault, dive
from foreign import tlog

ROOT = Path(__file__).parents[1]


def spare_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def as_mavlink(sample, sender):
    values, ms = sample.values, round(sample.t * 1000)
    angles = np.radians([values[name + kind] for kind in ("", "_rate") for name in ("roll", "pitch", "yaw")])
    milli_g = [round(values[f"accel_{axis}"] / 9.80665e-3) for axis in "xyz"]
    pwms = [round(values[f"pwm{number}"]) for number in range(1, 9)]
    battery = round(1000 * values["voltage"]), round(100 * values["current"])
    armed = 128 * bool(values.get("armed", True))
    messages = (
        sender.heartbeat_encode(mavlink.MAV_TYPE_SUBMARINE, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, armed, 0, 4),
        sender.attitude_encode(ms, *angles),
        sender.raw_imu_encode(ms * 1000, *milli_g, *[0] * 6),
        sender.scaled_pressure2_encode(ms, values["pressure"], 0, 0),
        sender.global_position_int_encode(ms, 0, 0, 0, round(-1000 * values["depth"]), 0, 0, 0, 0),
        sender.servo_output_raw_encode(ms * 1000, 0, *pwms),
        sender.sys_status_encode(0, 0, 0, 0, *battery, *[0] * 7),
    )
    return [message.pack(sender) for message in messages]


def write_tlog(path, samples):
    sender = mavlink.MAVLink(None, 1, 1)
    path.write_bytes(tlog((sample.t, frame) for sample in samples for frame in as_mavlink(sample, sender)))


def test_the_guide_leads_from_a_tlog_to_a_named_thruster_before_the_pilot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faulty = list(dive(90, seed=9, faults=[Fault("no_thrust", at_s=30, thruster=5)]))
    for name, samples in (("monday", dive(150, seed=1)), ("tuesday", dive(150, seed=2)), ("today", faulty)):
        write_tlog(tmp_path / f"{name}.tlog", samples)
    with ExitStack() as stack:
        router = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        router.bind(("127.0.0.1", 0))
        ports = {"14551": spare_port(socket.SOCK_DGRAM)}
        ports |= {port: spare_port(socket.SOCK_STREAM) for port in ("5601", "5602")}
        guide = (ROOT / "docs" / "own-vehicle.md").read_text()
        guide = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(ports[port[0]]), guide)
        (tmp_path / "vehicle.toml").write_text(re.search(r"```toml\n(.*?)```", guide, re.S)[1])

        said = {}
        for line in "".join(re.findall(r"```sh\n(.*?)```", guide, re.S)).splitlines():
            program, *arguments = shlex.split(line)
            if arguments[0] == "run":
                process = stack.enter_context(subprocess.Popen([sys.executable, "-m", program, *arguments]))
                stack.callback(process.terminate)
                continue
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            said.setdefault(arguments[0], []).append(result.output)
        assert "thrusters 1, 2, 3, 4, 5, 6, 7, 8" in said["baseline"][0]
        assert "critical alarm: Thruster 5: no thrust" in said["replay"][0]
        assert "anomaly" in said["replay"][1].lower()
        assert re.search(r"no_thrust +1 of 1", said["evaluate"][0])
        assert (tmp_path / "dive.html").stat().st_size > 10_000

        router.setblocking(False)
        link, heard = mavlink.MAVLink(None, 1, 1), b""
        for sample in faulty:
            router.sendto(b"".join(as_mavlink(sample, link)), ("127.0.0.1", ports["14551"]))
            time.sleep(0.02)
            try:
                heard += router.recv(1000)
            except BlockingIOError:
                continue
            if b"Thruster 5" in heard:
                break
        assert b"Thruster 5: no thrust" in heard
