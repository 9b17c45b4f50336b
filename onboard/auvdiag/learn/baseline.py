"""The one recipe for a navigation baseline: leave out the unsound logs, test on the rest, and learn."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from auvdiag.errors import AuvdiagError
from auvdiag.learn.anomaly.navigation import choose, learn_surveyed
from auvdiag.learn.logs import Log
from auvdiag.learn.selftest import faulty, strangers
from auvdiag.learn.selftest.folds import CrossValidation
from auvdiag.learn.selftest.outcome import calibrate, conclude
from auvdiag.learn.survey import Survey
from auvdiag.models.model import Model
from auvdiag.models.save import assemble

# One faulty log can hide another, so the rest are tested again. Faults are looked for this often at most.
MAX_ROUNDS = 3
# An error lists this many logs.
MAX_LISTED = 5


def learn_baseline(
    logs: Sequence[Log],
    name: str = "baseline",
    ignore: Collection[str] = (),
    declared_commands: Collection[str] = (),
    report: bool = True,
) -> Model:
    """Stretches of one recording have one name, and are left out together.

    Without `report` the model diagnoses the same, but no faults are injected and its card has no self-test.
    """
    unsound: dict[str, str] = {}
    rounds = 0
    while sound := [log for log in logs if log.name not in unsound]:
        survey, validation = Survey(sound, [log.name for log in sound], ignore), None
        if not unsound:
            # A misspelt channel is refused before the long work.
            choose(survey, declared_commands)
        found = strangers.without_diving(survey) or strangers.of_other_vehicles(survey)
        if not found and not isinstance(survey.parts.whole, str):
            validation, rounds = CrossValidation(survey, sound), rounds + 1
            found = faulty.find(validation) if rounds <= MAX_ROUNDS else {}
        if found:
            unsound |= found
            continue
        graph, card = learn_surveyed(survey, name, declared_commands)
        if validation and card.parts:
            calibration = calibrate(validation)
            outcome = conclude(validation, calibration) if report else None
            card = replace(card, parts=replace(card.parts, caution=calibration.caution), self_test=outcome)
        return assemble(graph, replace(card, origin=card.origin | {"unsound": unsound}))
    listed = [f"{log}: {why}" for log, why in unsound.items()]
    more = [f"and {len(listed) - MAX_LISTED} more"] * (len(listed) > MAX_LISTED)
    raise AuvdiagError(". ".join(["no sound dive is left to learn from", *listed[:MAX_LISTED], *more]))
