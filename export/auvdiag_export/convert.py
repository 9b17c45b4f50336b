"""Converts a run to ONNX, and refuses a graph that is slow or that disagrees with Keras."""

import logging

import numpy as np
import onnx

from auvdiag.errors import AuvdiagError
from auvdiag.models.model import Model
from auvdiag.models.runtime import open_session
from auvdiag.models.save import OPSET, assemble
from auvdiag_export.runs import Run

TOLERANCE = 1e-4
INPUT = "features"


def export(run: Run) -> Model:
    import tensorflow as tf
    import tf2onnx

    for name in ("tensorflow", "tf2onnx"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # A batch of exactly one lets the converter fold away all arithmetic on shapes.
    signature = [tf.TensorSpec((1, *run.examples.shape[1:]), tf.float32, name=INPUT)]
    graph, _ = tf2onnx.convert.from_keras(run.network, input_signature=signature, opset=OPSET)
    refuse_loops(graph)
    model = assemble(graph, run.card)
    check_parity(run, model)
    return model


def refuse_loops(graph: onnx.ModelProto) -> None:
    if any(node.op_type in ("Loop", "Scan") for node in graph.graph.node):
        raise AuvdiagError(
            "export failed: the graph has a Loop, which is several times slower than a fused layer; "
            "recurrent dropout, masking and bidirectional GRUs cause one"
        )


def check_parity(run: Run, model: Model) -> None:
    session = open_session(model.graph)
    exported = np.concatenate([session.run(None, {INPUT: example[None]})[0] for example in run.examples])
    wanted = np.asarray(run.network(run.examples, training=False))
    # Novelty may be far over 1, where only its relative error matters.
    difference = (np.abs(exported - wanted) / np.maximum(wanted, 1)).max()
    # Written so that NaN fails too.
    if not difference <= TOLERANCE:
        raise AuvdiagError(f"export failed: ONNX and Keras differ by {difference:.2g}, over {TOLERANCE:g}")
