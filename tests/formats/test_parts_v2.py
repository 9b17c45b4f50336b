"""A baseline of format 2 with parts, learnt from the simulated six-thruster frame. Never regenerated."""

from pathlib import Path

from auvdiag.engine import offline
from auvdiag.models.model import load_model
from auvdiag.simulator.rov import Design, Fault, dive

MODEL = Path(__file__).with_name("v2") / "hovering-baseline.onnx"


def test_it_still_names_a_dead_thruster():
    samples = dive(50, seed=3, design=Design("six"), faults=[Fault("no_thrust", 25, thruster=2)])
    alarms = [body for topic, body in offline.diagnose(samples, load_model(MODEL)) if topic == "alarm"]
    assert [(alarm.part, alarm.label) for alarm in alarms if alarm.source == "parts"][-1] == (
        "thruster2",
        "no_thrust",
    )
