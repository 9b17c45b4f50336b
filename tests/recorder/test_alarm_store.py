import json
import random
import resource
import signal

import pytest

from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.errors import FileError
from auvdiag.events import Trouble
from flying import Flight


def standing(folder):
    store = AlarmStore(folder)
    return sorted(alarm.source for alarm in store.load().standing.values()), [it.name for it in store.damaged]


@pytest.fixture
def stored(tmp_path):
    Flight(tmp_path, enabled=False).fly(
        [Trouble(1000, "a", "broke"), Trouble(1000, "b", "broke")]
    ).service.close()
    return tmp_path


def test_a_release_that_reads_only_format_2_finds_every_alarm_after_a_rollback(stored):
    service = Flight(stored, enabled=False).service
    state = service.engine.state.alarms
    state.ended["a-1"] = state.standing.pop("a-1")
    state.ended["a-1"].holds = False
    service._store.save(state, service._worker)
    service.close()
    written = json.loads((stored / "alarms.0.json").read_bytes())
    assert (written["format"], written["content"]["alarms"]["standing"].keys()) == (2, {"a-1", "b-1"})
    assert AlarmStore(stored).load() == state


def test_the_first_alarm_needs_no_new_room_on_the_disk(tmp_path):
    flight = Flight(tmp_path, enabled=False)
    files = {path: (path.stat().st_ino, path.stat().st_size) for path in tmp_path.iterdir()}
    flight.fly([Trouble(1000, f"part{number}", "broke") for number in range(30)]).service.close()
    assert {path: (path.stat().st_ino, path.stat().st_size) for path in tmp_path.iterdir()} == files
    assert len(standing(tmp_path)[0]) == 30


def test_state_that_outgrows_a_full_disk_leaves_the_last_whole(stored):
    flight, limits = Flight(stored, enabled=False), resource.getrlimit(resource.RLIMIT_FSIZE)
    state = flight.service.engine.state.alarms
    state.raised["x" * 100_000] = 1
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, limits[1]))
    try:
        with pytest.raises(FileError, match="cannot be written"):
            flight.service._store.save(state, flight.service._worker)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
        flight.service.close()
    assert standing(stored) == (["a", "b"], [])


@pytest.mark.parametrize("name", ["alarms.0.json", "alarms.1.json"])
@pytest.mark.parametrize(
    "content", [b"", bytes(4096), b'{"format": 4}', b'{"format": 1, "x":' + b"[" * 99_999], ids=len
)
def test_either_file_can_be_lost_and_that_is_told(stored, name, content):
    (stored / name).write_bytes(content)
    assert standing(stored) == (["a", "b"], [name])
    Flight(stored, enabled=False).service.close()
    assert standing(stored) == (["a", "alarm_state", "b"], [])
    assert (stored / name).with_suffix(".damaged").read_bytes() == content


def test_no_flipped_bit_changes_an_alarm_or_stops_the_start(stored):
    expected, chance = AlarmStore(stored).load(), random.Random(1)
    for path in stored.glob("alarms.?.json"):
        whole = path.read_bytes()
        for bit in [*range(8 * 45), *chance.sample(range(8 * len(whole.rstrip())), 200)]:
            flipped = bytearray(whole)
            flipped[bit // 8] ^= 1 << bit % 8
            path.write_bytes(flipped)
            assert AlarmStore(stored).load() == expected
        path.write_bytes(whole)


def test_losing_both_files_is_an_alarm(stored):
    for path in stored.glob("alarms.?.json"):
        path.write_bytes(b"")
    flight = Flight(stored, enabled=False)
    flight.service.close()
    assert "an alarm may be missing" in flight.alarms("alarm_state")[0]["text"]
