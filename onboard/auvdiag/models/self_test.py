"""The outcome of the test that `auvdiag baseline` gives a vehicle's model, as the card stores it."""

from msgspec import Struct


class Catch(Struct, frozen=True):
    """What became of one kind of fault, injected into one part."""

    part: str
    label: str
    injected: int
    # One for each time that the part was named.
    delays_s: tuple[float, ...]


class SelfTest(Struct, frozen=True, kw_only=True):
    passed: bool
    dives: int
    # Of diving that was judged by a model which had not learnt from it.
    seconds: float
    catches: tuple[Catch, ...] = ()
    # In a pilot's words: why it did not pass, and what would make it better.
    failures: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
