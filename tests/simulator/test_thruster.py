import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.simulator.thruster import FAULTS, RATE_HZ, spin


def in_g(packets):
    return np.hstack([packet.counts() * packet.scale for packet in packets])


def order_level(signal, order):
    """RMS on the x axis within 10% of an order of 3000 r/min."""
    hz = np.fft.rfftfreq(signal.shape[1], 1 / RATE_HZ)
    return np.linalg.norm(np.fft.rfft(signal[0])[abs(hz / (50 * order) - 1) < 0.1])


def test_a_healthy_thruster_is_loudest_at_the_blade_rate():
    signal = in_g(spin(1, seed=1, rpm=3000))
    assert max(range(1, 9), key=lambda order: order_level(signal, order)) == 4


@pytest.mark.parametrize(("fault", "order"), [("unbalance", 1), ("two_blade_unbalance", 2)])
def test_an_unbalance_raises_its_order_in_step_with_severity(fault, order):
    healthy, slight, severe = (
        order_level(in_g(spin(1, seed=1, rpm=3000, fault=fault, severity=severity)), order)
        for severity in (0, 0.5, 1)
    )
    assert 3 * healthy < slight < severe / 1.5


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_nothing_before_it_begins(fault):
    healthy = in_g(spin(1, seed=2))
    faulty = in_g(spin(1, seed=2, fault=fault, fault_at_s=0.6))
    onset = round(0.6 * RATE_HZ)
    assert np.array_equal(healthy[:, :onset], faulty[:, :onset])
    assert (healthy - faulty)[:, onset:].std() > 0.03


@given(st.integers(20, 5000), st.integers(1, 3))
def test_the_signal_is_the_same_however_it_is_packed(packet_samples, axes):
    packets = list(spin(0.3, seed=3, packet_samples=packet_samples, axes=axes))
    assert np.array_equal(in_g(packets), in_g(spin(0.3, seed=3))[:axes])
    assert [packet.t for packet in packets] == [n * packet_samples / RATE_HZ for n in range(len(packets))]


def test_a_run_can_be_endless():
    assert [packet.seq for packet in itertools.islice(spin(math.inf, seed=0), 30)] == list(range(30))


def test_an_unknown_fault_is_refused_by_name():
    with pytest.raises(ValueError, match="'rust'"):
        next(spin(1, seed=0, fault="rust"))
