"""Joins a graph and its card into a model file. Imported only by the commands that make models."""

from pathlib import Path

import msgspec
import onnx

from auvdiag.models.card import METADATA_KEY, Card
from auvdiag.models.model import Model

OPSET = 17
IR_VERSION = 8


def assemble(graph: onnx.ModelProto, card: Card) -> Model:
    graph.ir_version = IR_VERSION
    onnx.helper.set_model_props(graph, {METADATA_KEY: msgspec.json.encode(card).decode()})
    return Model(graph.SerializeToString(), card.name)


def save_model(model: Model, path: Path) -> None:
    """Replaces `path` in one step, so that a daemon that reloads never reads half a model."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(model.graph)
    partial.replace(path)
