import gzip
import io
import json
import random
import time

import pytest
from mcap.reader import NonSeekingReader, make_reader
from mcap.writer import Writer

from auvdiag import recordings
from auvdiag.engine import snapshot
from auvdiag.engine.core import EngineState
from auvdiag.errors import FileError
from auvdiag.events import AutopilotReport, Control, NavSample, Skipped, Tick, Utc
from auvdiag.recorder import recorder
from auvdiag.replay import segments
from flying import Flight, configured, exact, mission, replay
from live import PORT, SIM, auvdiag, daemon, eventually, replayed


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """Several files, with loss, a stale spell, alarms, an acknowledgement and a reload."""
    folder, chance = tmp_path_factory.mktemp("flight"), random.Random(1)
    events = [
        each for each in mission(40, fault_at_s=12) if not 1018 < each.at < 1025 and chance.random() > 0.05
    ]
    flight = Flight(folder, vibration_cap_mb=5).fly(events[:900])
    flight.service.handle(Control(op="ack", id="nav-1", at=events[899].at))
    flight.service.handle(Skipped(events[899].at, "line", "malformed", "noise", 3))
    flight.fly(events[900:1100]).service.reload(*configured(folder, "haizhe", vibration_cap_mb=5))
    flight.fly(events[1100:]).service.close()
    return flight


def copy(flown, folder):
    for path in flown.folder.iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    return sorted(folder.glob("*.nav.mcap")), sorted(folder.glob("*.vib.mcap"))


def test_a_rotated_series_replays_exactly(flown):
    assert len(flown.files("nav")) > 3
    assert {"stale", "fault"} <= {each.get("state") for each in flown.published}
    assert "acknowledged" in {each.get("event") for each in flown.published}
    assert replay(flown.folder) == (exact(flown.published), [])


def test_each_file_replays_by_itself(flown):
    assert [record for path in flown.files("nav") for record in replay(path)[0]] == exact(flown.published)


@pytest.mark.parametrize("zeros", [0, 4096])
def test_a_file_cut_anywhere_replays_its_whole_records_and_reports_the_loss(flown, tmp_path, zeros):
    path = copy(flown, tmp_path)[0][0]
    whole, expected, counts = path.read_bytes(), replay(path)[0], []
    for size in range(len(whole) - 9, len(whole) - 16_000, -1499):
        path.write_bytes(whole[:size] + bytes(zeros))
        records, notes = replay(path)
        assert (records, "cut off" in notes[0]) == (expected[: len(records)], True)
        counts.append(len(records))
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == len(expected) > counts[-1]


def test_a_file_cut_within_its_header_is_refused(flown, tmp_path):
    path = copy(flown, tmp_path)[0][0]
    for size in (5000, 3):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(FileError, match=r"header|does not begin"):
            replay(path)


def test_without_its_vibration_navigation_and_every_alarm_still_replay(flown, tmp_path):
    for path in copy(flown, tmp_path)[1]:
        path.unlink()
    records, notes = replay(tmp_path)

    def kept(records):
        return [
            each if each["topic"] == "fault.nav" else (each["id"], each["event"])
            for each in records
            if each["topic"] in ("fault.nav", "alarm")
        ]

    assert kept(records) == kept(exact(flown.published))
    assert "vibration is missing" in notes[0]


def test_another_model_shows_what_it_would_have_said(flown):
    records = [each for each in replay(flown.folder, models=("haizhe",))[0] if each["topic"] == "fault.nav"]
    assert {each["model"] for each in records} == {"haizhe"}
    assert not {"ok", "fault"} & {each["state"] for each in records}


def test_viewers_find_json_with_schemas_the_configuration_and_hashes(flown):
    with flown.files("nav")[0].open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        found = {
            channel.topic: (schema, json.loads(message.data))
            for schema, channel, message in reader.iter_messages()
        }
        (metadata,) = (each.metadata for each in reader.iter_metadata())
    schema, sample = found["in.nav"]
    assert schema.encoding == "jsonschema"
    assert sample["values"].keys() <= json.loads(schema.data)["properties"]["values"]["properties"].keys()
    assert {"fault.nav", "status"} <= found.keys()
    assert json.loads(metadata["config"])["navigation"]["model"] == "sim-nav"
    assert len(json.loads(metadata["models"])["sim-nav"]) == 64


def test_the_index_leads_to_every_message_and_attachment(flown):
    for path in (flown.files("nav")[1], flown.files("vib")[1]):
        with path.open("rb") as file:
            streamed = list(NonSeekingReader(file, validate_crcs=True).iter_messages())
            reader = make_reader(io.BytesIO(path.read_bytes()), validate_crcs=True)
        statistics = reader.get_summary().statistics
        assert list(reader.iter_messages()) == streamed
        assert (statistics.message_count, statistics.message_end_time) == (
            len(streamed),
            streamed[-1][2].log_time,
        )
        assert (
            len(list(reader.iter_attachments())) == statistics.attachment_count == 3 * (".nav" in path.name)
        )


def test_a_recording_is_data_for_the_other_commands(flown):
    assert any(isinstance(each, NavSample) for each in recordings.samples(flown.files("nav")[0]))


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "FORMAT", 3)
    flight = Flight(tmp_path)
    flight.service.close()
    with pytest.raises(FileError, match="format 3 is newer"):
        replay(flight.folder)


