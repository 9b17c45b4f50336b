"""The cost of one sample or frame, from its bytes to the bytes of its diagnosis, on one thread."""

import random
import statistics
import time
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from auvdiag.benchmark import Figure
from auvdiag.decode.wire import MessageDecoder, encode
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.offline import setup_for
from auvdiag.errors import AuvdiagError
from auvdiag.events import Sample, VibPacket
from auvdiag.messages import Diagnosis, Stamp
from auvdiag.models.model import Model, load_model
from auvdiag.models.runtime import open_session

SECONDS_EACH = 1.0
LOSS = 0.4
YARDSTICK = "haizhe-bilstm"


def bare_call_us(name: str) -> float:
    """One onnxruntime call of a built-in network, with nothing before or after it."""
    session = open_session(load_model(name).graph)
    port = session.get_inputs()[0]
    given = {port.name: np.random.default_rng(0).normal(size=(1, *port.shape[1:])).astype(np.float32)}
    times: list[float] = []
    while sum(times) < SECONDS_EACH:
        start = time.thread_time()
        session.run(None, given)
        times.append(time.thread_time() - start)
    return statistics.median(times) * 1e6


def diagnosis_us(samples: Sequence[Sample], model: Model) -> float:
    """The mean cost of a diagnosis on a full window, in the median of several passes."""
    first, card = samples[0], model.card
    thruster = first.thruster if isinstance(first, VibPacket) else ""
    full_t = first.t + card.window / card.rate_hz
    wire = [(*encode(sample), sample.at, sample.t >= full_t) for sample in samples]
    decode, pack, stamp = MessageDecoder("bench").decode, msgspec.msgpack.Encoder().encode, Stamp()
    means, deadline = [], time.perf_counter() + SECONDS_EACH
    while time.perf_counter() < deadline:
        engine = Engine(setup_for(model, thruster or "none"), EngineState(first.at))
        total_s, count = 0.0, 0
        for topic, body, at, full in wire:
            start = time.thread_time()
            sample = decode(topic, body)
            sample.at = at
            messages = engine.handle(sample)
            for _, message in messages:
                pack(stamp(message))
            elapsed_s = time.thread_time() - start
            judged = sum(isinstance(each, Diagnosis) and each.label is not None for _, each in messages)
            if full and (judged or not messages):
                total_s, count = total_s + elapsed_s, count + judged
        if not count:
            raise AuvdiagError(
                f"{card.name} diagnoses no full window of this data, so there is nothing to time"
            )
        means.append(total_s / count)
    return statistics.median(means) * 1e6


def figures(samples: Sequence[Sample], model: Model) -> Iterator[Figure]:
    """The yardstick is timed afresh beside each figure, since a computer's pace drifts."""
    cases = {"one frame": samples}
    if model.card.kind == "navigation":
        chance = random.Random(0)
        lossy = [samples[0], *(sample for sample in samples[1:] if chance.random() >= LOSS)]
        cases = {"one sample": samples, f"one sample, {LOSS:.0%} lost": lossy}
    for name, given in cases.items():
        before_us, cost_us = bare_call_us(YARDSTICK), diagnosis_us(given, model)
        yardstick_us = (before_us + bare_call_us(YARDSTICK)) / 2
        yield Figure(
            f"{model.card.name}, {name}", cost_us, "µs", f"{cost_us / yardstick_us:.1%} of the BiLSTM"
        )
