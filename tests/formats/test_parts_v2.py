"""Baselines of format 2 with parts, learnt by 0.2.0 from the simulated six-thruster frame. Never regenerated.

The vehicle of `parts-baseline.onnx` has a steep thrust curve, and its sensors lag its commands by 0.3 s
more than usual. In `parts-dive.csv.gz`, thruster 5 loses half its thrust at 30 s and thruster 2 dies at 65
s. `parts-said.csv` holds what 0.2.0 published for that dive. Only published messages are compared, so the
filter may change, but not the meaning of what is stored.
"""

from pathlib import Path

import numpy as np
import pytest

from auvdiag import recordings
from auvdiag.engine import offline
from auvdiag.models.model import load_model
from auvdiag.simulator.rov import Design, Fault, dive

FILES = Path(__file__).with_name("v2")
RELEASED = np.genfromtxt(FILES / "parts-said.csv", delimiter=",", names=True)
ONSETS_S = (30, 65)
# The seconds at which 0.2.0 raised each alarm.
ALARMS = {("thruster5", "weak_thrust"): 36.9, ("thruster2", "no_thrust"): 68.4}
# Retuning the filter moves these by about 0.05 A and 0.01. A step of another length moves the first by 0.3 A
# or more, and a thrust curve or a delay that is misread moves the second by 0.09 or more.
MEAN_AMPS, MEAN_SHARE = 0.2, 0.04


@pytest.fixture(scope="module")
def said():
    model = load_model(FILES / "parts-baseline.onnx")
    return list(offline.diagnose(recordings.samples(FILES / "parts-dive.csv.gz"), model))


def differences(said, column, read):
    """From what was released, of the latest message at each of its times, where both give a figure."""
    bodies = [body for topic, body in said if topic == "fault.parts" and body.t is not None]
    latest = np.searchsorted([body.t for body in bodies], RELEASED["t"], "right") - 1
    found = np.array([read(bodies[index]) for index in latest], float) - RELEASED[column]
    assert np.isfinite(found).sum() > 0.7 * np.isfinite(RELEASED[column]).sum()
    # How a filter takes up a fault in its first seconds is its own affair.
    is_settled = np.all([(RELEASED["t"] < at) | (RELEASED["t"] > at + 10) for at in ONSETS_S], axis=0)
    return np.abs(found[np.isfinite(found) & is_settled])


def test_it_names_what_it_named_about_as_soon(said):
    alarms = [body for topic, body in said if topic == "alarm" and body.source == "parts"]
    assert {alarm.part: alarm.label for alarm in alarms} == dict(ALARMS.keys())
    for (part, _), released_s in ALARMS.items():
        assert next(alarm.t for alarm in alarms if alarm.part == part) == pytest.approx(released_s, abs=5)


def test_it_expects_the_current_that_it_expected(said):
    amps = differences(said, "expected_current", lambda body: (body.expected or {}).get("current"))
    assert amps.mean() < MEAN_AMPS


def test_it_estimates_the_shares_that_it_estimated(said):
    errors = [
        differences(said, name, lambda body, name=name: body.parts[name].estimate)
        for name in RELEASED.dtype.names[2:]
    ]
    assert np.concatenate(errors).mean() < MEAN_SHARE


def test_an_earlier_one_still_names_a_dead_thruster():
    samples = dive(50, seed=3, design=Design("six"), faults=[Fault("no_thrust", 25, thruster=2)])
    said = offline.diagnose(samples, load_model(FILES / "hovering-baseline.onnx"))
    alarms = [body for topic, body in said if topic == "alarm" and body.source == "parts"]
    assert (alarms[-1].part, alarms[-1].label) == ("thruster2", "no_thrust")
