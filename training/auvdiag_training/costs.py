"""The cost matrix, costs[true][predicted], and the TOML file in which a user states it.

leak = 5                               # the cost of taking a leak for normal
normal = { leak = 0.1 }                # or a whole row, by predicted label
"""

from pathlib import Path

import msgspec

from auvdiag.errors import FileError
from auvdiag.models.card import Cost

Costs = tuple[tuple[float, ...], ...]
Stated = dict[str, dict[str, float]]


def read_costs(path: Path, labels: tuple[str, ...]) -> Stated:
    try:
        rows = msgspec.toml.decode(path.read_bytes())
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FileError(path, f"not a TOML file of costs ({error})") from error
    stated: Stated = {true: {} for true in rows}
    for true, row in rows.items():
        for predicted, cost in (row if isinstance(row, dict) else {"normal": row}).items():
            if unknown := {true, predicted} - {*labels, "normal"}:
                raise FileError(path, f"{min(unknown)!r} is not one of the labels {', '.join(labels)}")
            try:
                stated[true][predicted] = msgspec.convert(cost, Cost)
            except msgspec.ValidationError as error:
                raise FileError(path, f"the cost of {true!r} must be a number from 0 to 1e9") from error
            if true == predicted and cost:
                raise FileError(path, f"{true!r} diagnosed as itself is correct, and must cost 0")
    return stated


def cost_matrix(labels: tuple[str, ...], stated: Stated) -> Costs:
    """Where not stated, a missed fault costs 1 and any other mistake nothing."""
    return tuple(
        tuple(
            stated.get(true, {}).get(predicted, float(predicted == "normal" != true)) for predicted in labels
        )
        for true in labels
    )
