"""Runs folds through joblib, here or on a Dask cluster, and keeps each result so that a run resumes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
from msgspec import Struct

from auvdiag.errors import AuvdiagError
from auvdiag_training.progress import hidden, note, progress

Result = TypeVar("Result")
CONNECT_TIMEOUT_S = 10
# Keras's seed belongs to the process, so the threads of one Dask worker must take turns.
_ONE_AT_A_TIME = threading.Lock()


class Workers(Struct, frozen=True):
    jobs: int = 1
    # The address of a running Dask scheduler.
    dask: str | None = None
    # Where finished jobs are kept. None keeps nothing.
    store: Path | None = None


def run_jobs(
    title: str, function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], workers: Workers
) -> list[Result]:
    """Give `function(*job)` for each job, in order.

    A kept result is reused when the arguments are equal, so pass the data itself and not its path.
    A cluster's workers then need no shared disk either. Arguments and results must pickle.
    """
    paths = {}
    if workers.store:
        workers.store.mkdir(parents=True, exist_ok=True)
        for index, job in enumerate(jobs):
            key = joblib.hash([version("auvdiag"), function.__module__, *map(joblib.hash, job)])
            paths[index] = workers.store / f"{function.__name__}-{key}.joblib"
    results = {index: joblib.load(path) for index, path in paths.items() if path.exists()}
    if results:
        note(f"{title}: resuming with {len(results)} of {len(jobs)} done")
    calls = [
        joblib.delayed(_work)(index, function, job) for index, job in enumerate(jobs) if index not in results
    ]
    with progress(title, len(jobs), len(results)) as advance, _backend(workers):
        for index, result in joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls):
            results[index] = result
            if paths:
                partial = paths[index].with_suffix(".partial")
                joblib.dump(result, partial)
                partial.replace(paths[index])
            advance()
    return [results[index] for index in range(len(jobs))]


def _work(index: int, function: Callable[..., Result], job: tuple[Any, ...]) -> tuple[int, Result]:
    with _ONE_AT_A_TIME, hidden():
        return index, function(*job)


@contextmanager
def _backend(workers: Workers) -> Iterator[None]:
    if not workers.dask:
        with joblib.parallel_config("loky", n_jobs=workers.jobs):
            yield
        return
    from distributed import Client

    try:
        client = Client(workers.dask, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise AuvdiagError(f"no Dask scheduler answers at {workers.dask} ({error})") from error
    with client, joblib.parallel_config("dask", n_jobs=-1):
        if joblib.effective_n_jobs(-1) == 1:
            note("The cluster has a single thread, so joblib runs the folds here.")
        yield
