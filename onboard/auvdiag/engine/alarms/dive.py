"""What a dive has shown that a restarted daemon could not measure again. It is stored with the alarms."""

from msgspec import Struct

# It changes whenever a figure below changes its meaning. Another version is not used.
VERSION = 1


class Dive(Struct, frozen=True, kw_only=True):
    version: int
    # The SHA-256 of the model that the figures are measured against.
    model: str
    # When they were noted, on the receiver's clock and on the sender's.
    at: float
    t: float
    # By part: such as the lift with which the dive began, or the depth sensor's offset.
    figures: dict[str, tuple[float, ...]]
    # The alarmed parts whose fault these figures show, and which can so be seen to work again.
    parts: tuple[str, ...]
