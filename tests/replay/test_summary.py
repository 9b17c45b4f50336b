import msgspec
import pytest

from auvdiag.events import AutopilotReport, NavSample, Tick, Utc
from auvdiag.messages import Alarm
from auvdiag.replay.autopilot import MAX_ENTRIES, AutopilotLog, autopilot_lines
from auvdiag.replay.clock import Clock
from auvdiag.replay.printing import summary_text
from auvdiag.replay.summary import MAX_ALARMS
from reported import OK, alarm, status, summary_of


@pytest.mark.parametrize(
    ("judged_s", "verdict", "tone"),
    [
        (100, "no alarm (100% judged)", "ok"),
        (99.9, "no alarm (99% judged)", "ok"),
        (20, "mostly not judged (20% judged)", "unknown"),
    ],
)
def test_a_verdict_states_the_share_judged(judged_s, verdict, tone):
    summary = summary_of(status(), OK, status(100, judged_s))
    assert (summary.verdict, summary.tone) == (verdict, tone)


def test_the_share_judged_is_of_the_seconds_replayed_and_not_of_the_daemons_whole_run():
    assert summary_of(status(1000, 1000), OK, status(1100, 1010)).judged == pytest.approx(0.1)


def test_the_gravest_alarm_comes_first_however_many_came_before_it():
    chatter = (alarm("slow", "advisory", id=str(number)) for number in range(MAX_ALARMS + 5))
    summary = summary_of(*chatter, alarm("leak", "critical", part="hull"))
    lines = summary_text(summary).splitlines()
    assert lines[0] == "dive: critical alarm: Hull: leak"
    assert "It is leak." in lines[2]
    assert (len(summary.episodes), summary.alarms_left_out, summary.first_alarm_s) == (MAX_ALARMS, 6, 0)


def test_a_label_that_was_withdrawn_leaves_the_verdict():
    summary = summary_of(alarm("fouled", id="a"), alarm("weak_thrust", event="relabelled", id="a"))
    assert summary.verdict == "warning alarm: Weak thrust"
    assert "relabelled from fouled to weak thrust" in summary_text(summary)


def test_an_alarm_from_before_the_recording_counts():
    standing = msgspec.convert(alarm("leak", "critical")[1], Alarm, from_attributes=True)
    summary = summary_of(status(alarms=[standing]), alarm("slow"))
    assert summary.verdict == "critical alarm: Leak"
    assert [each.stages[0].what for each in summary.alarms] == ["already standing", "raised"]


@pytest.mark.parametrize(
    ("event", "shown"),
    [
        (Utc(510, 1.7e9 + 10), "22:14:20.0 UTC"),
        (NavSample(values={}, t=1.7e9 + 10, at=510), "22:14:20.0 UTC"),
        (NavSample(values={}, t=3000, at=510), "60.0 s"),
        (Utc(510, 12.0), "60.0 s"),
        (Utc(510, 1e300), "60.0 s"),
    ],
)
def test_the_clock_is_utc_where_the_recording_gives_a_real_date(event, shown):
    clock = Clock()
    assert [clock.read(Tick(500)), clock.read(event), clock.time(60)] == [0, 10, shown]


def test_a_repeated_text_is_one_line_but_every_change_of_mode_is_listed():
    log = AutopilotLog()
    for second in (0, 1, 2, 60):
        for text in ("IMU0 aligned", "IMU1 aligned"):
            log.add(second, AutopilotReport(at=second, text=text, priority=6))
    for second, mode in enumerate(("MANUAL", "ALT_HOLD", "MANUAL"), 61):
        log.add(second, AutopilotReport(at=second, mode=mode))
    assert [line.partition(": ")[2] for line in autopilot_lines(log, Clock())] == [
        *(f"IMU{number} aligned (3 times, until 2.0 s)" for number in (0, 1)),
        *("IMU0 aligned", "IMU1 aligned", "MANUAL", "ALT_HOLD", "MANUAL"),
    ]


def test_an_autopilot_that_chatters_cannot_crowd_out_its_own_warning():
    log = AutopilotLog()
    for second in range(MAX_ENTRIES + 10):
        log.add(second, AutopilotReport(at=second, text="Gain is 50%"))
    log.add(9999, AutopilotReport(at=9999, text="Leak Detected", priority=2))
    assert (len(log.entries), log.left_out, log.entries[-1].text) == (MAX_ENTRIES, 11, "Leak Detected")
