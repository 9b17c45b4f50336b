"""Loads a model file and runs it.

The graph takes one float32 input with a batch axis. Its first output is the probability of each
label. A baseline has a second, how much each channel is to blame, and two more for `explanation`.
"""

import hashlib
import math
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from auvdiag.channels import ATTITUDE, RATES
from auvdiag.errors import FileError
from auvdiag.models.card import FORMAT, METADATA_KEY, Card
from auvdiag.models.explanation import Explainer
from auvdiag.models.features import View, extractor
from auvdiag.models.marginal import WEIGHTS, Marginals
from auvdiag.models.runtime import open_session
from auvdiag.models.steps import has_stepped
from auvdiag.vehicle.parameters import upgraded

BUILTIN = Path(__file__).with_name("builtin")
MAX_MODEL_BYTES = 64 << 20
# How protobuf writes the key that names a tensor's file.
EXTERNAL_DATA = b"\x0a\x08location\x12"


class Prediction(NamedTuple):
    # Empty when the data is strange.
    probabilities: list[float]
    # Why the model cannot judge this data, or None.
    out_of_distribution: str | None = None
    blame: list[float] | None = None
    # For a fault, what a person should be told: a sentence, and the values behind it by channel.
    explanation: str | None = None
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None
    # Whether the evidence is that sensors contradict each other, which no failed part would explain.
    inconsistent: bool = False
    # Set only for a fault that is unlike any label, which is a verdict though it is out of distribution.
    nearest: str | None = None


class Model:
    def __init__(self, graph: bytes, where: object = "model") -> None:
        self.graph = graph
        self.sha256 = hashlib.sha256(graph).hexdigest()
        # onnxruntime's errors share no base class but Exception.
        try:
            self._session = open_session(graph)
        except Exception as error:
            if EXTERNAL_DATA in graph:
                raise FileError(where, "its weights lie in another file; save it as one ONNX file") from error
            raise FileError(where, f"not an ONNX model that can be run ({_brief(error)})") from error
        self.card = card = _read_card(self._session.get_modelmeta().custom_metadata_map, where)
        self._low = np.array(card.ranges.low, np.float32)
        self._high = np.array(card.ranges.high, np.float32)
        try:
            self._extract = extractor(card)
            self._input = self._session.get_inputs()[0].name
            self._outputs = [output.name for output in self._session.get_outputs()]
            self._explain = Explainer(card) if "judged" in card.scaling else None
            if card.marginalises:
                self._marginals = Marginals(graph, card)
                self._session = self._marginals.session
            self._rehearse()
        except Exception as error:
            raise FileError(where, f"the graph does not fit its metadata ({_brief(error)})") from error

    def predict(self, view: View) -> Prediction:
        prediction, card = self._predict(view), self.card
        if prediction.inconsistent and any(has_stepped(angle, view, card) for angle in ATTITUDE[:2]):
            # The gyros are right, so what is amiss without them is what to tell.
            lacking = tuple(name for name in card.channels if name in (*view.lacking, *RATES))
            rest = self._predict(view._replace(lacking=lacking))
            if rest.explanation:
                return rest._replace(probabilities=prediction.probabilities, inconsistent=True)
        return prediction

    def _predict(self, view: View) -> Prediction:
        features, summary = self._extract(view)
        ranges = self.card.ranges
        if ranges.names:
            inside = (summary >= self._low) & (summary <= self._high)
            if len(inside) - np.count_nonzero(inside) > ranges.tolerated:
                names = ", ".join(ranges.names[index] for index in np.flatnonzero(~inside)[:3])
                return Prediction([], f"unlike the training data: {names}")
        inputs, unknown = {self._input: features[None]}, None
        if view.lacking:
            imputation, weights, unknown = self._marginals.without(view.lacking)
            inputs = {self._input: features[None] @ imputation, WEIGHTS: weights}
        outputs = self._session.run(self._outputs, inputs)
        probabilities = outputs[0][0].tolist()
        if not math.isfinite(sum(probabilities)):
            return Prediction([], "unlike the training data: the model's output is not a number")
        if self.card.open_set and probabilities.pop() > 1:
            nearest = self.card.labels[probabilities.index(max(probabilities))]
            return Prediction([], f"a fault unlike any label; the nearest is {nearest}", nearest=nearest)
        blame = outputs[1][0].tolist() if len(outputs) > 1 else None
        if blame:
            for name in view.lacking:
                blame[self.card.channels.index(name)] = 0.0
        if self._explain and probabilities[self.card.normal] < 0.5:
            explained = self._explain(features, outputs[2][0], outputs[3][0], unknown)
            return Prediction(probabilities, None, blame, *explained)
        return Prediction(probabilities, None, blame)

    def _rehearse(self) -> None:
        """Run once, so that a broken model is refused at loading and not in the middle of a dive."""
        card = self.card
        values = np.sin(np.arange(len(card.channels) * card.window, dtype=np.float32))
        features, summary = self._extract(View(values.reshape(-1, card.window)))
        outputs = self._session.run(self._outputs, {self._input: features[None]})
        if outputs[0].shape != (1, len(card.labels) + card.open_set):
            raise ValueError(f"it gives shape {outputs[0].shape} for {len(card.labels)} labels")
        if len(outputs) > 1 and outputs[1].shape != (1, len(card.channels)):
            raise ValueError(f"it blames shape {outputs[1].shape} for {len(card.channels)} channels")
        if self._explain:
            self._explain(features, outputs[2][0], outputs[3][0])
        if card.ranges.names and summary.shape != self._low.shape:
            raise ValueError("its ranges do not match its features")


def load_model(name: str | Path) -> Model:
    """`name` is a built-in model's, or a path."""
    builtin = builtin_names()
    path = BUILTIN / f"{name}.onnx" if name in builtin else Path(name)
    if not path.is_file():
        raise FileError(name, f"no such model file; the built-in models are {', '.join(builtin)}")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise FileError(path, f"larger than the {MAX_MODEL_BYTES >> 20} MB limit for a model")
    return Model(path.read_bytes(), path)


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN.glob("*.onnx"))


class Versioned(msgspec.Struct):
    format: int


def _read_card(metadata: dict[str, str], where: object) -> Card:
    if METADATA_KEY not in metadata:
        raise FileError(where, "has no auvdiag metadata; make models with `auvdiag train` or `baseline`")
    try:
        version = msgspec.json.decode(metadata[METADATA_KEY], type=Versioned).format
        if version > FORMAT:
            raise FileError(where, f"model format {version} is newer than this release reads ({FORMAT})")
        stored = msgspec.json.decode(metadata[METADATA_KEY])
        if isinstance(stored.get("parts"), dict):
            stored["parts"] = upgraded(stored["parts"])
        return msgspec.convert(stored, Card)
    except msgspec.DecodeError as error:
        raise FileError(where, f"bad metadata: {error}") from error
    except RecursionError:
        raise FileError(where, "bad metadata: it is nested too deeply") from None


def _brief(error: Exception) -> str:
    return " ".join(str(error).split()).rpartition(" : ")[2][:160]
