"""A latched alarm that nobody acknowledges does not hide the return of its condition."""

from hypothesis import given, settings
from hypothesis import strategies as st

from auvdiag.engine.alarms.lifecycle import MOST_CALM_S
from auvdiag.models.model import Prediction
from rig import Puppet, Rig


def spells(*plan):
    rig = Rig().run(3)
    for label, seconds in plan:
        rig.model.say(**{label: 1})
        rig.run(seconds)
    return rig


def shown(rig):
    return [(alarm.id, alarm.label, alarm.holds) for alarm in rig.run(1.1).on("status")[-1].alarms]


def test_an_alarm_says_whether_its_condition_holds_whatever_its_acknowledgement():
    assert shown(spells(("severe", 3), ("normal", 3))) == [("nav-1", "severe", False)]
    rig = spells(("severe", 3))
    rig.control("ack", "nav-1")
    assert shown(rig) == [("nav-1", "severe", True)]


def test_a_return_is_raised_before_the_alarm_that_ended_gives_way():
    rig = spells(("severe", 3), ("normal", 5), ("severe", 3))
    assert [(each.event, each.id, each.reason, each.returns) for each in rig.on("alarm")] == [
        ("raised", "nav-1", None, 0),
        ("raised", "nav-2", None, 1),
        ("cleared", "nav-1", "superseded", 0),
    ]


def test_a_milder_return_leaves_the_graver_alarm_to_be_acknowledged():
    rig = spells(("severe", 3), ("normal", 5), ("weight", 5))
    assert shown(rig) == [("nav-1", "severe", False), ("nav-2", "weight", True)]
    rig.control("ack", "nav-1")
    assert shown(rig) == [("nav-2", "weight", True)]


def test_a_condition_that_comes_and_goes_becomes_one_that_holds():
    rig = spells(*[("severe", 2), ("normal", 5)] * 12)
    assert shown(rig) == [("nav-2", "severe", True)]


def test_a_probe_that_is_wet_again_is_a_new_leak():
    rig = Rig().run(2, leak=1.0).run(70, leak=0.0).run(2, leak=1.0)
    assert rig.raised == [("hull", "leak")] * 2


class Baseline(Puppet):
    def __init__(self):
        super().__init__(labels=("normal", "anomaly"), role="baseline", costs=(), channels=("roll",))

    def predict(self, view):
        return Prediction([0.0, 1.0], blame=[9.0]) if view.values[0, -1] > 40 else Prediction([1.0, 0.0])


def test_an_anomaly_at_launch_does_not_hide_a_later_one_of_the_same_sensor():
    rig = Rig(Baseline())
    for _ in range(2):
        rig.run(6, lambda t: {"roll": 45 + t % 1}).run(20)
    assert rig.raised == [("nav", "anomaly")] * 2


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from(["severe", "slight", "weight"]), st.sampled_from([1, 4, 15, 65])),
        min_size=2,
        max_size=7,
    )
)
def test_every_return_is_an_event_and_alarms_do_not_pile_up(plan):
    rig, ended = Rig().run(3), True
    for label, calm_s in plan:
        before = len(rig.raised)
        rig.model.say(**{label: 1})
        assert any(holds for *_, holds in shown(rig.run(4)))
        assert len(rig.raised) - before == ended
        rig.model.say(normal=1)
        alarms = rig.run(calm_s).engine.status(rig.now).alarms
        ended = not any(alarm.holds for alarm in alarms)
        assert ended or calm_s < MOST_CALM_S
        assert 1 <= len(alarms) == len({alarm.severity for alarm in alarms})
