"""Abuse, bounded. These run briefly with the other tests; `make soak` runs them at full length."""

import itertools
import os
import random
import subprocess
import sys
import time

import psutil
import pytest
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.client import Publisher
from auvdiag.decode.framing import PacketDecoder, frame
from auvdiag.decode.mavlink import MavlinkDecoder
from auvdiag.decode.table import LineDecoder
from auvdiag.decode.wire import MessageDecoder, encode
from auvdiag.engine.core import Engine, EngineState
from auvdiag.errors import MalformedError
from auvdiag.events import NavSample, Tick, VibPacket
from auvdiag.messages import SEVERITIES
from auvdiag.recordings.flight.layout import MCAP_MARK
from auvdiag.recordings.flight.segment import Segment
from auvdiag.replay.segments import restore
from auvdiag.simulator.quadrotor import dive
from auvdiag.simulator.thruster import spin
from flying import Flight, configured, mission
from live import PORT, SIM, daemon, eventually

FULL = bool(os.environ.get("AUVDIAG_SOAK"))
pytestmark = pytest.mark.timeout(3600 if FULL else 240)
NAV, VIB = next(dive(1, seed=1)), next(spin(1, seed=1, packet_samples=32))


def spoiled(good, chance):
    if chance.random() < 0.2:
        return chance.randbytes(chance.randrange(200))
    data = bytearray(good)
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        data[start : start + chance.choice((0, 1, 1, 1, 8))] = chance.randbytes(
            chance.choice((0, 1, 1, 1, 8))
        )
    return bytes(data)


def messages():
    decoder = MessageDecoder("in")

    def feed(data, at):
        try:
            return [decoder.decode(data[:3], data[3:])]
        except MalformedError:
            return []

    return feed, [b"".join(encode(NAV)), b"".join(encode(VIB))]


def packets():
    return PacketDecoder("in").feed, [frame(NAV), frame(VIB)]


def lines():
    decoder = LineDecoder("in")
    decoder.feed(b"t,depth,roll,accel_z\n1.00,0.5,-3.25,-9.81\n", 0)
    return decoder.feed, [b"\n1.05,0.5,-3.25,-9.81\n"]


def mavlink():
    from pymavlink.dialects.v20 import ardupilotmega as dialect

    link, decoder = dialect.MAVLink(None, 1, 1), MavlinkDecoder("in")
    decoder.feed(link.heartbeat_encode(12, 3, 128, 0, 4).pack(link), 0)
    attitude = link.attitude_encode(1000, 0.1, 0.2, 0.3, 0, 0, 0.1)

    def feed(data, at):
        return decoder.feed(data, at) + decoder.flush(at + 1)

    return feed, [attitude.pack(link), attitude.pack(link, force_mavlink1=True)]


