"""What learning sees is what the daemon shows a model."""

import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from auvdiag.engine import learning, offline
from auvdiag.events import NavSample
from auvdiag.settings import Thruster
from rig import Puppet, Rig, swimming

FAILURES = [{}, {"roll": 1.0}, {"roll": None}, {"roll": 9e9}, {"depth": 5.0}, {"armed": False}]


def read(view):
    return view.values if view.real is None else np.where(view.real, view.values, np.nan)


@settings(max_examples=30)
@given(st.integers(0, 999), st.floats(0, 0.7), st.sampled_from(FAILURES), st.booleans())
def test_windows_and_segments_equal_the_daemons_under_loss_and_failed_sensors(seed, loss, failure, reboot):
    chance, samples = random.Random(seed), []
    for step in range(800):
        values = swimming(step / 20) | {"armed": True} | (failure if 200 < step < 400 else {})
        seq = step - 600 if reboot and step >= 600 else step
        if chance.random() >= loss:
            samples.append(NavSample(values=values, t=seq / 20, seq=seq, at=step / 20))
    rig, times = Rig(Puppet(window=80, context="armed")), []
    for sample in samples:
        rig.handle(sample)
        times += [sample.at] * (len(rig.model.views) - len(times))
    live, card = rig.model.views, rig.model.card
    assert len(live) > 30
    for learnt, shown in zip(learning.windows(samples, card), live, strict=True):
        np.testing.assert_array_equal(learnt.values, shown.values)
    cut = {
        at: segment.values[:, max(0, end + 1 - card.window) : end + 1]
        for segment in learning.segments(samples, card)
        for end, at in enumerate(segment.at_s.tolist())
    }
    for at, shown in zip(times, live, strict=True):
        assert np.array_equal(cut[at], read(shown), equal_nan=True)


@settings(max_examples=20)
@given(st.sets(st.integers(0, 39), max_size=8), st.sampled_from([3, 30, 3000]))
def test_frames_equal_the_daemons_under_loss_and_in_weak_whole_counts(lost, amplitude):
    counts = np.rint(amplitude * np.sin(np.arange(20_000) / 40)).astype("<i2")
    counts[8000:12_000] = 0
    packets = [
        replace(packet, thruster="port", dtype="<i2", data=counts[packet.seq * 500 :][:500].tobytes())
        for packet in offline.packets(counts[None], 12_800, 500)
        if packet.seq not in lost
    ]
    puppet = Puppet(kind="vibration", channels=("x",), rate_hz=12_800, min_rate_hz=12_800, window=1024)
    rig = Rig(puppet, navigation=None, thruster=(Thruster(name="port", model="puppet"),))
    for packet in packets:
        rig.handle(packet)
    assert len(puppet.views) > 3
    learnt = [view.values for view in learning.windows(packets, puppet.card)]
    np.testing.assert_array_equal(learnt, [view.values for view in puppet.views])
