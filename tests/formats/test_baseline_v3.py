"""A baseline of format 3, of the finned vehicle whose dives are in v2. It is never regenerated."""

from pathlib import Path

import pytest

from auvdiag import recordings
from auvdiag.models.model import load_model
from logs import anomalies, changed, without

MODEL = Path(__file__).with_name("v3") / "finned-baseline.onnx"
HEALTHY = list(recordings.samples(Path(__file__).with_name("v2") / "finned-healthy.csv.gz"))


def rolled(log, change):
    return changed(log, lambda it, _: it | {"roll": change(it["roll"])})


@pytest.mark.parametrize("lacking", [(), ("depth",), ("rudder", "rudder_command")])
def test_it_still_explains_an_anomaly(lacking):
    model, log = load_model(MODEL), without(HEALTHY[:60], lacking)
    assert anomalies(log, model) == []
    ((_, alarm),) = anomalies(rolled(log, lambda roll: roll + 20), model)
    assert (alarm.measured["roll"], alarm.expected["roll"]) == pytest.approx((20, 0), abs=1.5)


def test_it_still_accepts_a_quieter_sensor():
    assert anomalies(rolled(HEALTHY[:90], lambda roll: roll / 20), load_model(MODEL)) == []