@pytest.mark.parametrize("make", [messages, packets, lines, mavlink])
def test_spoiled_packets_crash_nothing_and_the_next_good_one_is_read(make, tmp_path):
    (feed, goods), chance = make(), random.Random(7)
    engine = Engine(configured(tmp_path)[1], EngineState(0.0))
    trials, missed = 1_000_000 if FULL else 4000, 0
    for count in range(trials):
        at, good = count / 20, chance.choice(goods)
        for event in [*feed(spoiled(good, chance), at), *([] if count % 5 else [Tick(at)])]:
            engine.handle(replace(event, at=at))
        missed += not any(isinstance(event, NavSample | VibPacket) for event in feed(good, at))
    print(f"\n{make.__name__}: {missed} of {trials} good packets missed")
    # MAVLink's checksum has 16 bits, so a damaged frame that reaches into the next one can pass it by chance.
    assert missed <= (trials // 2**17 if make is mavlink else 0)


def supersedes(later, alarm):
    """Each mission begins healthy, so a fault can end and return. The kill may cut off the news of that."""
    as_grave = SEVERITIES.index(later.severity) >= SEVERITIES.index(alarm["severity"])
    return later.source == alarm["source"] and later.returns > alarm["returns"] and as_grave


def test_kill_9_at_random_loses_no_alarm_and_spoils_no_recording(folder):
    chance, announced, kills = random.Random(3), {}, 100 if FULL else 3
    for _ in range(kills):
        with daemon(folder, SIM + PORT) as live, Publisher(live.sensors, bind=False) as publisher:
            standing = live.alarms()
            for lost in announced.keys() - standing.keys():
                alarm = announced.pop(lost)
                assert any(supersedes(each, alarm) for each in standing.values()), lost
            for alarm_id in [each for each in announced if chance.random() < 0.7]:
                live.controller.ack(alarm_id, reset=True)
                del announced[alarm_id]
            publisher.wait()
            for sample in mission(
                chance.uniform(1, 12), fault_at_s=chance.uniform(0, 4), seed=chance.randrange(99)
            ):
                publisher.send(sample)
                time.sleep(0.001)
            live.process.kill()
            live.process.wait()
            announced |= {each["id"]: each for each in live.drain(0.05) if each.get("event") == "raised"}
    files = list((folder / "state" / "recordings").glob("*.nav.mcap"))
    events = sum(restore(Segment(path), {}) and len(list(recordings.read(path))) for path in files)
    print(f"\n{kills} kills: {len(files)} recordings opened, with {events} events")
    assert announced and len(files) == kills
    # Each start finishes the files before it, unless it is killed first.
    assert sum(path.read_bytes().endswith(MCAP_MARK) for path in files) >= kills - 2


def own_memory_mb():
    """Unlike the resident size, it does not fall when the kernel takes back idle pages."""
    with open("/proc/self/status") as status:
        return (
            sum(int(line.split()[1]) for line in status if line.startswith(("RssAnon", "VmSwap")))
            * 1024
            / 1e6
        )


def test_a_long_mission_keeps_memory_flat_and_the_disk_within_its_caps(tmp_path):
    seconds, cap_mb = (24 * 3600, 100) if FULL else (180, 3)
    flight = Flight(tmp_path, keep=False, cap_mb=cap_mb, vibration_cap_mb=cap_mb)
    resident, largest = [], 0

    def measured(samples):
        nonlocal largest
        for sample in samples:
            if isinstance(sample, NavSample) and sample.seq % (seconds // 6) == 0:
                flight.settle()
                resident.append(own_memory_mb())
                sizes = [sum(path.stat().st_size for path in flight.files(part)) for part in ("nav", "vib")]
                largest = max(largest, *sizes)
            yield sample

    flight.fly(measured(mission(seconds))).service.close()
    settled = resident[len(resident) // (24 if FULL else 2) :]
    print(
        f"\nresident {min(settled):.1f} to {max(settled):.1f} MB; largest {largest / 1e6:.1f} of {cap_mb} MB"
    )
    print("alarms raised:", flight.service.engine.state.alarms.raised)
    assert max(settled) - min(settled) < 5
    assert 0.7 * cap_mb < largest / 1e6 <= cap_mb


FLOOD = """
import itertools, sys, time
from msgspec.structs import replace
from auvdiag.client import Publisher
from auvdiag.simulator.quadrotor import dive
samples = list(dive(60, seed=1))
with Publisher(sys.argv[1], bind=False) as publisher:
    publisher.wait()
    end, counter = time.monotonic() + float(sys.argv[2]), itertools.count()
    while time.monotonic() < end:
        seq = next(counter)
        publisher.send(replace(samples[seq % 1200], seq=seq, t=seq / 20))
    print(seq, time.monotonic(), flush=True)
    for seq in itertools.islice(counter, 40):
        publisher.send(replace(samples[seq % 1200], seq=seq, t=seq / 20))
        time.sleep(0.05)
"""


def test_a_flood_is_shed_and_counted_while_the_heartbeat_goes_on(folder):
    seconds, beats, resident, answered = 30 if FULL else 2, [], [], []
    with daemon(folder) as live:
        process = psutil.Process(live.process.pid)
        with subprocess.Popen(
            [sys.executable, "-c", FLOOD, live.sensors, str(seconds)], stdout=subprocess.PIPE
        ) as flood:
            while flood.poll() is None:
                topic, body = live.subscriber.receive(20)
                if topic == "status":
                    beats.append(body.uptime_s)
                    resident.append(process.memory_info().rss / 1e6)
                elif topic == "fault.nav" and body.input_seq:
                    answered.append((body.input_seq, time.monotonic()))
            last, ended = map(float, flood.stdout.read().split())
        counters = eventually(lambda: live.controller.status().inputs["sensors"])
    gap = max(later - earlier for earlier, later in itertools.pairwise(beats))
    delay = next(at for seq, at in answered if seq > last) - ended
    print(f"\n{last / seconds:.0f}/s offered, {counters.received / seconds:.0f}/s diagnosed; {counters}")
    print(
        f"at most {max(resident):.0f} MB; heartbeats at most {gap:.2f} s apart; current after {delay:.2f} s"
    )
    assert counters.shed > 0
    assert max(resident) < 120
    if FULL:
        assert gap < 1.2 and delay < 1 and last > 10 * counters.received
