"""Joins a graph and its card into a model file. Imported only by the commands that make models."""

import tempfile
from pathlib import Path

import msgspec
import onnx

from auvdiag.errors import FileError
from auvdiag.models.card import METADATA_KEY, Card
from auvdiag.models.model import Model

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


def save_model(model: Model, path: Path) -> None:
    """Replaces `path` in one step, so that a daemon that reloads never reads half a model."""
    check_writable(path.parent)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(model.graph)
    partial.replace(path)
