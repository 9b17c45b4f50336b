"""What a replay's models watch and know, as a report needs it."""

from typing import NamedTuple

from auvdiag.channels import PWMS
from auvdiag.engine.setup import PARTS, Setup
from auvdiag.models.card import UNKNOWN_FAULT, Card
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.parts import LABELS


class Watched(NamedTuple):
    # By source.
    cards: dict[str, Card]
    # Each thruster's command, by its configured name or else its output's number. With no model of them, all.
    thrusters: dict[str, str]
    pwm_stopped: float | None = None

    @classmethod
    def of(cls, setup: Setup) -> "Watched":
        cards = setup.cards()
        parts = cards[PARTS].parts if PARTS in cards else None
        named = {each.channel: each.name for each in setup.settings.thruster}
        thrusters = {
            named.get(name) or Thrusters.part(name): name for name in (parts.commands if parts else PWMS)
        }
        stated = [parts.pwm_stopped if parts else setup.settings.sensors.pwm_stopped]
        stated += [card.pwm_stopped for card in cards.values()]
        return cls(cards, thrusters, next((each for each in stated if each is not None), None))

    @property
    def healthy(self) -> dict[str, tuple[float, float]]:
        return {name: band for card in self.cards.values() for name, band in card.healthy.items()}

    def faults(self, source: str) -> list[str]:
        """The labels that a source can raise."""
        card = self.cards[source]
        if source == PARTS and card.parts:
            lacking = ("added_weight", "lost_weight") * (not card.parts.buoyancy)
            lacking += ("high_resistance",) * (not card.parts.battery_ohms)
            lacking += ("current_scale",) * ("current" not in card.parts.axes)
            return [label for label in LABELS if label not in lacking]
        others = {UNKNOWN_FAULT: card.open_set, "stuck": card.propulsion, "not_following": card.actuators}
        own = [label for index, label in enumerate(card.labels) if index != card.normal]
        return own + [label for label, known in others.items() if known]
