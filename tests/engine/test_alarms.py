import pytest

from auvdiag.events import Control
from auvdiag.settings import Alarms, Label
from rig import Rig


def suffering(seconds=5, rig=None, **probabilities):
    rig = (rig or Rig()).run(3)
    rig.model.say(**probabilities)
    return rig.run(seconds)


def recovered(rig, seconds=5):
    rig.model.say(normal=1)
    return rig.run(seconds)


def test_risk_is_the_expected_cost_of_carrying_on():
    assert suffering(normal=0.4, weight=0.1, severe=0.2, slight=0.3).last.risk == pytest.approx(0.4)


def test_costlier_faults_alarm_sooner_and_more_severely():
    alarms = [suffering(**{label: 1}).on("alarm")[0] for label in ("severe", "slight", "weight")]
    assert [alarm.severity for alarm in alarms] == ["critical", "warning", "advisory"]
    assert [alarm.t - 3 for alarm in alarms] == pytest.approx([0.5, 0.83, 2.5], abs=0.06)


def test_the_diagnosis_names_the_likeliest_and_the_alarm_the_riskiest():
    rig = suffering(weight=0.7, severe=0.3)
    assert (rig.last.label, rig.standing) == ("weight", {"nav": "severe"})


def test_risk_below_the_cost_of_a_false_alarm_never_alarms():
    assert suffering(60, normal=0.8, severe=0.2).changes == []


def test_a_brief_flicker_does_not_alarm():
    assert recovered(suffering(0.3, severe=1)).changes == []


def test_filled_steps_add_no_evidence():
    rig = suffering(0, severe=1).run(3, keep=lambda step: step % 4 == 0)
    assert rig.on("alarm")[0].t - 3 > 1.7


def test_the_text_says_what_since_when_why_and_what_to_do():
    rig = suffering(rig=Rig(alarms=Alarms(labels={"severe": Label(advice="Come up.")})), severe=1)
    assert (
        rig.on("alarm")[0].text
        == "Severe, since 3.0 s into the dive: diagnosed by the model puppet. Come up."
    )


def test_costs_and_thresholds_are_set_by_label():
    rig = suffering(rig=Rig(alarms=Alarms(labels={"weight": Label(cost=2.0, threshold=4.0)})), weight=1)
    alarm = rig.on("alarm")[0]
    assert (alarm.severity, alarm.risk, alarm.t) == ("critical", 2, pytest.approx(5, abs=0.06))


def test_an_alarm_latches_until_acknowledged_and_no_longer_diagnosed():
    rig = recovered(suffering(severe=1), 30)
    assert (rig.last.state, rig.last.alarms) == ("ok", ["nav-1"])
    rig.control("ack", "nav-1")
    assert [event for event, *_ in rig.run(0.1).changes] == ["raised", "acknowledged", "cleared"]


def test_acknowledging_a_fault_that_persists_does_not_clear_it():
    rig = suffering(severe=1)
    rig.control("ack", "nav-1")
    assert rig.run(30).on("status")[-1].alarms[0].acknowledged
    assert recovered(rig).standing == {}


def test_unknown_and_stale_never_clear_an_alarm_but_a_reset_does():
    rig = suffering(severe=1)
    rig.control("ack", "nav-1")
    rig.model.unfamiliar = "odd"
    assert "nav" in rig.run(20).wait(20).standing
    rig.control("ack", "nav-1", reset=True)
    assert (rig.on("alarm")[-1].event, rig.on("alarm")[-1].reason) == ("cleared", "reset")


def test_escalation_ends_acknowledgement_and_shelving():
    rig = suffering(weight=1)
    rig.control("ack", "nav-1")
    rig.control("shelve", "nav-1", seconds=600)
    alarm = suffering(rig=rig, severe=1).on("alarm")[-1]
    assert (alarm.event, alarm.id, alarm.acknowledged, alarm.shelved_until_s) == (
        "escalated",
        "nav-1",
        False,
        None,
    )


def test_a_relabelled_alarm_keeps_its_severity_and_says_what_it_was():
    alarm = suffering(rig=suffering(severe=1), weight=1).on("alarm")[-1]
    assert (alarm.event, alarm.label, alarm.severity) == ("relabelled", "weight", "critical")
    assert (alarm.earlier_labels, alarm.advice) == (("severe",), "End the dive and inspect the vehicle.")


def test_shelving_expires():
    rig = suffering(severe=1)
    rig.control("shelve", "nav-1", seconds=10)
    assert rig.run(9).changes[-1][0] == "shelved"
    assert rig.run(2).changes[-1][0] == "unshelved"


@pytest.mark.parametrize("seconds", [None, 0, float("nan"), 1e9])
def test_shelving_needs_an_expiry(seconds):
    assert suffering(severe=1).engine.alarms.refusal(Control(op="shelve", id="nav-1", seconds=seconds))


def test_a_second_alarm_gets_a_new_id():
    rig = suffering(severe=1)
    rig.control("ack", "nav-1", reset=True)
    assert rig.run(5).last.alarms == ["nav-2"]


def test_data_that_turns_unfamiliar_is_an_alarm_until_it_is_familiar_again():
    rig = Rig().run(10)
    rig.model.unfamiliar = "odd"
    assert (rig.run(5).last.state, rig.standing) == ("unknown", {"data.nav": "unfamiliar_data"})
    rig.model.unfamiliar = None
    assert rig.run(5).standing == {}


def test_unfamiliar_data_at_the_surface_is_no_alarm():
    rig = Rig().run(10, depth=0.1, pressure=None)
    rig.model.unfamiliar = "odd"
    assert rig.run(30, depth=0.1, pressure=None).changes == []
