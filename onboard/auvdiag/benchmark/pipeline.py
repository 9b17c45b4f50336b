"""The cost of one sample or frame, from its bytes to the bytes of its diagnosis, on one thread."""

import random
import statistics
import time
import timeit
from collections.abc import Callable, Iterator, Sequence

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

SECONDS_EACH = 3.0
LOSS = 0.4
YARDSTICK = "haizhe-bilstm"


def bare_timer(name: str) -> Callable[[int], float]:
    """Gives the median µs of so many onnxruntime calls of a built-in network, with nothing round them."""
    session = open_session(load_model(name).graph)
    port = session.get_inputs()[0]
    given = {port.name: np.random.default_rng(0).normal(size=(1, *port.shape[1:])).astype(np.float32)}

    def time_calls(count: int) -> float:
        times = timeit.repeat(
            lambda: session.run(None, given), timer=time.thread_time, number=1, repeat=count
        )
        return statistics.median(times) * 1e6

    return time_calls


def passes(samples: Sequence[Sample], model: Model) -> Iterator[float]:
    """For each of several passes, the mean µs of a diagnosis on a full window."""
    first, card = samples[0], model.card
    thruster = first.thruster if isinstance(first, VibPacket) else ""
    full_t = first.t + card.window / card.rate_hz
    wire = [(*encode(sample), sample.at, sample.t >= full_t) for sample in samples]
    decode, pack, stamp = MessageDecoder("bench").decode, msgspec.msgpack.Encoder().encode, Stamp()
    deadline = time.perf_counter() + SECONDS_EACH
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
        yield total_s / count * 1e6


def figures(samples: Sequence[Sample], model: Model) -> Iterator[Figure]:
    """The yardstick is timed afresh after each pass, since a computer's pace drifts."""
    cases, yardstick = {"one frame": samples}, bare_timer(YARDSTICK)
    if model.card.kind == "navigation":
        chance = random.Random(0)
        lossy = [samples[0], *(sample for sample in samples[1:] if chance.random() >= LOSS)]
        cases = {"one sample": samples, f"one sample, {LOSS:.0%} lost": lossy}
    for name, given in cases.items():
        timed = [(cost_us, yardstick(15)) for cost_us in passes(given, model)]
        share = statistics.median(cost_us / bare_us for cost_us, bare_us in timed)
        cost_us = statistics.median(cost_us for cost_us, _ in timed)
        yield Figure(f"{model.card.name}, {name}", cost_us, "µs", f"{share:.1%} of the BiLSTM")
