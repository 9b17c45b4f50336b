"""The default model's form: experts for each phase of a dive, mixed by a gate that infers the phase.

A window that begins at the launch tells other things than one that has rolled, and a short one
less than a long one. For each phase, the discriminants' scores and the networks' are blended by two
weights, fitted on held-out dives. That both picks the better of the two and calibrates the result.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import softmax

from auvdiag_training.metrics import Classes
from auvdiag_training.navigation.discriminants import Layer, Reals

# Short and long windows from the launch, then short and long rolled ones.
PHASES, LAUNCH_PHASES = 4, 2
# A window is short below this share of the full length.
SHORT = 0.4
# Standardised features are clipped here, so that one wild figure cannot outvote the rest.
CLIP = 3.0
# The blend where held-out dives say little, and the pull towards it, in dives' worth of evidence.
PRIOR = (0.4, 0.5)
PRIOR_DIVES = 0.5
# Few dives never justify certainty: targets are this many dives' worth short of it.
DOUBT_DIVES = 0.1


def phase(start: int, length: int, window: int) -> int:
    return LAUNCH_PHASES * (start > 0) + (length >= SHORT * window)


def mix(linear: Reals, joint: Reals, blend: Reals) -> Reals:
    """Both scores are [window, phase, label]; the networks' are logits of phase and label together."""
    gate = softmax(joint, axis=(1, 2)).sum(axis=2, keepdims=True)
    experts = softmax(blend[0, :, None] * linear + blend[1, :, None] * joint, axis=2)
    probabilities: Reals = (gate * experts).sum(axis=1)
    return probabilities


def fit_blend(linear: Reals, joint: Reals, truth: Classes, dives: int) -> Reals:
    """[discriminants or networks, phase], from scores of windows whose dives were held out."""
    labels = linear.shape[2]
    doubt = DOUBT_DIVES / dives
    targets = np.eye(labels)[truth] * (1 - doubt) + doubt / labels
    prior = np.log(PRIOR).repeat(PHASES)

    def loss(logs: Reals) -> float:
        probabilities = mix(linear, joint, np.exp(logs).reshape(2, PHASES))
        surprise = -(targets * np.log(probabilities + 1e-9)).sum(axis=1).mean()
        return float(surprise + PRIOR_DIVES / dives * np.square(logs - prior).mean())

    best = minimize(loss, prior, method="L-BFGS-B", bounds=[(-7, 2)] * len(prior), tol=1e-6)
    blend: Reals = np.exp(best.x).reshape(2, PHASES)
    return blend


def fold_into_network(
    centre: Reals, spread: Reals, experts: Sequence[Layer], members: Sequence[Layer], blend: Reals
) -> Any:
    """What `mix` computes, with every expert and member side by side in one hidden layer."""
    labels = experts[0].readout.shape[1]
    parts = [*experts, *members]
    linear = block_diag(*(expert.readout for expert in experts))
    joint = np.concatenate([member.readout for member in members]) / len(members)

    def dense(values: Any, weights: Any, activation: str | None = None, biases: Any = None) -> Any:
        layer = layers.Dense(weights.shape[1], activation, use_bias=biases is not None)
        outputs = layer(values)
        layer.set_weights([weights] if biases is None else [weights, biases])
        return outputs

    inputs = keras.Input(centre.shape)
    standard = layers.Rescaling((1 / spread).tolist(), (-centre / spread).tolist())(inputs)
    hidden = dense(
        ops.clip(standard, -CLIP, CLIP),
        np.concatenate([part.weights for part in parts], axis=1),
        "relu",
        np.concatenate([part.biases for part in parts]),
    )
    by_linear, by_joint = blend.repeat(labels, axis=1)
    scores = dense(hidden, np.concatenate((linear * by_linear, joint * by_joint)))
    by_phase = ops.reshape(ops.softmax(ops.reshape(scores, (-1, labels))), (-1, PHASES * labels))
    both = dense(hidden, np.concatenate((np.zeros_like(linear), joint)), "softmax")
    gate = dense(both, np.kron(np.eye(PHASES), np.ones((labels, labels))))
    return keras.Model(inputs, dense(gate * by_phase, np.tile(np.eye(labels), (PHASES, 1))))
