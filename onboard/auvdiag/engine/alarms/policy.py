"""What each of a model's labels costs, how much evidence it needs, and what to do about it."""

from typing import NamedTuple

from auvdiag.messages import Severity
from auvdiag.models.card import UNKNOWN_FAULT, Card
from auvdiag.settings import Alarms, Label
from auvdiag.vehicle.parts import LABELS

# With the first paper's costs, severe propeller damage is critical and slight damage a warning.
CRITICAL_COST = 0.8
WARNING_COST = 0.4
UNNAMED = ("anomaly", UNKNOWN_FAULT)

ADVICE = {name: label.advice for name, label in LABELS.items()} | {
    "propeller_severe": "Abort the dive and surface.",
    "propeller_slight": "Reduce thrust, and inspect the propellers after the dive.",
    "entangled": "Stop this thruster and clear it.",
    "loose_mount": "Reduce this thruster's speed, and check its bolts.",
    "unbalance": "Reduce this thruster's speed, and inspect its blades.",
    "two_blade_unbalance": "Reduce this thruster's speed, and inspect its blades.",
    UNKNOWN_FAULT: "Reduce speed, and inspect the vehicle: the nearest label is only a hint.",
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


class Policy(NamedTuple):
    # One for each label, in the model's order.
    rules: list[Rule]
    costs: list[float]
    normal: int
    false_alarm_cost: float


def rule(label: str, cost: float, threshold: float, alarms: Alarms) -> Rule:
    """A model's own figures for a label, with what the configuration puts in their place."""
    given = alarms.labels.get(label, Label())
    cost = cost if given.cost is None else given.cost
    severity = given.severity or _severity(label, cost)
    advice = given.advice or ADVICE.get(label) or ADVICE_BY_SEVERITY[severity]
    return Rule(label, cost, given.threshold or alarms.threshold or threshold, severity, advice)


def make_policy(rules: list[Rule], normal: int, false_alarm_cost: float, alarms: Alarms) -> Policy:
    cost = false_alarm_cost if alarms.false_alarm_cost is None else alarms.false_alarm_cost
    return Policy(rules, [each.cost for each in rules], normal, cost)


def card_policy(card: Card, alarms: Alarms) -> Policy:
    rules = [
        rule(label, cost, card.thresholds.get(label, card.threshold), alarms)
        for label, cost in zip(card.labels, card.miss_costs, strict=True)
    ]
    return make_policy(rules, card.normal, card.false_alarm_cost, alarms)


def _severity(label: str, cost: float) -> Severity:
    # Control software ends the dive on `critical`, which is too much for what is merely unusual.
    if label in UNNAMED:
        return "warning"
    return "critical" if cost >= CRITICAL_COST else "warning" if cost >= WARNING_COST else "advisory"
