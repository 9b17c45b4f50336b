"""A stored open-set classifier of format 2, learnt from simulated dives, must read a window as it did."""

from pathlib import Path

import numpy as np

from auvdiag.models.features import View, extractor
from auvdiag.models.model import load_model

STORED = Path(__file__).with_name("v2")


def test_a_stored_classifier_computes_the_same_features_and_verdict():
    model, view = load_model(STORED / "classifier.onnx"), View(np.load(STORED / "classifier-window.npy"))
    features, _ = extractor(model.card)(view)
    np.testing.assert_allclose(features, np.load(STORED / "classifier-features.npy"), atol=1e-3)
    assert model.card.labels[np.argmax(model.predict(view).probabilities)] == "propeller_slight"
