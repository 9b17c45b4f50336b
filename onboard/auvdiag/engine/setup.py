"""Settings together with the models that they name, checked against each other."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.models.card import UNKNOWN_FAULT, Card
from auvdiag.models.model import Model, load_model
from auvdiag.settings import Settings
from auvdiag.vehicle import parts

PARTS = "parts"


class Use(NamedTuple):
    stream: str
    source: str
    model: str


class Setup(NamedTuple):
    settings: Settings
    # By the name that the settings use.
    models: dict[str, Model]

    @classmethod
    def load(cls, settings: Settings, loader: Callable[[str], Model] = load_model) -> "Setup":
        models = {name: loader(name) for name in dict.fromkeys(use.model for use in uses(settings))}
        for use in uses(settings):
            card, kind = models[use.model].card, "navigation" if use.stream == "nav" else "vibration"
            if card.kind != kind:
                raise FileError(use.model, f"is a {card.kind} model, and {use.stream} needs a {kind} one")
            if use.source != use.stream and card.role != "baseline":
                raise FileError(use.model, f"is a classifier, so it cannot be the baseline of {use.stream}")
        return cls(settings, models)

    def cards(self) -> dict[str, Card]:
        """By source. A baseline that names parts is two sources."""
        cards = {use.source: self.models[use.model].card for use in uses(self.settings)}
        return cards | ({PARTS: model.card} if (model := self.parts_model()) else {})

    def parts_model(self) -> Model | None:
        models = (self.models[use.model] for use in uses(self.settings))
        return next((model for model in models if model.card.parts), None)

    def check_labels(self) -> None:
        """A misspelt label would leave a cost silently unset."""
        faults = {
            label
            for model in self.models.values()
            for label in model.card.labels
            if label.lower() != "normal"
        }
        faults |= {*parts.LABELS} if self.parts_model() else set()
        for label in self.settings.alarms.labels.keys() - faults - {UNKNOWN_FAULT}:
            known = ", ".join(sorted(faults)) or "none"
            raise AuvdiagError(f"alarms.labels.{label} is no fault label of the models; they have {known}")


def uses(settings: Settings) -> Iterator[Use]:
    streams = [("nav", settings.navigation), *((f"thruster.{each.name}", each) for each in settings.thruster)]
    for stream, section in streams:
        if section and section.model:
            yield Use(stream, stream, section.model)
        if section and section.baseline:
            yield Use(stream, f"anomaly.{stream}", section.baseline)
