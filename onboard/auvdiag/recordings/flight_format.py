"""What the recorder writes and `flight` reads. docs/recorder.md describes it.

A segment is a pair of MCAP files. The `nav` file starts with the settings, the models and the
engine's state. Each message's `sequence` numbers the event that it is or answers, across both files.
"""

import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import inspect

from auvdiag.events import AutopilotReport, Control, Event, NavSample, Skipped, Tick, Trouble, Utc, VibPacket

FORMAT = 1
METADATA = "auvdiag"
STATE = "state"

Part = Literal["nav", "vib"]
EVENT_TOPICS: dict[type[Event], str] = {
    NavSample: "in.nav",
    VibPacket: "in.vib",
    AutopilotReport: "in.autopilot",
    Utc: "in.utc",
    Tick: "in.tick",
    Control: "in.control",
    Skipped: "in.skipped",
    Trouble: "in.trouble",
}
_NAME = re.compile(r"([0-9]{8,})-([0-9a-f]{8})(-alarm)?\.(nav|vib)\.mcap")


class FileName(NamedTuple):
    number: int
    run: str
    alarm: bool
    part: Part

    def __str__(self) -> str:
        return f"{self.number:08}-{self.run}{'-alarm' * self.alarm}.{self.part}.mcap"

    @classmethod
    def parse(cls, path: Path) -> "FileName | None":
        match = _NAME.fullmatch(path.name)
        return match and cls(int(match[1]), match[2], bool(match[3]), "nav" if match[4] == "nav" else "vib")


def json_schema(kind: type, keys: dict[str, list[str]]) -> bytes:
    """A schema with no references or unions, which viewers do not follow. `keys` names the maps' entries."""
    return msgspec.json.encode(_schema(inspect.type_info(kind), keys, ""))


def _schema(kind: inspect.Type, keys: dict[str, list[str]], name: str) -> dict[str, Any]:
    if isinstance(kind, inspect.UnionType):
        return _schema(kind.types[0], keys, name)
    if isinstance(kind, inspect.StructType):
        fields = {field.name: _schema(field.type, keys, field.name) for field in kind.fields}
        return {"type": "object", "properties": fields}
    if isinstance(kind, inspect.DictType):
        entries = dict.fromkeys(keys.get(name, ()), _schema(kind.value_type, keys, ""))
        return {"type": "object", "properties": entries}
    if isinstance(kind, inspect.CollectionType):
        return {"type": "array", "items": _schema(kind.item_type, keys, "")}
    plain = {inspect.BoolType: "boolean", inspect.IntType: "number", inspect.FloatType: "number"}
    return {"type": plain.get(type(kind), "string")}
