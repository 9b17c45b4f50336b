"""What a model file holds: what it watches, and how much evidence each of its alarms takes."""

from collections.abc import Iterable, Iterator

from auvdiag.models.card import UNKNOWN_FAULT, Card
from auvdiag.tables import table
from auvdiag.text import printable

TITLES = ("LABEL", "COST", "THRESHOLD", "LEAST PROBABILITY", "SECONDS IF CERTAIN")


def model_text(card: Card, facts: Iterable[tuple[str, str]]) -> str:
    window_s = card.window / card.rate_hz
    lines = [f"{card.name}: a {card.kind} {card.role} that judges {window_s:.3g} s at a time"]
    lines += [f"  {heading}: {text}" for heading, text in facts]
    legend = "Evidence for a label grows above its least probability, and alarms at its threshold."
    return "\n".join([*(printable(line, 2000) for line in lines), "", table(TITLES, _alarms(card)), legend])


def describe_classifier(card: Card) -> Iterator[tuple[str, str]]:
    yield "watches", f"{', '.join(card.channels)} at {card.rate_hz:g} Hz"
    match card.origin:
        case {"scores": {"held_out": {"balanced_accuracy": float(score), "chance": float(chance), **more}}}:
            on = f"{more.get('recordings')} recordings in {more.get('folds')} folds"
            yield "held out", f"{score:.1%} balanced accuracy on {on}, where chance is {chance:.0%}"
    yield from ((key, value) for key, value in card.origin.items() if isinstance(value, str))


def _alarms(card: Card) -> Iterator[tuple[str | None, ...]]:
    for index, (label, cost) in enumerate(zip(card.labels, card.miss_costs, strict=True)):
        threshold = card.thresholds.get(label, card.threshold)
        if index != card.normal and cost:
            least = card.false_alarm_cost / (card.false_alarm_cost + cost)
            yield label, f"{cost:g}", f"{threshold:.3g}", f"{least:.2f}", f"{threshold / cost:.2f}"
        elif index != card.normal:
            yield label, "0", None, None, "never"
    if card.open_set:
        threshold = card.thresholds.get(UNKNOWN_FAULT, card.threshold)
        yield UNKNOWN_FAULT, None, f"{threshold:.3g}", None, f"{threshold:.2f}"
