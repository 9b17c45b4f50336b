"""Writes what was learnt as an ONNX graph: figures in; probabilities, blame and evidence out."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from auvdiag.learn.anomaly.normal import Check, Normal
from auvdiag.models.marginal import WEIGHTS, Matrix
from auvdiag.models.save import OPSET

LABELS = ("normal", "anomaly")
# The odds of an anomaly are the worst squared deviation, in units of its limit, to a power: even at
# the limit. Lone figures come near their limits by chance far more often than a distance over many
# does. Their higher power keeps that noise from hiding how unusual the whole is.
TOGETHER_POWER, ALONE_POWER = 2.0, 5.0
# Beyond its limit, what a tug or a wave can upset has this power. So twice the limit takes three times as
# long to alarm as certainty does, and a tenth beyond it twenty times as long.
DISTURBABLE_POWER = 0.45
# Keeps the odds finite.
MAX_ODDS = 1e30


def build_graph(
    phases: Sequence[Sequence[Normal]], checks: Sequence[Check], owners: Matrix
) -> onnx.ModelProto:
    """Each phase has a `Normal` for each check. `owners` is [figure, channel]: who is to blame."""
    linear = np.vstack(
        [
            np.hstack([part for normal in phase for part in (normal.deviation, normal.doubt)])
            for phase in phases
        ]
    )
    size = linear.shape[1]
    widening = np.zeros((size, size))
    judged: list[int] = []
    groups, powers, beyond, blame = [], [], [], np.zeros((size, owners.shape[1]))
    start = 0
    for check, normal in zip(checks, phases[0], strict=True):
        middle = start + normal.deviation.shape[1]
        end = middle + normal.doubt.shape[1]
        widening[middle:end, start:end] = 1
        groups.append(np.pad(check.groups(), ((start, size - middle), (0, 0))))
        own = [TOGETHER_POWER] if check.together else [ALONE_POWER] * len(check.judged)
        powers += own
        beyond += [DISTURBABLE_POWER] * len(own) if check.disturbable else own
        blame[start:middle] = owners[list(check.judged)]
        judged += range(start, middle)
        start = end

    lulls, lifted = _lulls(phases, checks)
    weights = {
        WEIGHTS: linear,
        "lulls": lulls,
        "lifted": lifted,
        "widening": widening,
        "groups": np.hstack(groups),
        "owners": blame,
        "judged": np.eye(size).take(judged, axis=1),
        "residual": np.vstack([np.hstack([normal.residual for normal in phase]) for phase in phases]),
        "powers": np.array(powers),
        "beyond": np.array(beyond),
        "most": np.array(MAX_ODDS),
        "against": np.array([0, 1]),
    }
    nodes = [
        helper.make_node("MatMul", ["figures", "lulls"], ["signed_shortfalls"]),
        helper.make_node("Relu", ["signed_shortfalls"], ["shortfalls"]),
        helper.make_node("MatMul", ["shortfalls", "lifted"], ["lifts"]),
        helper.make_node("Add", ["figures", "lifts"], ["clipped"]),
        helper.make_node("MatMul", ["clipped", WEIGHTS], ["deviations"]),
        helper.make_node("Mul", ["deviations", "deviations"], ["squares"]),
        helper.make_node("MatMul", ["squares", "widening"], ["widths"]),
        helper.make_node("Div", ["squares", "widths"], ["shares"]),
        helper.make_node("MatMul", ["shares", "groups"], ["scores"]),
        helper.make_node("Pow", ["scores", "powers"], ["steep"]),
        helper.make_node("Pow", ["scores", "beyond"], ["gentle"]),
        helper.make_node("Min", ["steep", "gentle"], ["each"]),
        helper.make_node("ReduceMax", ["each"], ["worst"], axes=[1]),
        helper.make_node("Clip", ["worst", "", "most"], ["finite"]),
        helper.make_node("Pow", ["finite", "against"], ["odds"]),
        helper.make_node("LpNormalization", ["odds"], ["probabilities"], axis=1, p=1),
        helper.make_node("MatMul", ["shares", "owners"], ["blame"]),
        helper.make_node("MatMul", ["shares", "judged"], ["evidence"]),
        helper.make_node("MatMul", ["figures", "residual"], ["residuals"]),
    ]
    graph = helper.make_graph(
        nodes,
        "baseline",
        [_batch("figures", len(linear))],
        [
            _batch("probabilities", len(LABELS)),
            _batch("blame", owners.shape[1]),
            _batch("evidence", len(judged)),
            _batch("residuals", len(judged)),
        ],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def _lulls(phases: Sequence[Sequence[Normal]], checks: Sequence[Check]) -> tuple[Matrix, Matrix]:
    """Maps from figures to how far each one-sided one lies under its usual scatter, and back to figures.

    Where several checks judge a figure, the first says what is usual.
    """
    size = len(phases[0][0].residual)
    lulls = np.zeros((len(phases) * size,) * 2)
    for start, phase in zip(range(0, len(lulls), size), phases, strict=True):
        for check, normal in zip(checks[::-1], phase[::-1], strict=True):
            for place in map(check.judged.index, check.one_sided):
                lull = lulls[start : start + size, start + check.judged[place]]
                lull[:] = -normal.residual[:, place]
                lull[0] -= normal.scatter[place]
    # The first column stays, so that neither map is ever empty.
    used = lulls.any(axis=0) | (np.arange(len(lulls)) == 0)
    return lulls[:, used], np.eye(len(lulls))[used]


def _batch(name: str, size: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])
