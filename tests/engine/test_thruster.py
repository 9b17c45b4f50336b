import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.events import NavSample
from auvdiag.models.model import Prediction
from auvdiag.settings import Thruster
from rig import Puppet, Rig, swimming

RATE = 12_800
THRUSTERS = tuple(Thruster(name=name, model="puppet") for name in ("port", "aft"))


def bench(thruster=THRUSTERS, **changes):
    card = {"kind": "vibration", "channels": ("x", "y"), "rate_hz": RATE, "min_rate_hz": RATE, "window": 2048}
    return Rig(Puppet(**card | {"stopped_rms_g": 0.01} | changes), navigation=None, thruster=thruster)


def noise(samples, axes=2):
    return np.random.default_rng(0).normal(size=(axes, samples)).astype(np.float32)


def send(rig, signal, rate=RATE, size=1024, name="port", lose=()):
    for packet in offline.packets(signal, rate, size):
        if packet.seq not in lose:
            rig.handle(replace(packet, thruster=name))
    return rig


@given(st.integers(7, 9000))
def test_packets_of_any_size_give_the_same_half_overlapping_frames(size):
    signal = noise(6000, axes=3)
    views = send(bench(), signal, size=size).model.views
    np.testing.assert_array_equal(
        [view.values for view in views], [signal[:2, n : n + 2048] for n in (0, 1024, 2048, 3072)]
    )


def test_a_lost_packet_restarts_the_frame():
    signal = noise(5000)
    (view,) = send(bench(), signal, size=500, lose={3}).model.views
    np.testing.assert_array_equal(view.values, signal[:, 2000:4048])


def test_faster_data_is_resampled_without_aliasing():
    t = np.arange(8000) / 32_000
    signal = np.sin(2 * np.pi * 503 * t) + np.sin(2 * np.pi * 9001 * t)
    view = send(bench(), np.stack([signal, signal]).astype(np.float32), 32_000).model.views[0]
    np.testing.assert_allclose(
        view.values[0, 100:-100], np.sin(2 * np.pi * 503 * np.arange(100, 1948) / RATE), atol=0.02
    )


@pytest.mark.parametrize(
    ("signal", "rate", "reason", "code"),
    [
        (noise(3000) * np.float32([[1], [0]]), RATE, "flat signal on axis y", "bad_signal"),
        (noise(3000).clip(-1.5, 1.5), RATE, "clipped", "bad_signal"),
        (noise(3000) / 1000 + 1, RATE, "stopped", "thruster_stopped"),
        (noise(3000), 4000, "rate too low", "bad_rate"),
        (noise(3000, axes=1), RATE, "missing axes", "missing_channel"),
        (noise(3000) * np.float32(1e30), RATE, "absurd", "bad_signal"),
        (np.where(np.arange(3000) == 9, np.nan, noise(3000)), RATE, "absurd or missing", "bad_signal"),
    ],
)
def test_a_flawed_signal_is_unknown_with_its_reason(signal, rate, reason, code):
    rig = send(bench(), signal, rate)
    diagnosis = [each for each in rig.on("fault.thruster.port") if each.input_seq is not None][-1]
    assert (diagnosis.state, rig.model.views) == ("unknown", [])
    assert reason in diagnosis.reason and diagnosis.reason_code == code


def test_a_weak_tone_in_whole_counts_is_not_taken_for_clipping():
    counts = np.rint(30 * np.sin(np.arange(2048) / 40)).astype("<i2").repeat(2)
    rig = bench()
    rig.handle(
        replace(offline.packets(noise(9), RATE)[0], thruster="port", dtype="<i2", data=counts.tobytes())
    )
    assert rig.on("fault.thruster.port")[-1].state == "ok"


def test_status_shows_one_thruster_silent_while_another_alarms():
    rig = bench()
    rig.model.say(severe=1)
    status = send(rig, noise(4 * RATE)).on("status")[-1]
    assert {name: row.state for name, row in status.streams.items()} == {
        "thruster.port": "fault",
        "thruster.aft": "stale",
    }
    assert [alarm.id for alarm in status.alarms] == ["thruster.port-1"]


@pytest.mark.parametrize(("gain", "standing"), [(0.001, {}), (0, {"data.thruster.port": "unfamiliar_data"})])
def test_a_dead_accelerometer_alarms_and_a_stopped_thruster_does_not(gain, standing):
    signal = noise(9 * RATE)
    signal[:, 4 * RATE :] *= gain
    assert send(bench(), signal).standing == standing


def test_a_gap_in_time_alone_restarts_the_frame():
    rig = bench()
    for seq, packet in enumerate(offline.packets(noise(20_000), RATE, 640)[::2]):
        rig.handle(replace(packet, thruster="port", seq=seq))
    assert rig.model.views == []


def small_packets(rig, change, seconds=14):
    for packet in offline.packets(noise(seconds * RATE), RATE, 64):
        for name in ("port", "aft"):
            if spoilt := (change(packet) if name == "port" else packet):
                rig.handle(replace(spoilt, thruster=name))
    return rig


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("packets are lost", lambda packet: packet.seq % 10 > 2 and packet),
        ("send `t` in seconds", lambda packet: replace(packet, t=packet.t * 1000)),
        ("flat signal", lambda packet: replace(packet, data=bytes(len(packet.data)))),
    ],
)
def test_vibration_that_cannot_be_judged_raises_an_alarm_that_gives_the_cause(cause, change):
    (alarm,) = small_packets(bench(), change).on("alarm")
    assert (alarm.source, alarm.label, alarm.part) == ("watch.thruster.port", "blind", "port")
    assert cause in alarm.text


@pytest.mark.parametrize(("pwm", "alarms"), [(1700.0, [("port", "no_thrust", "critical")]), (1500.0, [])])
def test_silence_is_an_alarm_only_while_the_thruster_is_commanded(pwm, alarms):
    rig = bench(thruster=(Thruster(name="port", model="puppet", channel="pwm5"),))
    signal = noise(9 * RATE)
    signal[:, 4 * RATE :] *= 0.001
    for packet in offline.packets(signal, RATE, 640):
        rig.handle(NavSample(values=swimming(packet.t) | {"pwm5": pwm}, t=packet.t, at=packet.at))
        rig.handle(replace(packet, thruster="port"))
    assert [(alarm.part, alarm.label, alarm.severity) for alarm in rig.on("alarm")] == alarms
    assert rig.model.views[-1].command == pwm


def test_a_fault_unlike_any_label_says_so_with_the_nearest_as_a_hint():
    rig = bench(thruster=THRUSTERS[:1])
    rig.model.predict = lambda view: Prediction([], "unlike any label", nearest="slight")
    (alarm,) = send(rig, noise(2 * RATE)).on("alarm")
    assert (alarm.label, alarm.severity) == ("unknown_fault", "warning")
    assert "the nearest is slight" in alarm.text


def test_a_thruster_that_was_stopped_and_then_clips_is_not_called_dead():
    rig = bench(thruster=(Thruster(name="port", model="puppet", channel="pwm5"),))
    signal = noise(9 * RATE).clip(-1, 1)
    signal[:, : 4 * RATE] = noise(4 * RATE) / 1000
    for packet in offline.packets(signal, RATE, 640):
        values = swimming(packet.t) | {"pwm5": 1700.0 if packet.t > 4 else 1500.0}
        rig.handle(NavSample(values=values, t=packet.t, at=packet.at))
        rig.handle(replace(packet, thruster="port"))
    assert "no_thrust" not in rig.standing.values()
