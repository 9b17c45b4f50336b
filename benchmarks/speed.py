"""Times every feature through the interface that users call: `make bench`, on an idle computer.

Usage: speed.py DATA [SECTION...]. The sections are core, ardusub, season, links, start, replay and learn.
"""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from auvdiag.benchmark import Figure, live
from auvdiag.commands import COMMANDS
from auvdiag.daemon.launch import launch
from auvdiag.replay import feeding
from auvdiag.simulator import dataset, quadrotor, thruster

AUVDIAG = str(Path(sys.executable).with_name("auvdiag"))
SIM = '[navigation]\nmodel = "sim-nav"\n'
# Seeds that no model was trained or tuned on.
SEED = 90_210
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)"
PEAK += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"


PARSE = "import sys; from pymavlink import mavutil; log = mavutil.mavlink_connection(sys.argv[1])"
PARSE += "; list(filter(lambda message: False, iter(log.recv_msg, None)))"
# Installed programs run from compiled files.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def timed(*arguments, program=(AUVDIAG,)):
    """Seconds, and peak megabytes. A small parent measures, since a child inherits its parent's peak."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", PEAK, *program, *map(str, arguments)], capture_output=True
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start, int(done.stdout) * 1024 / 1e6


def command(name, *arguments, mission_s=None):
    seconds, megabytes = timed(*arguments)
    pace = f", {mission_s / seconds:.0f} times real time" if mission_s else ""
    print(Figure(name, seconds, "s", f"{megabytes:.0f} MB{pace}"), flush=True)


def core(data, work):
    """The real-data models on their own data, then the simulators' through the daemon."""
    real = [data / "haizhe/Normal/Normal_3.csv", next((data / "rotor/normal").glob("1800*.wav"))]
    subprocess.run(
        [AUVDIAG, "bench", *real, "--model", "haizhe", "--model", "rotor", "--no-daemon"], check=True
    )
    subprocess.run([AUVDIAG, "bench", "--seconds", "20"], check=True)


def spare_address():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def copies(logs, count, folder):
    folder.mkdir()
    for number in range(count):
        shutil.copyfile(logs[number % len(logs)], folder / f"{number}.tlog")
    return folder


def ardusub(data, work):
    """A vehicle's full model: learning it, replay beside pymavlink only parsing, and the daemon."""
    learn, model, long = data / "sitl/standard/learn", work / "own.onnx", work / "long.tlog"
    logs = sorted(learn.glob("*.tlog"))
    for count in (15, 75):
        folder = copies(logs, count, work / str(count))
        command(f"baseline, {count * 8 // 60} hours of tlog", "baseline", folder, "--out", model)
    command("baseline, 24 minutes of tlog", "baseline", learn, "--out", model)
    dive = data / "sitl/standard/healthy/03.tlog"
    long.write_bytes(dive.read_bytes() * 10)
    cases = {"3 minutes": data / "sitl/standard/faulty/05.tlog", "10 minutes": dive, "100 minutes": long}
    for name, log in cases.items():
        runs = [
            (*timed("replay", log, "--model", model), timed(log, program=(sys.executable, "-c", PARSE))[0])
            for _ in range(5)
        ]
        seconds, megabytes, parse_s = map(statistics.median, zip(*runs, strict=True))
        note = f"{megabytes:.0f} MB, {seconds / parse_s:.2f} times pymavlink's {parse_s:.2f} s"
        print(Figure(f"replay, tlog of {name}", seconds, "s", note), flush=True)
    command("  10 minutes with --report", "replay", dive, "--model", model, "--report", work / "dive.html")
    command("  10 minutes with no model", "replay", dive)
    command("evaluate, 29 missions", "evaluate", data / "sitl/standard", "--model", model, "--as-logged")
    command("replay, a ROS 2 bag of 120 s", "replay", data / "bags/cougar.mcap")

    address = spare_address()
    udp = f'[[input]]\ntype = "udp"\nbind = "{address}"\nannounce = true\n[navigation]\nmodel = "{model}"\n'
    with live.running(udp) as (daemon, _), feeding.byte_sender(f"udp://{address}", 0) as send:
        feeding.play(feeding.own_mavlink(dive, None, 100), send, 10, 0, 0)
        share, _ = live.usage(
            daemon, lambda: feeding.play(feeding.own_mavlink(dive, 100, 160), send, 1, 0, 0)
        )
        print(Figure("daemon on MAVLink", share, "% of a core", f"{live.resident_mb(daemon):.0f} MB"))


def season(data, work):
    model = work / "own.onnx"
    timed("baseline", data / "sitl/standard/learn", "--out", model)
    dives = copies(sorted(data.glob("sitl/standard/healthy/*.tlog")), 100, work / "dives")
    for jobs in (1, 2):
        options = ("--model", model, "--report", work / f"season{jobs}.html", "--jobs", jobs)
        command(f"season, 100 dives with reports, --jobs {jobs}", "season", dives, *options, mission_s=60_000)


