import keras
import numpy as np
import pytest

from auvdiag.errors import AuvdiagError, FileError
from auvdiag.models.card import Card
from auvdiag_export.convert import check_parity, export
from auvdiag_export.runs import CARD, EXAMPLES, NETWORK, Run, load_run, save_run


def run_of(*layers):
    card = Card(
        name="test",
        kind="navigation",
        labels=("normal", "leak"),
        channels=("depth",),
        units=("m",),
        rate_hz=20,
        min_rate_hz=10,
        window=8,
        features="padded_window",
        scaling={"median": (0,), "iqr": (1,), "floor": (1,)},
    )
    keras.utils.set_random_seed(0)
    values = inputs = keras.Input((8, 1))
    for layer in (*layers, keras.layers.Dense(2, "softmax")):
        values = layer(values)
    examples = np.random.default_rng(0).normal(size=(4, 8, 1)).astype(np.float32)
    return Run(keras.Model(inputs, values), card, examples)


def test_a_graph_that_disagrees_with_keras_is_refused():
    run = run_of(keras.layers.Flatten())
    model = export(run)
    kernel, _ = run.network.get_weights()
    run.network.set_weights([kernel, np.array([0.01, 0])])
    with pytest.raises(AuvdiagError, match="ONNX and Keras differ"):
        check_parity(run, model)


def test_a_graph_with_a_loop_is_refused():
    with pytest.raises(AuvdiagError, match="has a Loop"):
        export(run_of(keras.layers.LSTM(2, recurrent_dropout=0.1)))


@pytest.mark.parametrize("name", [CARD, EXAMPLES, NETWORK])
def test_a_damaged_run_is_refused_by_file(tmp_path, name):
    save_run(run_of(keras.layers.Flatten()), tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:50])
    with pytest.raises(FileError, match=f"{name}: cannot be read"):
        load_run(tmp_path)
