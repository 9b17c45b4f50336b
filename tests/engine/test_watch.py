"""Never blind without saying so: a spoilt stream is diagnosed, or raises an alarm that gives the cause."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.events import NavSample
from auvdiag.settings import Limit, Navigation, Sensors, Settings, Thruster
from auvdiag.simulator.thruster import spin
from rig import Puppet, Rig, swimming

# `blind_after_s`, the puppet's two seconds of warming up, and the ticks and tallies in between.
STATED_S = 15


def dive(seconds, rate_hz=20):
    times = (step / rate_hz for step in range(round(seconds * rate_hz)))
    return [NavSample(values=swimming(t), t=t, seq=seq, at=t) for seq, t in enumerate(times)]


def played(samples, rig=None):
    rig = rig or Rig()
    for sample in samples:
        rig.handle(sample)
    return rig


def in_bursts(samples, size=10):
    for index, sample in enumerate(samples):
        at = samples[min(index - index % size + size - 1, len(samples) - 1)].at + index % size * 1e-4
        yield replace(sample, t=at, at=at)


def rebooting(samples):
    return [replace(each, t=each.seq % 30 / 20, seq=each.seq % 30) for each in samples]


def two_unnamed_senders(samples):
    for each in samples:
        yield replace(each, values={"depth": each.values.get("depth")})
        rest = {name: value for name, value in each.values.items() if name not in ("depth", "pressure")}
        yield replace(each, values=rest, t=each.t + 500, seq=each.seq + 7000)


USABLE = {
    "t sticks": lambda samples: [replace(each, t=samples[0].t) for each in samples],
    "t in whole seconds": lambda samples: [replace(each, t=float(int(each.t))) for each in samples],
    "t in float32": lambda samples: [replace(each, t=float(np.float32(1.8e9 + each.t))) for each in samples],
    "t in hours": lambda samples: [replace(each, t=each.t / 3600) for each in samples],
    "t within the second": lambda samples: [replace(each, t=each.t % 1) for each in samples],
    "t backwards": lambda samples: [replace(each, t=-each.t) for each in samples],
    "seq always 0": lambda samples: [replace(each, seq=0) for each in samples],
    "bursts stamped on arrival": in_bursts,
    "bursts of two": lambda samples: in_bursts(samples, 2),
    "every packet twice": lambda samples: [each for each in samples for _ in range(2)],
}
USELESS = {
    "the same packet": lambda samples: [replace(samples[0], at=each.at) for each in samples],
    "slower than the model": lambda samples: [replace(e, seq=e.seq // 4) for e in samples if e.seq % 4 == 0],
    "restarting": rebooting,
    "two senders": two_unnamed_senders,
    "only heartbeats": lambda samples: [replace(e, values={"armed": 1.0}, seq=None) for e in samples[::20]],
    "roll, which is absent": lambda samples: [replace(e, values=e.values | {"roll": None}) for e in samples],
    "always zero": lambda samples: [replace(e, values=e.values | {"roll": 0.0}) for e in samples],
}
LOSSES = {
    "scattered": lambda samples: [each for each in samples if random.Random(each.at).random() > 0.9],
    "on and off": lambda samples: [each for each in samples if each.at % 4.5 < 0.1],
    "unnumbered": lambda samples: [replace(each, seq=None) for each in samples],
    "milliseconds": lambda samples: [replace(each, t=each.t * 1000) for each in samples],
    "held": lambda samples: [replace(each, values=samples[0].values) for each in samples],
    "blank": lambda samples: [replace(each, values={}) for each in samples],
}


def with_reading(name, reading):
    """`reading(at)` joins each sample, or replaces what it has."""
    return lambda samples: [replace(each, values=each.values | {name: reading(each.at)}) for each in samples]


def offset(name, by):
    return with_reading(name, lambda at: swimming(at)[name] + by)


def dropping_out(name, level, lost):
    return with_reading(name, lambda at: lost if at % 12 > 4 else level + math.sin(31 * at) / 10)


# Sound sensors, as they really are.
ORDINARY = {
    "current rests at -11 A": with_reading("current", lambda at: math.sin(23 * at) / 10 - 11),
    "current rests at 40 A": with_reading("current", lambda at: math.sin(23 * at) / 10 + 40),
    "gauge pressure": offset("pressure", -1013),
    "gyro bias": offset("roll_rate", 2),
    "mounted askew": offset("roll", 12),
    "speed is absent": dropping_out("speed", 1.5, None),
    "speed is a sentinel": dropping_out("speed", 1.5, -32.768),
    "altitude is NaN": dropping_out("altitude", 4, math.nan),
    "altitude is a sentinel": dropping_out("altitude", 4, -1.0),
}
DROP_OUTS = {
    "depth drops out": dropping_out("depth", 5, None),
    "roll drops out": dropping_out("roll", 0, None),
}
SPOILERS = USABLE | USELESS | LOSSES | ORDINARY | DROP_OUTS


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("name", USABLE)
def test_usable_data_is_diagnosed_whatever_its_stamps(name, numbered):
    samples = [each if numbered else replace(each, seq=None) for each in dive(150)]
    rig = played(USABLE[name](samples))
    assert (rig.last.state, rig.changes) == ("ok", [])
    assert rig.last.filled < 0.05
    status = rig.on("status")[-1].streams["nav"]
    assert status.judged_s > 0.95 * status.under_way_s > 140


@pytest.mark.parametrize("cause", USELESS)
def test_useless_data_raises_an_alarm_that_gives_the_cause(cause):
    rig = played(USELESS[cause](dive(STATED_S)))
    (alarm,) = rig.on("alarm")
    assert (alarm.source, alarm.label, alarm.severity) == ("watch.nav", "blind", "warning")
    assert cause in alarm.text


@pytest.mark.parametrize("cause", ["the same packet", "restarting", "two senders", "only heartbeats"])
def test_the_checks_are_watched_too_where_there_is_no_model(cause):
    rig = played(USELESS[cause](dive(STATED_S)), Rig(navigation=Navigation()))
    assert rig.standing == {"watch.nav": "blind"}


@pytest.mark.parametrize(
    ("cause", "code"),
    [
        ("the same packet", "bad_sequence"),
        ("slower than the model", "bad_rate"),
        ("only heartbeats", "no_readings"),
        ("roll, which is absent", "missing_channel"),
    ],
)
def test_the_status_gives_the_cause_as_a_code(cause, code):
    assert played(USELESS[cause](dive(8))).on("status")[-1].streams["nav"].reason_code == code


def test_a_diagnosis_has_a_code_only_without_a_verdict():
    rig = Rig(Puppet(context="armed"))
    assert rig.run(1).last.reason_code == "warming_up"
    assert rig.run(3).last.reason_code is None
    assert rig.run(1, armed=False).last.reason_code == "disarmed"
    assert rig.wait(5).last.reason_code == "no_input"


@pytest.mark.parametrize(("needed", "alarms"), [("sonar", 1), ("salinity", 2)])
def test_two_blind_models_share_an_alarm_only_if_they_lack_the_same_channel(needed, alarms):
    models = {
        name: Puppet(channels=("depth", "roll", each)) for name, each in (("a", "sonar"), ("b", needed))
    }
    rig = Rig()
    settings = Settings(navigation=Navigation(model="a", baseline="b"))
    rig.engine = Engine(Setup(settings, models), EngineState(0.0))
    assert [label for _, label in rig.run(30).raised] == ["blind"] * alarms


def test_the_alarm_clears_only_when_verdicts_return():
    rig = Rig().run(20, roll=None).run(10, roll=None, armed=False, depth=0.0, pressure=None)
    assert rig.standing["watch.nav"] == "blind"
    assert "watch.nav" not in rig.run(20, armed=True).standing


def test_a_vehicle_on_deck_need_not_be_judged():
    rig = Rig().run(60, roll=None, depth=0.1, pressure=1020.0, armed=False)
    assert (rig.changes, rig.on("status")[-1].streams["nav"].under_way_s) == ([], 0)


def test_a_dead_arming_channel_does_not_put_the_model_to_sleep():
    rig = Rig(Puppet(context="armed")).run(3, armed=False)
    assert (rig.last.state, rig.run(15).last.state) == ("unknown", "ok")


def test_a_model_that_never_knew_this_vehicle_says_so():
    rig = Rig()
    rig.model.unfamiliar = "unlike the training data"
    assert rig.run(STATED_S).raised == [("watch.nav", "blind")]


@pytest.mark.parametrize("name", ["t sticks", "t in whole seconds", "t within the second", "t backwards"])
def test_sensor_checks_do_not_need_the_senders_clock(name):
    samples = dive(25)
    for sample in samples[200:]:
        sample.values["roll"] = 1.0
    assert played(USABLE[name](samples), Rig(navigation=Navigation())).raised == [("sensor.imu", "frozen")]


@pytest.mark.parametrize(
    ("configured", "fixed", "said"),
    [
        ({"sensors": Sensors(low_voltage=11)}, {}, "so low_voltage cannot be checked"),
        ({"sensors": Sensors(low_voltage=11)}, {"voltage": 0.43}, "unwired"),
        ({"limit": (Limit(name="low", channel="altitude", below=1),)}, {}, "the limit low cannot be checked"),
    ],
)
def test_a_configured_check_that_cannot_run_says_so(configured, fixed, said):
    (alarm,) = Rig(**configured).run(20, **fixed).on("alarm")
    assert alarm.label == "never_seen"
    assert said in alarm.text


@pytest.mark.parametrize("seed", range(5))
def test_evidence_accrues_at_any_loss_that_gets_a_verdict(seed):
    rig, chance = Rig(Puppet(window=80)), random.Random(seed)
    rig.model.say(severe=1)
    assert rig.run(15, keep=lambda _: chance.random() > 0.8).standing["nav"] == "severe"


@pytest.mark.parametrize("share", [0.6, 0.8])
@pytest.mark.parametrize("blank", [{}, {"depth": None}, {"voltage": 12.0}])
def test_blank_rows_are_filled_as_absent_rows_are(share, blank):
    samples, gap = (
        [replace(e, values=e.values | {"voltage": 12.0}) for e in dive(9.8)],
        range(20, 20 + int(196 * share)),
    )
    absent = played(each for each in samples if each.seq not in gap).last
    blanked = played(replace(each, values=blank) if each.seq in gap else each for each in samples).last
    assert (
        (blanked.state, blanked.filled) == (absent.state, absent.filled) == ("ok", pytest.approx(share, 0.02))
    )


@settings(max_examples=40)
@given(st.sets(st.sampled_from(sorted(ORDINARY)), min_size=1), st.sampled_from(sorted(USABLE)))
def test_offsets_and_a_lost_bottom_cost_no_verdict_and_raise_no_alarm(names, stamps):
    samples = dive(30)
    for name in sorted(names):
        samples = ORDINARY[name](samples)
    rig = played(USABLE[stamps](samples))
    assert (rig.last.state, rig.changes) == ("ok", [])


@settings(max_examples=120)
@given(st.lists(st.sampled_from(sorted(SPOILERS)), min_size=1, max_size=3), st.sampled_from([0, 7, 160, 213]))
def test_a_fault_in_a_spoilt_stream_always_raises_some_alarm_within_the_stated_time(names, onset):
    """The model calls every window a fault, so a verdict that could not raise an alarm fails too."""
    samples = dive(onset / 20 + 2 * STATED_S)
    rig, spoilt = played(samples[:onset]), samples[onset:]
    for name in names:
        numbered = [each if each.seq is not None else replace(each, seq=0) for each in spoilt]
        spoilt = list(SPOILERS[name](numbered if name in USELESS else spoilt)) if len(spoilt) > 1 else spoilt
    rig.model.say(severe=1)
    played(sorted(spoilt, key=lambda sample: sample.at), rig)
    rig.step = len(samples)
    alarms = [alarm for alarm in rig.wait(100).on("alarm") if alarm.severity != "advisory"]
    # A stream that is slow, or has spoken only once, is given ten of its gaps or a minute and a half.
    gap_s = max(np.diff(sorted(each.at for each in spoilt)), default=9)
    assert alarms[0].uptime_s - onset / 20 <= STATED_S + (10 * gap_s if gap_s > 1 else 1)


@pytest.mark.parametrize(("key", "value"), [("low_voltage", 12.0), ("expect", ("leak",))])
def test_with_vibration_alone_a_setting_that_needs_navigation_data_says_that_it_cannot_run(key, value):
    thrusters = (Thruster(name="port", model="sim-thruster"),)
    setup = Setup.load(Settings(thruster=thrusters, sensors=Sensors(**{key: value})))
    messages = [each for _, said in offline.run(spin(17, seed=1), setup) for each in said]
    (alarm,) = [body for topic, body in messages if topic == "alarm"]
    assert (alarm.source, f"so {key} cannot be checked" in alarm.text) == ("input.nav", True)


@pytest.mark.parametrize(("left", "judged_s"), [((), 15), (("depth",), 60)])
def test_the_checks_judge_nothing_once_only_heartbeats_are_left(left, judged_s):
    def rest(t):
        return {"armed": 1.0} | {name: swimming(t)[name] for name in left}

    samples = [replace(e, values=e.values | {"armed": 1.0} if e.t < 10 else rest(e.t)) for e in dive(60)]
    rig = played(samples, Rig(navigation=Navigation()))
    status = rig.on("status")[-1].streams["nav"]
    assert (status.judged_s, status.under_way_s) == pytest.approx((judged_s, 60), abs=2)
    assert rig.raised == [("sensor.link", "stale")]
