"""Learns, replays and scores: one dive, or many under several conditions at once."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.engine.setup import Setup
from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.conditions import AS_LOGGED, CONDITIONS, Condition, as_logged
from auvdiag.evaluation.folds import Dive, Fold, Learner, learn_from
from auvdiag.evaluation.scoring import DiveScore, add_twin, score, score_injection
from auvdiag.evaluation.transcript import replay
from auvdiag.events import Event
from auvdiag.jobs import as_finished
from auvdiag.learn.injection import plan
from auvdiag.learn.labels import Span
from auvdiag.learn.logs import Log, Outline
from auvdiag.learn.spool import Spool
from auvdiag.models.model import Model
from auvdiag.settings import Settings


class Trial(NamedTuple):
    """One model, and the dives that it is judged on. To run in other processes, it must pickle."""

    learn: Callable[[Condition], Model]
    dives: list[Dive]
    # Faults are injected unless this is None. It is how far a fin's zero slips.
    slip: float | None = None

    @classmethod
    def of(cls, fold: Fold, learner: Learner, slip: float | None = None) -> "Trial":
        return cls(partial(learn_from, fold.learnt, learner), fold.judged, slip)


def run_trials(
    trials: Sequence[Trial], conditions: Sequence[str] = (AS_LOGGED,), jobs: int = 1, dask: str | None = None
) -> dict[str, list[list[DiveScore]]]:
    """By condition, each trial's scores. A model that cannot be learnt misses every fault in its dives."""
    cases = [(trial, name) for name in conditions for trial in trials]
    models = dict(as_finished(_learn, [(trial.learn, name) for trial, name in cases], jobs, dask))
    if all(isinstance(model, str) for model in models.values()):
        raise AuvdiagError(str(models[0]))
    work = [
        (dive, models[case], name, trial.slip)
        for case, (trial, name) in enumerate(cases)
        for dive in trial.dives
    ]
    finished = dict(as_finished(_judge_dive, work, jobs, dask))
    scores = (finished[index] for index in range(len(work)))
    return {name: [[next(scores) for _ in trial.dives] for trial in trials] for name in conditions}


def judge(
    log: Log, model: Model | None, condition: Condition = as_logged, slip: float | None = None
) -> DiveScore:
    """With `slip`, faults are also injected, unless the log has one of its own."""
    log = replace(log, events=Spool().keep(log.between()))
    outline = Outline.of(log)
    if model and model.card.parts and not outline.pwm_stopped:
        outline = replace(outline, pwm_stopped=model.card.parts.pwm_stopped)
    injections = [] if slip is None or log.faults else plan(outline, slip)
    injections = [each for each in injections if each.is_within(log.healthy)]
    setup = offline.setup_for(model) if model else Setup(Settings(), {})
    said, injected = replay(log, condition(log.events), setup, injections)
    result = score(log, said, outline)
    result.injected = [score_injection(*each, said) for each in zip(injections, injected, strict=True)]
    return result


def score_dive(
    name: str, events: Iterable[Event], labels: list[Span], model: Model, start_at: float
) -> DiveScore:
    return judge(Log(name, events, labels, start_at=start_at), model)


def _learn(learn: Callable[[Condition], Model], condition: str) -> bytes | str:
    """The model's graph, or why there is none."""
    try:
        return learn(CONDITIONS[condition]).graph
    except AuvdiagError as error:
        return str(error)


def _judge_dive(dive: Dive, graph: bytes | str, condition: str, slip: float | None) -> DiveScore:
    model = None if isinstance(graph, str) else Model(graph)
    result = judge(dive[0], model, CONDITIONS[condition], slip)
    result.refusal = graph if isinstance(graph, str) else None
    for twin in dive[1:]:
        add_twin(result, judge(twin, model, CONDITIONS[condition]))
    return result
