"""The engine's state as bytes, for the start of a recording.

Only `Lasting` is a format that later releases read. The rest is of use to code with the very same
structs, which `layout` identifies; any other gets a fresh engine with the standing alarms.
"""

import functools
import hashlib
from typing import NamedTuple

import msgspec

from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.core import EngineState


class Lasting(msgspec.Struct):
    started_at: float
    alarms: AlarmState
    published: dict[str, int]
    heartbeats: int
    # Format 1 had neither.
    layout: str = ""
    state: msgspec.Raw = msgspec.Raw()


class Restored(NamedTuple):
    state: EngineState
    # False for another release's snapshot: windows and evidence start afresh.
    whole: bool


def dump(state: EngineState) -> bytes:
    whole = msgspec.Raw(msgspec.msgpack.encode(state))
    lasting = Lasting(state.started_at, state.alarms, state.published, state.heartbeats, _layout(), whole)
    return msgspec.msgpack.encode(lasting)


def load(data: bytes) -> Restored:
    """Raises ValueError or RecursionError for what is no snapshot."""
    lasting = msgspec.msgpack.decode(data, type=Lasting)
    if lasting.layout == _layout():
        return Restored(msgspec.msgpack.decode(lasting.state, type=EngineState), True)
    state = EngineState(
        lasting.started_at, lasting.alarms, published=lasting.published, heartbeats=lasting.heartbeats
    )
    return Restored(state, False)


@functools.cache
def _layout() -> str:
    return hashlib.sha256(msgspec.json.encode(msgspec.json.schema(EngineState))).hexdigest()[:16]
