"""A sensor's alarm says that a model has stopped only if it has."""

import pytest

from auvdiag.channels import ACCELERATIONS, RATES
from auvdiag.simulator.rov import dive
from hovering import Flown, edited


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        (("voltage",), None),
        (("current",), None),
        (("roll",), None),
        (("yaw_rate",), None),
        (("pwm1",), "Diagnosis by parts has stopped"),
        ((*RATES, *ACCELERATIONS, "depth"), "has stopped. "),
    ],
)
def test_the_alarm_on_a_lost_channel_tells_whether_the_parts_are_still_judged(lost, said):
    flown = Flown(edited(dive(20, seed=3), lambda t, values: dict.fromkeys(lost if t > 10 else ())))
    text = flown.alarms[0].text
    assert flown.diagnoses[-1].state == ("unknown" if said else "ok")
    assert said in text if said else "Diagnosis" not in text
