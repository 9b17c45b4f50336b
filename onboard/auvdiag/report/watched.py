"""What a replay's models watch and know, as a report needs it."""

from typing import NamedTuple

from auvdiag.channels import PWMS
from auvdiag.engine.monitors.parts import LABELS
from auvdiag.engine.setup import Setup, uses
from auvdiag.models.card import UNKNOWN_FAULT, Card


class Watched(NamedTuple):
    # By source.
    cards: dict[str, Card]
    # Each thruster's command, by its configured name or else its output's number. With no model of them, all.
    thrusters: dict[str, str]

    @classmethod
    def of(cls, setup: Setup) -> "Watched":
        cards = {use.source: setup.models[use.model].card for use in uses(setup.settings)}
        cards |= {"parts": card for card in cards.values() if card.parts}
        parts = cards["parts"].parts if "parts" in cards else None
        named = {each.channel: each.name for each in setup.settings.thruster}
        commands = parts.thrusters if parts else PWMS
        return cls(cards, {named.get(name) or f"thruster{PWMS.index(name) + 1}": name for name in commands})

    @property
    def healthy(self) -> dict[str, tuple[float, float]]:
        return {name: band for card in self.cards.values() for name, band in card.healthy.items()}

    def faults(self, source: str) -> list[str]:
        """The labels that a source can raise."""
        card = self.cards[source]
        if source == "parts" and card.parts:
            lacking = ("added_weight", "lost_weight") * (not card.parts.buoyancy)
            lacking += ("high_resistance",) * (not card.parts.battery_ohms)
            return [label for label in LABELS if label not in lacking]
        others = {UNKNOWN_FAULT: card.open_set, "stuck": card.stuck, "not_following": card.actuators}
        own = [label for index, label in enumerate(card.labels) if index != card.normal]
        return own + [label for label, known in others.items() if known]