def links(data, work):
    """The daemon's whole cost for a sample, recorder included, at 1,000 samples a second on each link."""
    samples = list(quadrotor.dive(250, seed=SEED))
    master, slave = os.openpty()
    tty.setraw(slave)
    address = spare_address()
    serial = f'[[input]]\ntype = "serial"\nport = "{os.ttyname(slave)}"\nformat = '
    udp = f'[[input]]\ntype = "udp"\nbind = "{address}"\nformat = '

    def measure(name, daemon, items, send, speed=50):
        items = list(items)
        start = time.monotonic()
        share, dropped = live.usage(daemon, lambda: feeding.play(items, send, speed, 0, 0))
        print(Figure(name, share * 1e4 * (time.monotonic() - start) / len(items), "µs a packet", dropped))

    with live.running(SIM) as (daemon, publisher):
        measure("ZeroMQ", daemon, feeding.as_messages(samples), publisher.send)
    for form, items in (("packets", feeding.as_frames), ("csv", feeding.as_lines)):
        with live.running(f'{serial}"{form}"\n{SIM}') as (daemon, _):
            measure(f"serial, {form}", daemon, items(samples), lambda chunk: os.write(master, chunk))
    log = feeding.own_mavlink(data / "ardusub/robosub_dive.tlog")
    for form, items in (("packets", feeding.as_frames(samples)), ("mavlink", log)):
        with (
            live.running(f'{udp}"{form}"\n{SIM}') as (daemon, _),
            feeding.byte_sender(f"udp://{address}", 0) as send,
        ):
            measure(f"UDP, {form}", daemon, items, send)


def start(data, work):
    def median_s(*arguments):
        def once():
            began = time.perf_counter()
            subprocess.run([AUVDIAG, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - began

        return statistics.median(once() for _ in range(5))

    print(Figure("--help", median_s("--help"), "s"))
    slowest = max((median_s(name, "--help"), name) for name in COMMANDS)
    print(Figure("the slowest command's --help", slowest[0], "s", slowest[1]))
    with launch(work, live.Load([], "haizhe", [], "rotor").sections(4)) as daemon:
        config, times = daemon.config, []
    for _ in range(5):
        began = time.perf_counter()
        with subprocess.Popen([AUVDIAG, "run", "--config", config], stderr=subprocess.PIPE) as process:
            assert b"ready" in process.stderr.readline()
            times.append(time.perf_counter() - began)
            process.terminate()
    print(Figure("start to ready", statistics.median(times), "s"))
    with launch(work, SIM) as daemon:
        for name, *more in (["status"], ["ack", "--all"], ["check", "--no-inputs"]):
            print(Figure(name, median_s(name, *more, "--config", daemon.config), "s"))


def replay(data, work):
    command("replay, a Haizhe dive", "replay", data / "haizhe/Normal/Normal_1.csv")
    for jobs in (1, 2):
        command(
            f"replay, 120 dives, --jobs {jobs}", "replay", data / "haizhe", "--jobs", jobs, mission_s=1185
        )
    for seconds in (360, 3600, 36_000):
        path = work / f"{seconds}.csv"
        dataset.write_csv(path, quadrotor.dive(seconds, seed=SEED))
        command(f"replay, CSV of {seconds} s", "replay", path, "--model", "sim-nav", mission_s=seconds)
    hour = ("replay", work / "3600.csv", "--model", "sim-nav")
    command("  3600 s with --json", *hour, "--json", mission_s=3600)
    command("  3600 s with --report", *hour, "--report", work / "report.html", mission_s=3600)
    command("inspect, CSV of 3600 s", "inspect", work / "3600.csv")
    for seconds in (60, 600):
        path = work / f"{seconds}.wav"
        dataset.write_wav(path, thruster.spin(seconds, seed=SEED))
        options = ("--model", "sim-thruster", "--scale", thruster.G_PER_COUNT)
        command(f"replay, WAV of {seconds} s", "replay", path, *options, mission_s=seconds)
    command("replay, DataFlash of 24 s", "replay", data / "ardusub/surface.BIN", mission_s=24)
    with live.running(SIM) as (daemon, publisher):
        feeding.play(feeding.as_messages(quadrotor.dive(1800, seed=SEED)), publisher.send, 100, 0, 0)
        daemon.process.terminate()
        daemon.process.wait()
        command("replay, MCAP of 1800 s", "replay", daemon.config.parent / "state/recordings", mission_s=1800)


def learn(data, work):
    model = work / "model.onnx"
    for count in (6, 60):
        timed("simulate", work / f"dives{count}", "--count", count, "--seed", SEED)
        command(
            f"baseline, {count} simulated dives", "baseline", work / f"dives{count}/normal", "--out", model
        )
    command("baseline, 10 rotor recordings", "baseline", data / "rotor/normal", "--out", work / "rotor.onnx")
    for name in ("haizhe", "pumps"):
        command(f"train, {name}", "train", data / name, "--out", work / f"{name}.onnx")
        command(
            f"evaluate --model, {name}",
            "evaluate",
            data / name,
            "--model",
            work / f"{name}.onnx",
            "--out",
            work / name,
        )


if __name__ == "__main__":
    for section in sys.argv[2:] or ["core", "ardusub", "season", "links", "start", "replay", "learn"]:
        print(f"\n{section}", flush=True)
        with tempfile.TemporaryDirectory(prefix="auvdiag-") as folder:
            globals()[section](Path(sys.argv[1]), Path(folder))
