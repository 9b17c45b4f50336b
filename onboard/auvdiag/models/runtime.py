"""The one place that imports onnxruntime."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def open_session(graph: bytes) -> Any:
    """A session on one thread: the default pool spins between calls, and takes 40% of a core."""
    # onnxruntime sends telemetry unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # It takes 18 MB, which a process with no model need not spend.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # A graph could otherwise load weights from the current folder, outside the model's hash.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    with _quiet():
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@contextmanager
def _quiet() -> Iterator[None]:
    """Debian's build prints a thousand harmless lines past its logger. Real errors are raised."""
    with open(os.dup(2), "wb") as stderr, open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
