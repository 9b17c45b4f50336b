"""What each kind of bag file is read into. All are read from start to end, since a cut file has no index."""

from typing import Literal, NamedTuple


class Connection(NamedTuple):
    id: int
    topic: str
    type: str
    encoding: Literal["cdr", "ros1"]
    # In .msg or IDL form. Empty where the file holds none.
    definition: str


class Message(NamedTuple):
    connection: int
    # When it was recorded, in seconds since 1970.
    time_s: float
    data: bytes


class Damage(NamedTuple):
    cause: str


Item = Connection | Message | Damage
