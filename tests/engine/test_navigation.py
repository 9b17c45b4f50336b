import math
import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.engine import offline
from auvdiag.engine.core import Engine, EngineState
from auvdiag.events import NavSample
from auvdiag.models.model import load_model
from auvdiag.settings import Navigation
from auvdiag.simulator.quadrotor import dive
from rig import Puppet, Rig, swimming


def sample(step, at=None, **changes):
    t = step / 20
    return NavSample(**{"values": swimming(t), "t": t, "seq": step, "at": t if at is None else at} | changes)


def length(rig):
    return rig.engine.navigation.windowings[0].window.state.length


def counters(rig):
    return rig.engine.status(rig.now).streams["nav"]


def test_diagnoses_every_step_from_the_fortieth_and_rolls_at_196():
    rig = Rig().run(15)
    states = [each.state for each in rig.on("fault.nav") if each.input_seq is not None]
    assert states == ["starting"] * 39 + ["ok"] * 261
    np.testing.assert_allclose(
        rig.model.views[-1].values[0], [swimming(n / 20)["depth"] for n in range(104, 300)], 1e-6
    )


def test_filled_is_the_share_lost_without_start_up_padding():
    rig = Rig().run(5, keep=lambda step: step % 5 not in (1, 3))
    assert (rig.last.state, rig.last.filled, counters(rig).lost) == ("ok", pytest.approx(0.4), 40)


@pytest.mark.parametrize("lost", [None, math.nan, math.inf, 1e30])
def test_a_missing_or_absurd_reading_is_filled_and_never_reaches_the_model(lost):
    rig = Rig().run(3).run(0.05, roll=lost).run(0.95)
    assert rig.last.filled == pytest.approx(1 / 240)
    assert all(np.abs(view.values).max() < 20 for view in rig.model.views)


def test_local_mean_refills_as_later_readings_arrive():
    rig = Rig(navigation=Navigation(model="puppet", fill="local_mean"))
    rig.run(3, roll=1.0).run(0.05, roll=None).run(0.05, roll=4.0).run(0.05, roll=6.0)
    assert [view.values[1, 60] for view in rig.model.views[-3:]] == [1, 2, 3]


def test_a_late_packet_takes_its_place_and_a_repeat_is_ignored():
    rig = Rig()
    for at, step in enumerate([*range(50), 51, 52, 50, 52, 53]):
        rig.handle(sample(step, at / 20))
    found = counters(rig)
    assert (found.lost, found.late, found.repeated, found.restarts, rig.last.filled) == (0, 1, 1, 0, 0)
    assert [each.input_seq for each in rig.on("fault.nav")[-4:]] == [49, 51, 52, 53]


def test_one_very_late_packet_is_no_restart():
    rig = Rig().run(8, keep=lambda step: step != 30)
    rig.handle(sample(30, rig.now))
    assert (counters(rig.run(1)).restarts, rig.last.filled) == (0, 0)


@pytest.mark.parametrize(
    ("seq", "t"), [(0, 0.0), (0, 6.0), (120, 0.0), (120, 900.0), (90_000, 6.0), (3, 0.15)]
)
def test_a_restart_or_leap_empties_the_window_and_leaves_alarms_standing(seq, t):
    rig = Rig()
    rig.model.say(severe=1)
    rig.run(6)
    for step in range(10):
        rig.handle(sample(120 + step, seq=seq + step, t=t + step / 20))
    assert (rig.last.state, rig.last.alarms, counters(rig).restarts) == ("starting", ["nav-1"], 1)
    assert 8 <= length(rig) <= 10


@pytest.mark.parametrize("bits", [16, 32])
def test_a_wrapping_sequence_number_is_no_restart(bits):
    rig = Rig()
    for step in range(60):
        rig.handle(sample(step, seq=(step - 30) % 2**bits))
    assert (length(rig), counters(rig).lost) == (60, 0)