def test_another_releases_recording_replays_whole_through_one_engine(flown, monkeypatch):
    monkeypatch.setattr(snapshot, "_layout", lambda: "another")
    records, notes = replay(flown.folder)
    assert (records, notes) == (exact(flown.published), [segments.OTHER_RELEASE])


def test_another_releases_later_segment_starts_with_the_alarms_that_stood(flown, monkeypatch):
    def first_alarms():
        records = replay(flown.files("nav")[-2])[0]
        return [
            alarm["id"] for alarm in next(each for each in records if each["topic"] == "status")["alarms"]
        ]

    expected = first_alarms()
    monkeypatch.setattr(snapshot, "_layout", lambda: "another")
    assert first_alarms() == expected != []


def test_the_autopilots_reports_and_the_time_of_day_are_recorded(tmp_path):
    events = [AutopilotReport(at=1000.1, text="Leak", unhealthy=("gyro",)), Utc(1000.2, 1.7e9)]
    events.append(AutopilotReport(at=1000.3, restarted=True, motors={"pwm11": 3}, directions={"pwm11": -1}))
    flight = Flight(tmp_path).fly(events)
    flight.service.close()
    assert [each for each in recordings.read(flight.files("nav")[0]) if type(each) is not Tick] == events


def test_a_gzipped_or_renamed_recording_replays_the_same(flown, tmp_path):
    for path in flown.folder.iterdir():
        (tmp_path / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    assert replay(tmp_path) == (exact(flown.published), [])
    (tmp_path / "kept.csv").write_bytes(flown.files("nav")[0].read_bytes())
    assert recordings.identify(tmp_path / "kept.csv").kind == "mission"


def forged(path, payloads, chunk_size=1 << 20, **fields):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size)
        writer.start()
        usual = {"format": "2", "run": "0" * 8, "segment": "1", "part": "nav"}
        writer.add_metadata("auvdiag", usual | {"config": "{}", "settings": "{}", "models": "{}"} | fields)
        writer.add_attachment(0, 0, "state", "", snapshot.dump(EngineState(0.0)))
        channel = writer.register_channel("in.tick", "json", 0)
        for number, data in enumerate(payloads, 1):
            writer.add_message(channel, 0, data, 0, number)
        writer.finish()
    return path


@pytest.mark.parametrize("chunk_size", [1 << 20, 1 << 30])
def test_a_file_that_inflates_without_bound_is_refused(tmp_path, chunk_size):
    path = forged(tmp_path / "x.mcap", [b'{"at": 0}'.ljust(1 << 20)] * 40, chunk_size)
    with pytest.raises(FileError, match="inflates to over 250 times"):
        replay(path)


@pytest.mark.parametrize("where", ["settings", "models", "event"])
def test_deeply_nested_json_is_refused(tmp_path, where):
    nested = '{"at": 0, "x":' + "[" * 100_000
    path = forged(tmp_path / "x.mcap", [nested.encode()] * (where == "event"), **{where: nested})
    with pytest.raises(FileError, match=r"header|cannot be read"):
        replay(path)


def test_a_step_of_the_wall_clock_changes_neither_alarms_nor_order(tmp_path, monkeypatch):
    events = list(mission(10, fault_at_s=6))
    steady, stepped = Flight(tmp_path / "a").fly(events[:200]), Flight(tmp_path / "b").fly(events[:200])
    steady.fly(events[200:]).service.close()
    then = time.time() - 864_000
    monkeypatch.setattr(time, "time", lambda: then)
    monkeypatch.setattr(time, "time_ns", lambda: int(then * 1e9))
    stepped.fly(events[200:]).service.close()
    assert exact(stepped.published) == exact(steady.published)
    with stepped.files("nav")[0].open("rb") as file:
        order = [message.sequence for _, _, message in make_reader(file).iter_messages(["in.nav"])]
    assert order == sorted(order)


def test_a_killed_daemons_recording_reproduces_what_it_published(folder):
    with daemon(folder, SIM + PORT + "[sensors]\nstale_after_s = 0.5") as live:
        live.send(mission(8, fault_at_s=3))
        live.controller.ack("nav-1")
        live.until("fault.nav", state="stale")
        seen = exact(live.seen)
        path = folder / "state" / "recordings"

        def recorded():
            ticks = (
                each for each in recordings.read(next(path.glob("*.nav.mcap"))) if isinstance(each, Tick)
            )
            times = [tick.at for tick in ticks]
            return times[-1] - times[0] > seen[-1]["uptime_s"]

        eventually(recorded)
        live.process.kill()
    records = exact(replayed(path))
    start = records.index(seen[0])
    assert records[start : start + len(seen)] == seen
    assert "cut off" in auvdiag("replay", path).stdout


def test_a_series_replays_round_files_that_cannot_be_opened(flown, tmp_path):
    first, *middle, last = copy(flown, tmp_path)[0]
    expected = replay(*middle)[0]
    first.unlink()
    last.write_bytes(bytes(4096))
    records, notes = replay(tmp_path)
    assert (records, [note[:8] for note in notes]) == (expected, ["left out"] * 2)
