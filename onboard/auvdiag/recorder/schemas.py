"""JSON schemas with no references or unions, which viewers do not follow."""

from typing import Any

import msgspec
from msgspec import inspect

from auvdiag.channels import PWMS

# A topic's first message seldom holds these maps.
BY_OUTPUT = {"motors": list(PWMS), "directions": list(PWMS)}


def json_schema(example: msgspec.Struct, keys: dict[str, list[str]]) -> bytes:
    """A map's entries are those that `keys` names for its field, and those that the example has."""
    maps = {name: it for name, it in msgspec.structs.asdict(example).items() if isinstance(it, dict)}
    keys = BY_OUTPUT | keys
    known = keys | {name: [*keys.get(name, ()), *entries] for name, entries in maps.items()}
    return msgspec.json.encode(_schema(inspect.type_info(type(example)), known, ""))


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