def test_a_short_gap_is_filled_even_after_stale_and_a_long_one_empties_the_window():
    rig = Rig().run(10).wait(4)
    assert (rig.last.state, rig.last.label, rig.last.risk) == ("stale", None, None)
    assert (rig.run(0.05).last.state, rig.last.filled) == ("ok", pytest.approx(80 / 196))
    assert rig.wait(10).run(0.05).last.state == "starting"


def test_silence_is_published_each_second_beside_the_heartbeat():
    rig = Rig().run(3.5)
    rig.messages.clear()
    rig.wait(10)
    assert len(rig.on("status")) == 10
    assert 9 <= len(rig.on("fault.nav")) <= 11


def test_mostly_filled_is_unknown():
    rig = Rig().run(1).wait(8).run(0.1)
    assert rig.last.state == "unknown"
    assert "filled" in rig.last.reason


def test_an_absent_channel_is_unknown_by_name_and_no_sensor_alarm():
    rig = Rig().run(10, roll=None)
    assert (rig.last.state, rig.changes) == ("unknown", [])
    assert "roll" in rig.last.reason


def test_a_slower_channel_is_not_lost():
    rig = Rig().run(12, change=lambda t: {} if round(t * 20) % 10 == 0 else {"depth": None})
    assert (rig.last.state, rig.last.filled) == ("ok", 0)


@pytest.mark.parametrize(("rate_hz", "state"), [(100, "ok"), (33, "ok"), (10, "ok"), (4, "unknown")])
def test_other_rates_are_put_on_the_grid_unless_too_slow(rate_hz, state):
    rig = Rig()
    for seq in range(6 * rate_hz):
        rig.handle(sample(seq * 20 / rate_hz, seq=seq))
    assert (rig.last.state, rig.last.filled) == (state, 0)
    assert length(rig) == pytest.approx(120, abs=5)


def test_jitter_loses_nothing():
    rig, chance = Rig(), random.Random(1)
    for step in range(200):
        rig.handle(sample(step, t=step / 20 + (0.02 if step else 0) + chance.uniform(-0.008, 0.008)))
    assert rig.last.filled < 0.01


def test_two_senders_with_their_own_clocks_share_one_window():
    rig = Rig()
    for step in range(300):
        values = swimming(step / 20)
        depth = {"depth": values.pop("depth")}
        rig.handle(sample(step, values=values, input="imu"))
        rig.handle(
            sample(step, step / 20 + 0.01, values=depth, input="gauge", t=5000 + step / 20, seq=step + 77)
        )
    assert (rig.last.state, counters(rig).restarts) == ("ok", 0)
    assert rig.last.filled < 0.01
    assert len(rig.on("fault.nav")) == 301


def test_one_wild_depth_is_set_aside_and_no_fill_starts_from_it():
    rig = Rig().run(3).run(0.05, depth=40.0).run(0.2, depth=None).run(1)
    assert max(view.values[0].max() for view in rig.model.views) < 7
    assert (rig.engine.status(0).channels["depth"].set_aside, rig.changes) == (1, [])


def test_a_wild_first_reading_does_not_stay_in_the_window():
    rig = Rig().run(0.05, depth=40.0).run(3)
    assert rig.model.views[-1].values[0].max() < 7


def test_a_new_level_is_accepted_after_three_readings():
    rig = Rig().run(3).run(0.15, depth=9.0)
    assert (rig.model.views[-1].values[0, -3:] == 9).tolist() == [False, False, True]


def test_motors_off_is_unknown_and_the_wait_on_deck_stays_out_of_the_window():
    rig = Rig(Puppet(context="thrusting", pwm_stopped=1100.0))
    rig.model.say(severe=1)
    assert (rig.run(20, pwm1=1100.0).last.reason, rig.changes) == ("the motors are off", [])
    rig.model.say(normal=1)
    assert rig.run(2, pwm1=1300.0).last.state == "ok"
    assert length(rig) == 43
    assert rig.run(4, pwm1=1300.0, armed=False).last.reason == "the vehicle is disarmed"
    assert rig.changes == []


