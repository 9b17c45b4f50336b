"""Runs folds, here or on a Dask cluster, and keeps each result so that a run resumes."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from auvdiag.files import replacing
from auvdiag.jobs import as_finished
from auvdiag_training.progress import hidden, note, progress

PACKAGES = ("auvdiag", "auvdiag_training", "auvdiag_export")
LIBRARIES = ("numpy", "scipy", "keras", "tf2onnx", "onnxruntime")
# Keras's seed belongs to the process, so the threads of one Dask worker must take turns.
_ONE_AT_A_TIME = threading.Lock()


class Workers(NamedTuple):
    jobs: int = 1
    # The address of a running Dask scheduler.
    dask: str | None = None
    # Where finished jobs are kept. None keeps nothing.
    store: Path | None = None


def run_jobs[Result](
    title: str,
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    kind: type[Result],
    workers: Workers,
) -> list[Result]:
    """Give `function(*job)` for each job, in order.

    A kept result is reused only for equal arguments and equal code, so pass the data itself and not its
    path. A cluster's workers then need no shared disk either.
    """
    paths = {}
    if workers.store:
        code = code_digest()
        for index, job in enumerate(jobs):
            key = hashlib.sha256(code + msgspec.msgpack.encode(job)).hexdigest()
            paths[index] = workers.store / f"{function.__name__}-{key[:32]}.msgpack"
    results = {
        at: msgspec.msgpack.decode(path.read_bytes(), type=kind)
        for at, path in paths.items()
        if path.exists()
    }
    if results:
        note(f"{title}: resuming with {len(results)} of {len(jobs)} done")
    due = [index for index in range(len(jobs)) if index not in results]
    with progress(title, len(jobs), len(results)) as advance:
        for place, result in as_finished(
            _work, [(function, jobs[it]) for it in due], workers.jobs, workers.dask
        ):
            results[due[place]] = result
            if paths:
                with replacing(paths[due[place]]) as temporary:
                    temporary.write_bytes(msgspec.msgpack.encode(result))
            advance()
    return [results[index] for index in range(len(jobs))]


def code_digest() -> bytes:
    """Of all our source, and the versions of the libraries that do the arithmetic."""
    digest = hashlib.sha256(" ".join(map(version, LIBRARIES)).encode())
    for package in PACKAGES:
        for path in sorted(Path(str(files(package))).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


def _work[Result](function: Callable[..., Result], job: tuple[Any, ...]) -> Result:
    with _ONE_AT_A_TIME, hidden():
        return function(*job)
