"""Seeded Keras training. On one machine, the same seed and data give the same network."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats
from auvdiag_training.progress import progress

# Inputs, and either class numbers or one row of targets for each.
Examples = tuple[Floats, NDArray[Any]]
# The share of the steps over which the learning rate rises, before it falls along a cosine.
WARM_UP = 0.05


def seed_keras(seed: int) -> None:
    """Call before building a network: its first weights depend on this."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()


def fit(
    network: Any,
    examples: Callable[[], Examples],
    *,
    epochs: int,
    seed: int,
    loss: Any = keras.losses.sparse_categorical_crossentropy,
    batch_size: int = 32,
    learning_rate: float = 1e-3,
    weight_decay: float = 0.0,
    validation: Examples | None = None,
) -> dict[str, list[float]]:
    """Train with Adam, and give `loss` and `accuracy` by epoch (with `val_loss`, `val_accuracy`).

    `examples` is called once an epoch, so it may augment afresh, but must give as many each time.
    `validation` is only watched: nothing is chosen by it.
    """
    random = np.random.default_rng(seed)
    inputs, targets = examples()
    batches = max(1, round(len(inputs) / batch_size))
    rising = int(WARM_UP * epochs * batches)
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / 10, epochs * batches - rising, 0.01, warmup_target=learning_rate, warmup_steps=rising
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=weight_decay, global_clipnorm=1.0)
    optimizer.build(network.trainable_variables)

    def learn(batch: Any, wanted: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = network(batch, training=True)
            value = tf.reduce_mean(loss(wanted, outputs)) + sum(network.losses)
        optimizer.apply(tape.gradient(value, network.trainable_variables), network.trainable_variables)
        return outputs

    signature = [tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in (inputs, targets)]
    step = tf.function(learn, input_signature=signature, autograph=False)
    infer = tf.function(lambda batch: network(batch), input_signature=signature[:1], autograph=False)
    history: dict[str, list[float]] = {}

    def record(prefix: str, wanted: NDArray[Any], batches: list[Any]) -> None:
        outputs = np.concatenate(batches)
        classes = wanted if wanted.ndim == 1 else wanted.argmax(1)
        history.setdefault(f"{prefix}loss", []).append(float(np.mean(loss(wanted, outputs))))
        history.setdefault(f"{prefix}accuracy", []).append(float(np.mean(outputs.argmax(1) == classes)))

    with progress("Training", epochs) as advance:
        for epoch in range(epochs):
            if epoch:
                inputs, targets = examples()
            order = random.permutation(len(inputs))
            record(
                "",
                targets[order],
                [step(inputs[rows], targets[rows]) for rows in np.array_split(order, batches)],
            )
            if not np.isfinite(history["loss"][-1]):
                raise AuvdiagError(f"training diverged in epoch {epoch + 1}; try another --seed")
            if validation:
                parts = np.array_split(validation[0], 1 + len(validation[0]) // 256)
                record("val_", validation[1], [infer(part) for part in parts])
            advance()
    return history
