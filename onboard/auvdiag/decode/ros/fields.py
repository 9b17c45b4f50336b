"""A message's fields, by paths such as `pose.position.z` and `channels[2]`."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

# Longer arrays are images, scans and covariances, not readings.
MAX_LISTED = 16


def getter(path: str) -> Callable[[Any], Any]:
    """What it returns raises AttributeError, IndexError or TypeError for a message with no such field."""
    steps: list[Callable[[Any], Any]] = [
        itemgetter(int(index)) if index else attrgetter(names)
        for names, index in re.findall(r"(\w[\w.]*)|\[(\d+)\]", path)
    ]
    if len(steps) == 1:
        return steps[0]

    def get(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return get


def numeric_fields(value: Any, path: str = "") -> Iterator[str]:
    """The path of each number in a message from a bag, but for its header and constants."""
    if isinstance(value, Real | np.bool_):
        yield path
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            if not (field.name.isupper() or field.name == "header" or "covariance" in field.name):
                yield from numeric_fields(getattr(value, field.name), f"{path}.{field.name}".lstrip("."))
    elif isinstance(value, list | np.ndarray) and len(value) <= MAX_LISTED:
        for index, item in enumerate(value):
            yield from numeric_fields(item, f"{path}[{index}]")


def wxyz(quaternion: Any) -> tuple[float, float, float, float]:
    return quaternion.w, quaternion.x, quaternion.y, quaternion.z
