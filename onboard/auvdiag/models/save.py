"""Joins a graph and its card into a model file. Imported only by the commands that make models."""

import tempfile
from pathlib import Path

import msgspec
import onnx

from auvdiag.errors import FileError
from auvdiag.files import replacing
from auvdiag.models.card import METADATA_KEY, Card
from auvdiag.models.model import Model, load_model

OPSET = 17
IR_VERSION = 8


def assemble(graph: onnx.ModelProto, card: Card) -> Model:
    graph.ir_version = IR_VERSION
    onnx.helper.set_model_props(graph, {METADATA_KEY: msgspec.json.encode(card).decode()})
    return Model(graph.SerializeToString(), card.name)


def check_writable(folder: Path) -> None:
    """Makes the folder and tries it, so that long work is not lost at its end."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FileError(folder, f"nothing can be written there ({error.strerror})") from error


def check_replaceable(path: Path, kind: str, role: str, force: bool = False) -> None:
    """Unless forced, a model replaces only one of its own kind and role. Call it before long work too."""
    check_writable(path.parent)
    if force or not path.exists():
        return
    try:
        card = load_model(path.absolute()).card
    except FileError:
        problem = "it is not a model that this release reads"
    else:
        if (card.kind, card.role) == (kind, role):
            return
        problem = f"it is a {card.kind} {card.role}, and the new model a {kind} {role}"
    raise FileError(path, f"{problem}; choose another name, or replace it with --force")


def save_model(model: Model, path: Path, force: bool = False) -> None:
    """Replaces `path` in one step, so that a daemon that reloads never reads half a model."""
    check_replaceable(path, model.card.kind, model.card.role, force)
    with replacing(path) as temporary:
        temporary.write_bytes(model.graph)
