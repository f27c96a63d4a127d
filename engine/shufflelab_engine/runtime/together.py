"""Several jobs on the cluster at once.

Each call runs on a thread of its own, but only one thread moves at a time: a call runs until it
waits for a job, and goes on when simulated time reaches that job's end.
So the result is repeatable.
"""

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue

from shufflelab_engine.cancellation import cancellation
from shufflelab_engine.runtime.loop import Timeline, shared_timeline
from shufflelab_engine.yarn.master import ApplicationMaster
from shufflelab_engine.yarn.service import Yarn


def run_together[T](yarn: Yarn, calls: Sequence[Callable[[], T]]) -> list[T]:
    """Their results in order. If any fails, the others finish before its error is raised."""
    return [outcome.result() for outcome in _SharedTimeline(yarn).run(calls)]


class _SharedTimeline(Timeline):
    def __init__(self, yarn: Yarn) -> None:
        super().__init__(yarn)
        self._waiting: dict[ApplicationMaster, Future[None]] = {}
        self._paused: SimpleQueue[None] = SimpleQueue()
        self._abandoned: Future[None] = Future()

    def wait_for(self, master: ApplicationMaster) -> None:
        if self._abandoned.done():
            raise KeyboardInterrupt
        resumed = self._waiting[master] = Future()
        self._paused.put(None)
        resumed.result()

    def run[T](self, calls: Sequence[Callable[[], T]]) -> list[Future[T]]:
        outcomes: list[Future[T]] = [Future() for _ in calls]
        try:
            for call, outcome in zip(calls, outcomes, strict=True):
                context = contextvars.copy_context()
                threading.Thread(target=self._play, args=(call, outcome), context=context).start()
                self._paused.get()
            while self._waiting:
                self._waiting.pop(self.simulation.run_until_one_ends()).set_result(None)
                self._paused.get()
        except BaseException as error:
            self._abandoned.set_result(None)
            while self._waiting:
                self._waiting.popitem()[1].set_exception(error)
                self._paused.get()
            raise
        return outcomes

    def _play[T](self, call: Callable[[], T], outcome: Future[T]) -> None:
        shared_timeline.set(self)
        cancellation.set(self._abandoned)
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            self._paused.put(None)
