"""What a model said of held-out recordings when they were played through the engine."""

from collections.abc import Sequence

from msgspec import Struct, structs

from auvdiag.engine import offline
from auvdiag.events import Sample, Tick, VibPacket
from auvdiag.learn.labels import Span
from auvdiag.messages import AlarmChange, Diagnosis
from auvdiag.models.card import UNKNOWN_FAULT, Fill
from auvdiag.models.model import Model
from auvdiag_training.dataset import Recording
from auvdiag_training.packet_loss import Pattern

# A model's alarms that name no fault.
UNNAMED = (UNKNOWN_FAULT, "unfamiliar_data")


class Trial(Struct, frozen=True):
    """One diagnosis."""

    recording: str
    truth: str
    # What was done to the recording. It names a row of the tables.
    condition: str
    # None where the engine gave no verdict, or said that the fault was unlike any label.
    label: str | None
    probabilities: dict[str, float] | None
    novel: bool
    loss: tuple[Fill, Pattern, float] | None = None


class Outcome(Struct):
    """The alarms of one labelled span."""

    recording: str
    truth: str
    condition: str
    # From its start to the model's first alarm, or else to its end.
    seconds: float = 0.0
    # The labels of the model's alarms in turn, and whether a sensor check alarmed.
    alarms: list[str] = []
    other_alarms: bool = False


class Scores(Struct):
    trials: list[Trial] = []
    outcomes: list[Outcome] = []

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.trials + other.trials, self.outcomes + other.outcomes)

    def under(self, condition: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.condition == condition]


def trial(recording: Recording, span: Span, condition: str, said: Diagnosis) -> Trial:
    novel = said.reason_code == UNKNOWN_FAULT
    return Trial(recording.name, span.label, condition, said.label, said.probabilities, novel)


def play(
    recording: Recording, samples: Sequence[Sample], model: Model, condition: str
) -> tuple[list[tuple[float, Trial]], list[Outcome]]:
    """Every diagnosis in a labelled span with its receive time, and the outcome of each span."""
    named = (structs.replace(it, thruster="thruster") if type(it) is VibPacket else it for it in samples)
    outcomes: dict[float, Outcome] = {}
    trials = []
    for event, messages in offline.run(named, offline.setup_for(model)):
        span = next((it for it in recording.spans if it.from_s <= event.at < it.to_s), None)
        if span is None or not messages:
            continue
        outcome = outcomes.setdefault(span.from_s, Outcome(recording.name, span.label, condition))
        if not outcome.alarms:
            outcome.seconds = event.at - max(span.from_s, samples[0].at)
        for _, body in messages:
            if isinstance(body, Diagnosis) and type(event) is not Tick and body.state != "starting":
                trials.append((event.at, trial(recording, span, condition, body)))
            elif isinstance(body, AlarmChange) and body.event != "cleared":
                if body.label in (*model.card.labels, *UNNAMED):
                    outcome.alarms.append(body.label)
                else:
                    outcome.other_alarms = True
    return trials, list(outcomes.values())
