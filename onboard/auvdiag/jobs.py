"""Runs independent jobs: in this process, in several, or on an existing Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from auvdiag.errors import AuvdiagError

if TYPE_CHECKING:
    from concurrent.futures import Executor

# A scheduler that is running answers at once, so a mistyped address need not take Dask's 30 s.
CONNECT_TIMEOUT_S = 10


def as_finished[Result](
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    processes: int = 1,
    dask: str | None = None,
) -> Iterator[tuple[int, Result]]:
    """Each job's index with `function(*job)`, as it finishes. `dask` is a scheduler's address.

    The function, arguments and results must pickle. A job's exception is raised here, and cancels the rest.
    """
    if not dask and min(processes, len(jobs)) <= 1:
        yield from enumerate(function(*job) for job in jobs)
        return
    from concurrent.futures import BrokenExecutor, as_completed

    with _cluster(dask) if dask else _pool(min(processes, len(jobs))) as executor:
        waiting = {executor.submit(function, *job): index for index, job in enumerate(jobs)}
        try:
            for future in as_completed(waiting):
                yield waiting.pop(future), future.result()
        except BrokenExecutor as error:
            raise AuvdiagError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from error
        finally:
            for future in waiting:
                future.cancel()


def _pool(processes: int) -> "Executor":
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Neither onnxruntime nor TensorFlow survives a fork.
    return ProcessPoolExecutor(processes, get_context("spawn"))


@contextmanager
def _cluster(address: str) -> Iterator["Executor"]:
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise AuvdiagError(f"no Dask scheduler answers at {address} ({error})") from error
    with client, client.get_executor(pure=False) as executor:
        yield executor