def test_the_shortcut_for_evaluation_agrees_with_the_engine():
    chance, model = random.Random(3), load_model("sim-nav")
    samples = [each for each in dive(12, seed=5, fault="propeller_slight") if chance.random() > 0.3]
    last = [body for topic, body in offline.diagnose(samples, model) if topic == "fault.nav"][-1]
    assert offline.last_diagnosis(samples, model).probabilities == last.probabilities != None  # noqa: E711


readings = st.dictionaries(st.sampled_from([*swimming(0), "armed", "pwm1", "own"]), st.none() | st.floats())
jolts = st.tuples(st.none() | st.integers(0, 2**40), st.floats(-1e9, 1e9), readings, st.sampled_from("ab"))


@given(st.lists(jolts, max_size=30))
def test_any_input_leaves_models_finite_values_and_a_state_that_can_be_stored(events):
    rig = Rig(Puppet(min_steps=1)).run(1)
    for seq, t, values, sender in events:
        rig.handle(NavSample(values=values, t=t, seq=seq, at=rig.now, input=sender))
        rig.run(0.1)
    assert all(np.isfinite(view.values).all() for view in rig.model.views)
    twin = Rig()
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(rig.engine.state), type=EngineState)
    twin.engine, twin.step, twin._tick_at = Engine(rig.engine.setup, stored), rig.step, rig._tick_at
    rig.messages.clear()
    assert twin.run(3).messages == rig.run(3).messages


def test_a_sender_that_repeats_its_latest_readings_still_alarms():
    rig = Rig(Puppet(channels=("roll", "roll_rate", "accel_z")))
    rig.model.say(severe=1)
    for seq in range(200):
        rig.handle(sample(seq / 2, seq=seq, values=swimming(seq // 2 / 20)))
    assert rig.standing == {"nav": "severe"}


def test_a_second_sender_played_fast_is_placed_by_its_own_clock():
    rig = Rig().run(1).wait(10)
    for step in range(100):
        rig.handle(sample(step, rig.now + step / 1000, input="other"))
    assert (rig.last.state, length(rig), rig.last.filled) == ("ok", 100, 0)


@pytest.mark.parametrize(("pace", "pause_s"), [(1.0, 8), (1.02, 0), (0.98, 0)])
def test_a_slow_second_sender_never_blinds_the_first(pace, pause_s):
    rig = Rig()
    events = [sample(step, step / 20 * pace + pause_s * (step > 200)) for step in range(8000)]
    events += [
        sample(0, n + 0.3, t=float(n), seq=n, values={"voltage": 12 + n % 2}, input="b")
        for n in range(int(400 * pace) + pause_s)
    ]
    for event in sorted(events, key=lambda event: event.at):
        rig.model.say(**{"severe" if event.at > 380 else "normal": 1})
        rig.handle(event)
    assert (rig.standing, rig.last.filled) == ({"nav": "severe"}, 0)
    assert len(rig.changes) == (3 if pause_s else 1)


def test_a_clock_in_milliseconds_is_unknown_and_an_alarm():
    rig = Rig()
    for step in range(40):
        rig.handle(sample(step, t=step * 50.0))
    assert (rig.last.state, rig.standing) == ("unknown", {"sensor.clock": "bad_clock"})
    rig.step = 40
    assert (rig.run(6).last.state, rig.standing) == ("ok", {})


@pytest.mark.parametrize(("version", "state"), [(1, "ok"), (2, "unknown")])
def test_a_model_of_format_1_still_gets_the_light_that_it_took_for_a_thruster(version, state):
    rig = Rig(Puppet(format=version, channels=("depth", "pwm8")))
    for step in range(60):
        rig.handle(sample(step, spare_outputs={"pwm8": 1100.0}))
    assert rig.last.state == state
