"""Seeded Keras training. On one machine, the same seed and data give the same network."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from auvdiag.errors import AuvdiagError
from auvdiag.events import Floats
from auvdiag_training.discriminants import Classes
from auvdiag_training.progress import progress

Examples = tuple[Floats, Classes]
# The rate rises to its peak over this share of the steps, and then falls along a cosine.
LEARNING_RATE, WARM_UP = 3e-3, 0.05


def seed_keras(seed: int) -> None:
    """Call before building a network: its first weights depend on this."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()


def fit(
    network: Any,
    examples: Callable[[np.random.Generator], Examples],
    *,
    epochs: int,
    seed: int,
    batch_size: int,
    loss: Any = "sparse_categorical_crossentropy",
    weight_decay: float = 0.0,
    validation: Examples | None = None,
) -> dict[str, list[float]]:
    """Gives the learning curves. `examples` is called once an epoch, and must give as many each time."""
    random = np.random.default_rng(seed)
    steps = max(1, round(len(examples(random)[0]) / batch_size))

    def batches() -> Iterator[Examples]:
        while True:
            inputs, truth = examples(random)
            yield from (
                (inputs[it], truth[it]) for it in np.array_split(random.permutation(len(truth)), steps)
            )

    rising = int(WARM_UP * epochs * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        LEARNING_RATE / 10, epochs * steps - rising, 0.01, warmup_target=LEARNING_RATE, warmup_steps=rising
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=weight_decay, global_clipnorm=1.0)
    network.compile(optimizer, loss, metrics=[keras.metrics.SparseCategoricalAccuracy("accuracy")])
    with progress("Training", epochs) as advance:
        history: dict[str, list[float]] = network.fit(
            batches(),
            epochs=epochs,
            steps_per_epoch=steps,
            validation_data=validation,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: advance())],
            shuffle=False,
            verbose=0,
        ).history
    if not np.isfinite(history["loss"]).all():
        raise AuvdiagError("training diverged; try another --seed")
    # A saved run then holds stock layers alone, and not our loss.
    network.compiled = False
    return history
