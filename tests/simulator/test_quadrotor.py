import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auvdiag.errors import AuvdiagError
from auvdiag.simulator.quadrotor import FAULTS, dive
from auvdiag.simulator.sensors import HPA_PER_M
from traces import traces


def flown(seconds, **options):
    return traces(dive(seconds, **options))


@settings(max_examples=15)
@given(st.integers(0, 10**9))
def test_a_healthy_dive_leaves_the_surface_upright_with_depth_and_pressure_agreeing(seed):
    log = flown(40, seed=seed)
    assert abs(log["depth"][0]) < 0.02
    assert log["depth"][400:].min() > 0.5
    assert np.ptp(log["depth"] - log["pressure"] / HPA_PER_M) < 0.05
    assert np.abs(log["roll"]).max() < 5
    assert log["accel_z"].mean() == pytest.approx(-9.8, abs=0.1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_nothing_before_it_begins(fault):
    healthy, faulty = list(dive(6, seed=3)), list(dive(6, seed=3, fault=fault, fault_at_s=5))
    assert healthy[:100] == faulty[:100]
    assert healthy[100:] != faulty[100:]


def test_each_fault_shows_mid_dive():
    logs = {fault: flown(40, seed=1, fault=fault, fault_at_s=20) for fault in (None, *FAULTS)}
    shake = {fault: np.abs(np.diff(log["accel_y"][500:])).mean() for fault, log in logs.items()}
    assert shake["propeller_severe"] > 2 * shake["propeller_slight"] > 4 * shake[None]
    assert logs["added_weight"]["roll"][500:].mean() > 5
    biased = logs["depth_sensor_bias"]
    gap = biased["depth"] - biased["pressure"] / HPA_PER_M
    assert gap[400:].mean() - gap[:400].mean() > 0.14


def test_an_unknown_fault_is_refused_by_name():
    with pytest.raises(AuvdiagError, match="no fault 'leak'"):
        next(dive(1, seed=0, fault="leak"))
