"""Throw-away clusters for a check, with a limit on its time."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import Any

from IPython.core.getipython import get_ipython

from shufflelab.exercises.feedback import CheckFailedError
from shufflelab.notebook import LESSON_USER
from shufflelab_engine.cancellation import cancellation
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.runtime.pool import WorkerPool
from shufflelab_engine.scratch import Scratch

type Clusters = Callable[..., AbstractContextManager[Cluster]]


@contextmanager
def sandbox(seconds: float) -> Iterator[Clusters]:
    """Gives a function that opens an empty cluster. A job still running after `seconds` on one
    of them is stopped, and fails the check."""
    with ExitStack() as resources:
        notebook = getattr(get_ipython(), "shufflelab", None)
        workers = notebook.workers if notebook else resources.enter_context(closing(WorkerPool()))

        @contextmanager
        def open_cluster(**options: Any) -> Iterator[Cluster]:
            with (
                closing(Scratch()) as home,
                Cluster(home.path, workers=workers, user=LESSON_USER, **options) as cluster,
                _time_limit(seconds),
            ):
                cluster.hdfs.makedirs(".", exist_ok=True)
                yield cluster

        yield open_cluster


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    expired: Future[None] = Future()
    timer = threading.Timer(seconds, expired.set_result, [None])
    timer.start()
    try:
        with cancellation.set(expired):
            yield
    except KeyboardInterrupt:
        if not expired.done():
            raise
        raise CheckFailedError(
            f"Your job was still running after {seconds:g} s on a small input. Look for a loop "
            "that never ends."
        ) from None
    finally:
        timer.cancel()
