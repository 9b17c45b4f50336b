import errno
import os
import shutil
from types import SimpleNamespace

import pytest
from mcap.reader import make_reader

from auvdiag.events import NavSample
from auvdiag.narration import INFO, WARNING
from auvdiag.recorder import retention
from flying import Flight, exact, mission, replay


def fly_in_steps(flight, events, before=lambda start: None):
    for start in range(0, len(events), 20):
        before(start)
        flight.fly(events[start : start + 20]).settle()
    flight.service.close()
    return flight


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """A disk whose size can be set, holding the test's folder alone."""
    disk = SimpleNamespace(size=0, used=lambda: sum(it.stat().st_size for it in tmp_path.rglob("*.*")))
    monkeypatch.setattr(retention, "free_bytes", lambda _: max(0, disk.size - disk.used()))
    return disk


def old_files(folder, part, count, size):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number:08}-00000000.{part}.mcap" for number in range(1, count + 1)]
    for path in paths:
        path.write_bytes(bytes(size))
    return paths


def deletions(flight):
    return [
        (line.text.split()[1], line.priority) for line in flight.logged if line.text.startswith("deleted")
    ]


def navigation(seconds):
    return [each for each in mission(seconds) if type(each) is NavSample]


def test_caps_drop_the_oldest_quiet_files_and_only_our_own(tmp_path):
    (tmp_path / "recordings").mkdir()
    foreign = tmp_path / "recordings" / "keep.vib.mcap"
    foreign.write_bytes(bytes(3_000_000))
    flight = Flight(tmp_path, keep=False, vibration_cap_mb=2)
    flight.settle()
    flight.fly(mission(60, fault_at_s=6)).service.close()
    kept = flight.files("vib")
    assert 1.5e6 < sum(path.stat().st_size for path in kept) <= 2e6
    assert "alarm" in kept[0].name and "alarm" not in kept[-1].name
    assert flight.files("nav")[0].name.startswith("00000001")
    assert foreign.stat().st_size == 3_000_000
    names, priorities = zip(*deletions(flight), strict=True)
    numbers = sorted(int(name[:8]) for name in (*names, *(path.name for path in kept)))
    assert numbers == list(range(1, numbers[-1] + 1)) and set(priorities) == {INFO}


def test_a_full_disk_is_an_alarm_and_recording_resumes(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill(start):
        monkeypatch.setattr(os, "fsync", full) if 100 <= start < 300 else monkeypatch.undo()

    flight = fly_in_steps(Flight(tmp_path), list(mission(24)), fill)
    assert [each["event"] for each in flight.alarms("storage")] == ["raised", "cleared"]
    assert "No space left" in flight.alarms("storage")[0]["text"]
    assert replay(flight.files("nav")[-1])[0][-50:] == exact(flight.published)[-50:]


def test_on_a_disk_smaller_than_the_caps_old_vibration_gives_way(tmp_path, disk):
    kept = old_files(tmp_path / "recordings", "nav", 3, 100_000)
    stale = old_files(tmp_path / "recordings", "vib", 4, 2_000_000)
    disk.size = disk.used() + 200_000
    flight = fly_in_steps(Flight(tmp_path), list(mission(20)))
    assert all(path.exists() for path in kept) and not stale[0].exists() and stale[-1].exists()
    assert disk.used() < disk.size and flight.alarms("storage") == []
    assert replay(*flight.files("nav")[3:]) == (exact(flight.published), [])


def test_with_no_room_for_vibration_navigation_is_recorded_and_an_alarm_says_so(tmp_path, disk):
    disk.size = 2_000_000
    flight = fly_in_steps(Flight(tmp_path), list(mission(8)))
    assert [each["event"] for each in flight.alarms("storage")] == ["raised"]
    assert "vibration is not recorded" in flight.alarms("storage")[0]["text"]
    diagnoses = [each for each in exact(flight.published) if each["topic"] == "fault.nav"]
    assert [each for each in replay(flight.folder)[0] if each["topic"] == "fault.nav"] == diagnoses


def test_another_program_that_fills_the_disk_does_not_wipe_old_dives(tmp_path, disk):
    old = old_files(tmp_path / "recordings", "nav", 5, 1_000_000)
    flight = fly_in_steps(Flight(tmp_path), navigation(10))
    assert deletions(flight) == [(old[0].name, WARNING)]
    assert [path.exists() for path in old] == [False, True, True, True, True]


@pytest.mark.parametrize("what", ["recordings", "."])
def test_recording_goes_on_when_its_folder_is_deleted(tmp_path, what):
    def delete(start):
        if start == 100:
            shutil.rmtree(tmp_path / "state" / what, ignore_errors=True)

    flight = fly_in_steps(Flight(tmp_path / "state"), list(mission(12)), delete)
    records, notes = replay(flight.folder)
    assert len(records) > len(flight.published) / 2 and notes == []
    assert records == exact(flight.published)[-len(records) :]
    assert len(list((tmp_path / "state").glob("alarms.?.json"))) == 2


@pytest.mark.parametrize("zeros", [0, 4096])
def test_the_next_start_finishes_what_a_power_cut_left_open(tmp_path, zeros):
    flight = fly_in_steps(Flight(tmp_path), list(mission(6)))
    paths = flight.files("nav") + flight.files("vib")
    for path in paths:
        path.write_bytes(path.read_bytes()[:-9000] + bytes(zeros))
    before = replay(paths[0])
    assert len(before[0]) > 100 and "cut off" in before[1][0]
    again = Flight(tmp_path)
    again.service._finisher.join()
    again.service.close()
    assert replay(paths[0]) == before
    for path in paths:
        with path.open("rb") as file:
            summary = make_reader(file).get_summary()
        assert summary.statistics.message_count > 50
        assert all(channel.schema_id in summary.schemas for channel in summary.channels.values())
