"""What each of a model's labels costs, how much evidence it needs, and what to do about it."""

from typing import NamedTuple

from auvdiag.messages import Severity
from auvdiag.models.card import Card
from auvdiag.settings import Alarms, Label

# With the first paper's costs, severe propeller damage is critical and slight damage a warning.
CRITICAL_COST = 0.8
WARNING_COST = 0.4

ADVICE = {
    "added_weight": "Check buoyancy, and look for a leak or a snagged load.",
    "depth_sensor_bias": "Distrust the depth, keep clear of the bottom, and zero the sensor at the surface.",
    "propeller_severe": "Abort the dive and surface.",
    "propeller_slight": "Reduce thrust, and inspect the propellers after the dive.",
    "entangled": "Stop this thruster and clear it.",
    "loose_mount": "Reduce this thruster's speed, and check its bolts.",
    "unbalance": "Reduce this thruster's speed, and inspect its blades.",
    "two_blade_unbalance": "Reduce this thruster's speed, and inspect its blades.",
    "anomaly": "Check the channels named, and consider ending the dive.",
}
ADVICE_BY_SEVERITY = {
    "critical": "End the dive and inspect the vehicle.",
    "warning": "Reduce speed, and inspect the vehicle after the dive.",
    "advisory": "Inspect the vehicle after the dive.",
}


class Rule(NamedTuple):
    label: str
    cost: float
    threshold: float
    severity: Severity
    advice: str


def rules(card: Card, alarms: Alarms) -> list[Rule]:
    """One for each label, in the model's order."""
    made = []
    for label, own_cost in zip(card.labels, card.miss_costs, strict=True):
        given = alarms.labels.get(label, Label())
        cost = own_cost if given.cost is None else given.cost
        severity = given.severity or _severity(cost)
        threshold = given.threshold or alarms.threshold or card.threshold
        advice = given.advice or ADVICE.get(label) or ADVICE_BY_SEVERITY[severity]
        made.append(Rule(label, cost, threshold, severity, advice))
    return made


def _severity(cost: float) -> Severity:
    return "critical" if cost >= CRITICAL_COST else "warning" if cost >= WARNING_COST else "advisory"
