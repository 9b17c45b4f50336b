"""Decodes a bag's messages by its own definitions, or else by ROS's and those of a profile's packages."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from auvdiag.decode.ros.converter import MAVROS_TYPES
from auvdiag.errors import FileError, MalformedError
from auvdiag.recordings.bag.items import Connection

# The library turns names into Python code, so only plain ones reach it.
_TYPE_NAME = re.compile(r"([A-Za-z]\w*)/(?:msg/)?([A-Za-z]\w*)", re.ASCII)
_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
MAX_DEFINITION_CHARACTERS = 200_000

Decode = Callable[[bytes], Any]


def type_name(connection: Connection) -> str:
    """As ROS 2 spells it."""
    match = _TYPE_NAME.fullmatch(connection.type)
    return f"{match[1]}/msg/{match[2]}" if match else connection.type


def decoder(connection: Connection, packages: tuple[str, ...]) -> Decode | None:
    """None if the type's definition is missing or damaged. What it returns raises MalformedError."""
    name = type_name(connection)
    if not _TYPE_NAME.fullmatch(name):
        return None
    store = _own_store(name, connection.definition) if connection.definition else None
    if store is None and connection.encoding == "cdr":
        store = _known_store(packages)
    if store is None or name not in store.fielddefs:
        return None
    return partial(
        _decode, store.deserialize_cdr if connection.encoding == "cdr" else store.deserialize_ros1, name
    )


def _decode(deserialize: Callable[[bytes, str], Any], name: str, data: bytes) -> Any:
    # The library's generated code raises whatever a damaged message leads it to.
    try:
        return deserialize(data, name)
    except Exception:
        raise MalformedError(f"a message is not a whole {name}") from None


@lru_cache(maxsize=256)
def _own_store(name: str, definition: str) -> Typestore | None:
    """One for each type, since two types may each bring their own version of a third."""
    if len(definition) > MAX_DEFINITION_CHARACTERS:
        return None
    store = get_typestore(Stores.EMPTY)
    try:
        if _IDL_PART.match(definition):
            parts = map(get_types_from_idl, _IDL_PART.split(definition)[1:])
            store.register({key: value for part in parts for key, value in part.items()})
        else:
            store.register(get_types_from_msg(definition, name))
        # Recorders leave out the definitions of ROS's own time types.
        builtin = get_typestore(Stores.ROS2_HUMBLE).fielddefs
        store.register(
            {
                key: it
                for key, it in builtin.items()
                if key.startswith("builtin_") and key not in store.fielddefs
            }
        )
        store.get_msgdef(name)
    except Exception:
        return None
    return store


@cache
def _known_store(packages: tuple[str, ...]) -> Typestore:
    """Humble is the last release whose bags hold no definitions."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in MAVROS_TYPES.items():
        store.register(get_types_from_msg(f"std_msgs/Header header\n{fields}", name))
    for package in map(Path, packages):
        if not (files := sorted(package.glob("msg/*.msg"))):
            raise FileError(package, "it is no ROS package with a folder of .msg files")
        for file in files:
            try:
                name = f"{package.resolve().name}/msg/{file.stem}"
                if name not in store.fielddefs:
                    store.register(get_types_from_msg(file.read_text("utf-8-sig"), name))
            except Exception as error:
                raise FileError(file, f"it is no message definition: {str(error)[:100]}") from None
    return store
