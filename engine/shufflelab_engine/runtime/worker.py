"""A worker process: runs the calls that arrive on stdin, and exits when stdin closes."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    if sys.platform != "win32":
        # A forked child that held the pipe would hide this process's death.
        os.register_at_fork(after_in_child=lambda: os.dup2(1, replies.fileno()))
    # Users' code and its children must not reach the pipes.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, calls), daemon=True).start()
    # When memory runs out, Linux is to kill a task and not the kernel.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    _warm_up()
    from shufflelab_engine.runtime.watchdog import watchdog

    watchdog.start(replies)
    while True:
        function, arguments = pickle.loads(calls.get())
        pickle.dump(function(*arguments), replies)
        replies.flush()


def _receive(requests: BinaryIO, calls: SimpleQueue[bytes]) -> None:
    """Listens even during a task, so that an endless one dies with its kernel."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


def _warm_up() -> None:
    import pyarrow as pa

    import shufflelab_engine.runtime.attempt  # noqa: F401

    # Arrow imports pandas on its first conversion, unless it once finds it missing.
    sys.meta_path.insert(0, _NoPandas())
    pa.array([0])
    del sys.meta_path[0]
    pa.set_cpu_count(1)


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    main()
