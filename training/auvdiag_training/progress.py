"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

LOG_EVERY_S = 10

_hidden = ContextVar("hidden", default=False)


@contextmanager
def hidden() -> Iterator[None]:
    """Work inside shows no progress of its own."""
    token = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(token)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each step."""
    if _hidden.get():
        yield lambda: None
        return
    console = Console(stderr=True)
    logged_at = time.monotonic()
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task(escape(title), total=total, completed=done)

        def advance() -> None:
            nonlocal logged_at
            bar.advance(task)
            if not console.is_terminal and time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at = time.monotonic()
                console.print(bar.get_renderable())

        yield advance


def note(text: str) -> None:
    if not _hidden.get():
        Console(stderr=True).print(text, markup=False, highlight=False, soft_wrap=True)
