"""A baseline of format 3, learnt from the toy finned vehicle. It is never regenerated."""

from pathlib import Path

import pytest

from auvdiag.models.model import load_model
from toy_vehicles import anomalies, changed, torpedo, without

MODEL = Path(__file__).with_name("v3") / "finned-baseline.onnx"


def rolled(log, change):
    return changed(log, lambda it, _: it | {"roll": change(it["roll"])})


@pytest.mark.parametrize("lacking", [(), ("depth",), ("rudder", "rudder_command")])
def test_it_still_explains_an_anomaly(lacking):
    model, log = load_model(MODEL), without(torpedo(60, 5), lacking)
    assert anomalies(log, model) == []
    ((_, alarm),) = anomalies(rolled(log, lambda roll: roll + 20), model)
    assert (alarm.measured["roll"], alarm.expected["roll"]) == pytest.approx((20, 0), abs=1.5)


def test_it_still_accepts_a_quieter_sensor():
    assert anomalies(rolled(torpedo(90, 5), lambda roll: roll / 20), load_model(MODEL)) == []
