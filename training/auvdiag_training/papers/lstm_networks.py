"""The first paper's three networks and its minimum-risk loss."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from auvdiag_training.costs import Costs

UNITS = 128
DENSE_UNITS = (64, 32)
FILTERS, KERNEL = 32, 5
# The global branch squeezes the channels by this factor: eight channels to two units.
SQUEEZE = 4


def build_network(body: str, steps: int, channels: int, labels: int) -> Any:
    """`body` is lstm, bilstm or bilstm-attention."""
    values = inputs = keras.Input((steps, channels))
    if body == "bilstm-attention":
        values = attention(values)
    if body == "lstm":
        values = layers.LSTM(UNITS)(values)
    else:
        # The paper's next layer takes 128 values, so the directions cannot be concatenated.
        values = layers.Bidirectional(layers.LSTM(UNITS), merge_mode="sum")(values)
    for units in DENSE_UNITS:
        values = layers.Dense(units, "relu")(values)
    return keras.Model(inputs, layers.Dense(labels, "softmax")(values))


def attention(values: Any) -> Any:
    """One weight for each channel, shared by all steps, from a temporal branch and a global one."""
    channels = values.shape[-1]
    patterns = layers.Conv1D(FILTERS, KERNEL, padding="same", activation="relu")(values)
    temporal = layers.Dense(channels, use_bias=False)(ops.max(patterns, axis=1))

    variance = ops.mean(ops.square(values - ops.mean(values, axis=1, keepdims=True)), axis=1)
    figures = layers.Concatenate()([ops.max(values, axis=1), ops.mean(values, axis=1), ops.sqrt(variance)])
    overall = layers.Dense(channels)(layers.Dense(max(1, channels // SQUEEZE), "relu")(figures))

    weights = layers.Reshape((1, channels))(ops.sigmoid(temporal + overall))
    return values + values * weights


def minimum_risk(costs: Costs, weight: float) -> Callable[[Any, Any], Any]:
    """Cross-entropy plus λ times the expected cost of the diagnosis. With λ = 0, plain cross-entropy."""

    def loss(truth: Any, probabilities: Any) -> Any:
        truth, probabilities = ops.cast(ops.ravel(truth), "int32"), ops.cast(probabilities, "float32")
        rows = ops.take(ops.convert_to_tensor(costs, "float32"), truth, axis=0)
        risk = ops.sum(rows * probabilities, axis=1)
        return keras.losses.sparse_categorical_crossentropy(truth, probabilities) + weight * risk

    return loss
