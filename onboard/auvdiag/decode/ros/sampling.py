"""A few messages of a topic, spread over all that it has carried, from which to tell what it means."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.decode.ros.fields import getter

# Between half this many and this many pairs are kept: enough for a median, and quick to decode.
MAX_PAIRS = 64
Timed = tuple[float, Any]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class TopicSample:
    def __init__(self, name: str = "", type_name: str = "") -> None:
        self.name, self.type = name, type_name
        self.count = 0
        # Each is a message and the one before it, with their times. The first is paired with itself.
        self.pairs: list[tuple[Timed, Timed]] = []
        self._stride = 1
        self._last: Timed | None = None

    def add(self, time_s: float, message: Any) -> None:
        timed = time_s, message
        if self.count % self._stride == 0:
            self.pairs.append((self._last or timed, timed))
            if len(self.pairs) >= MAX_PAIRS:
                self.pairs, self._stride = self.pairs[::2], 2 * self._stride
        self.count, self._last = self.count + 1, timed

    @property
    def messages(self) -> list[Any]:
        """The latest is always among them."""
        kept = [timed for _, timed in self.pairs]
        if self._last and self._last is not kept[-1]:
            kept.append(self._last)
        return [message for _, message in kept]

    def values(self, path: str) -> NDArray[np.float64]:
        """The field's finite values."""
        get, found = getter(path), []
        for message in self.messages:
            try:
                found.append(float(get(message)))
            except (AttributeError, IndexError, TypeError, ValueError):
                continue
        return np.array(list(filter(math.isfinite, found)))

    def is_named(self, *words: str) -> bool:
        """Whether a word of the topic's name begins with one of these."""
        return any(word.lower().startswith(words) for word in _WORD.findall(self.name))
