"""Interrupting work on a thread that no signal reaches, such as a command's."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import ContextVar
from typing import Any

cancellation: ContextVar[Future[None] | None] = ContextVar("cancellation", default=None)
"""Completed when whoever asked for this thread's work has gone."""


def check_cancelled() -> None:
    if (signal := cancellation.get()) and signal.done():
        raise KeyboardInterrupt


def wait_for_any(*futures: Future[Any]) -> None:
    signal = cancellation.get()
    wait([*futures, signal] if signal else futures, return_when=FIRST_COMPLETED)
    check_cancelled()
