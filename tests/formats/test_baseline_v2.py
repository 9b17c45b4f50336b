"""A baseline of format 2, of a finned vehicle, and three of its dives. They are never regenerated."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.events import AutopilotReport
from auvdiag.models.model import load_model
from logs import changed, raised, without

MODEL = Path(__file__).with_name("v2") / "finned-baseline.onnx"


def dive(name):
    """Each lasts 130 s, and a fault begins at 70 s."""
    return list(recordings.samples(MODEL.with_name(f"finned-{name}.csv.gz")))


def alarms(log):
    return [alarm for _, alarm in raised([AutopilotReport(at=0.0, mode="SURVEY"), *log], load_model(MODEL))]


@pytest.mark.parametrize(
    ("name", "labels"), [("healthy", []), ("aground", ["stuck"]), ("jammed", ["not_following"])]
)
def test_it_still_names_what_it_named(name, labels):
    assert [alarm.label for alarm in alarms(dive(name)) if alarm.part][:1] == labels


def test_it_still_explains_an_anomaly():
    log = [replace(it, values=it.values | {"roll": it.values["roll"] + 20}) for it in dive("healthy")[:40]]
    (alarm,) = alarms(log)
    assert alarm.label == "anomaly"
    assert (alarm.measured["roll"], alarm.expected["roll"]) == pytest.approx((20, 0), abs=1.5)


@pytest.mark.parametrize("lacking", [("depth",), ("rpm", "elevator")])
def test_it_goes_on_without_some_channels(lacking):
    log = without(dive("healthy")[:60], lacking)
    assert alarms(log) == []
    (alarm,) = alarms(changed(log, lambda it, _: it | {"roll": it["roll"] + 20}))
    assert (alarm.label, alarm.channels) == ("anomaly", ("roll",))
