"""The host's worker processes. A worker that dies costs only the call that it was running."""

import io
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Protocol

from shufflelab_engine.credentials import cloud_settings
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.lifeline import kill_tied, start_tied

IDLE_SECONDS = 300


class WorkerLostError(ShufflelabError):
    pass


class Executor(Protocol):
    """Where attempts really run."""

    @property
    def cores(self) -> int: ...

    def submit[T](self, function: Callable[..., T], *arguments: object) -> Future[T]: ...

    def cancel(self, future: Future[Any]) -> None:
        """Stop a call, even one that is running."""

    def close(self) -> None: ...


class WorkerPool:
    """A worker that has had no call for `idle_seconds` exits, and gives its memory back."""

    def __init__(self, workers: int | None = None, idle_seconds: float = IDLE_SECONDS) -> None:
        self.cores = workers or os.process_cpu_count() or 1
        self._threads = ThreadPoolExecutor(self.cores, "shufflelab-pool")
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Any], _Worker] = {}
        self._closed = threading.Event()
        sweep = weakref.WeakMethod(self._retire), idle_seconds, self._closed
        threading.Thread(target=_sweep, args=sweep, name="shufflelab-idle", daemon=True).start()

    def warm_up(self, most: int = 4) -> None:
        """Start workers now, without waiting for them, so that the first job need not."""
        with self._lock:
            while len(self._idle) + len(self._busy) < min(self.cores, most):
                self._idle.append(_Worker())

    def submit[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        future: Future[T] = Future()
        self._threads.submit(self._run, future, pickle.dumps((function, arguments)))
        return future

    def cancel(self, future: Future[Any]) -> None:
        with self._lock:
            if not future.cancel() and (worker := self._busy.get(future)):
                worker.kill()

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            for worker in [*self._idle, *self._busy.values()]:
                worker.kill()
            self._idle.clear()

    def _retire(self, seconds: float) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].idle_since >= seconds:
                self._idle.pop(0).kill()

    def _run(self, future: Future[Any], call: bytes) -> None:
        try:
            with self._lock:
                if not future.set_running_or_notify_cancel():
                    return
                # A worker that is dropped is killed.
                settings = cloud_settings()
                self._idle = [one for one in self._idle if one.alive and one.settings == settings]
                # The latest to finish has the warmest imports and caches.
                worker = self._busy[future] = self._idle.pop() if self._idle else _Worker()
            try:
                result = worker.call(call)
            finally:
                with self._lock:
                    worker.idle_since = time.monotonic()
                    self._idle.append(self._busy.pop(future))
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)


class _Worker:
    def __init__(self) -> None:
        self.settings, self.idle_since = cloud_settings(), time.monotonic()
        self._process = start_tied(
            [sys.executable, "-P", "-m", "shufflelab_engine.runtime.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("SHUFFLELAB_DEBUG") else subprocess.DEVNULL,
            env={**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
        self.kill = weakref.finalize(self, _kill, self._process)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, call: bytes) -> object:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and isinstance(replies, io.BufferedReader)
        last_words = b""
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            pickle.dump(call, requests)
            requests.flush()
            if replies.peek(1).startswith(pickle.PROTO):
                return pickle.load(replies)
            last_words = replies.read()
        self.kill()
        if last_words:
            from shufflelab_engine.runtime.watchdog import explain

            raise WorkerLostError(explain(last_words.decode(errors="replace")))
        code = self._process.wait()
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        raise WorkerLostError(
            f"The worker process {how}. A task that calls os._exit, crashes an extension "
            "module or uses too much memory ends this way."
        )


def _sweep(
    retire: weakref.WeakMethod[Callable[[float], None]], seconds: float, closed: threading.Event
) -> None:
    while not closed.wait(seconds / 10) and (method := retire()):
        method(seconds)
        del method


def _kill(process: subprocess.Popen[bytes]) -> None:
    kill_tied(process)
    with suppress(OSError), process:
        pass
