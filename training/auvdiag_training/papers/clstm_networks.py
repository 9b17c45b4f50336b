"""The second paper's networks, each from its input to the layer before the class scores.

Their sizes are ours: its layer tables were not available to us.
"""

from typing import Any

from keras import layers

# Both branches of the proposed network end in sequences of this many values a step.
WIDTH = 64


def _convolve(x: Any, filters: int, width: int, activation: str, *, stride: int = 1, pool: int = 2) -> Any:
    if stride > 1:
        # Folding the stride into the channels is the same convolution, and trains fifty times faster.
        x = layers.Reshape((x.shape[1] // stride, x.shape[2] * stride))(x)
    x = layers.Conv1D(filters, width // stride, padding="same", use_bias=False)(x)
    x = layers.Activation(activation)(layers.BatchNormalization(momentum=0.9)(x))
    return layers.MaxPooling1D(pool)(x)


def _head(x: Any, activation: str) -> Any:
    return layers.Dropout(0.2)(layers.Dense(WIDTH, activation=activation)(x))


def _clstm_cnn_attention(frame: Any) -> Any:
    temporal = _convolve(frame, 32, 64, "elu", stride=16, pool=4)
    temporal, last, _ = layers.LSTM(WIDTH, return_sequences=True, return_state=True)(temporal)
    spatial = _convolve(frame, 32, 32, "elu", stride=8, pool=4)
    spatial = _convolve(spatial, WIDTH, 3, "elu")
    spatial = _convolve(spatial, WIDTH, 3, "elu")
    # Additive attention over the steps x of both branches: v·tanh(Wx + Uh), h being the LSTM's last state.
    steps = layers.Concatenate(axis=1)([temporal, spatial])
    query = layers.Reshape((1, WIDTH))(layers.Dense(WIDTH, use_bias=False)(last))
    scores = layers.Activation("tanh")(layers.Add()([layers.Dense(WIDTH)(steps), query]))
    weights = layers.Softmax()(layers.Flatten()(layers.Dense(1, use_bias=False)(scores)))
    return _head(layers.Dot(axes=1)([weights, steps]), "elu")


def _wdcnn(frame: Any) -> Any:
    x = _convolve(frame, 16, 64, "relu", stride=16)
    for filters in (32, 64, 64, 64):
        x = _convolve(x, filters, 3, "relu")
    return _head(layers.Flatten()(x), "relu")


def _lstm(frame: Any) -> Any:
    steps = layers.Reshape((64, -1))(frame)
    return _head(layers.LSTM(WIDTH)(steps), "relu")


def _cnn(frame: Any) -> Any:
    x = _convolve(frame, 16, 12, "relu", stride=4, pool=4)
    x = _convolve(x, 32, 5, "relu", pool=4)
    x = _convolve(x, 64, 3, "relu", pool=4)
    return _head(layers.Flatten()(x), "relu")


BODIES = {"clstm-cnn-attention": _clstm_cnn_attention, "wdcnn": _wdcnn, "lstm": _lstm, "cnn": _cnn}
