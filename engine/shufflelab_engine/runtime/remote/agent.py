"""What lives in a Dask worker for one kernel: a pool of processes, their files, and a server.

Tasks run in the pool, as they do locally, so that one can be killed without killing the worker.
"""

import importlib.metadata
import shutil
import sys
import threading
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from distributed import Worker, get_worker
from distributed.comm.addressing import get_address_host

from shufflelab_engine.machines import Machine
from shufflelab_engine.runtime.pool import WorkerLostError, WorkerPool
from shufflelab_engine.runtime.remote.arrival import Posting, run_posted
from shufflelab_engine.runtime.remote.server import FileServer
from shufflelab_engine.scratch import SessionDirectory

_agents: dict[Machine, _Agent] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Call:
    """Dask logs the arguments of a task, so this shows none of its contents."""

    kernel: Machine
    key: str
    payload: bytes = field(repr=False)


def run(call: Call) -> bytes | str:
    """The pickled result, or why there is none."""
    try:
        return _agent(call.kernel, get_worker()).run(call)
    except (WorkerLostError, CancelledError) as error:
        return str(error)


def join(kernel: Machine, dask_worker: Worker) -> tuple[Machine, str]:
    return _agent(kernel, dask_worker).server.machine, release()


def release() -> str:
    """Tasks travel as bytecode and pickles, so both ends need the same."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"shufflelab {importlib.metadata.version('shufflelab')} on Python {python}"


def _agent(kernel: Machine, worker: Worker) -> _Agent:
    with _lock:
        # A cluster of threads has several workers in one process, and one agent serves them.
        if kernel not in _agents:
            _agents[kernel] = _Agent(kernel, worker)
        return _agents[kernel]


class _Agent:
    """It lasts as long as its connection to the kernel does."""

    def __init__(self, kernel: Machine, worker: Worker) -> None:
        try:
            self._orders = kernel.connect()
            self._orders.send(["enlist"])
            self._orders.receive()
        except OSError as error:
            raise WorkerLostError(
                f"The Dask worker {worker.address} cannot reach this kernel at "
                f"{kernel.host}:{kernel.port}: {error}. They must be on one network."
            ) from None
        self._kernel, self._cores = kernel, worker.state.nthreads
        self._directory = SessionDirectory(Path(worker.local_directory))
        is_thread = worker.address.startswith("inproc:")
        host = kernel.host if is_thread else get_address_host(worker.address)
        name = f"the Dask worker {worker.address}"
        self.server = FileServer(name, host, kernel.secret, kernel.encrypted)
        # Dask decides how many calls run at once.
        self._pool = WorkerPool(max(self._cores, 64))
        self._pool.warm_up(self._cores)
        self._running: dict[str, Future[bytes]] = {}
        self._cancelled: set[str] = set()
        self._orders.link.settimeout(None)
        threading.Thread(target=self._obey, name="shufflelab-agent", daemon=True).start()

    def run(self, call: Call) -> bytes:
        posting = Posting(
            self._kernel, self.server.machine, self._directory.path, self._cores, list(sys.path)
        )
        with _lock:
            if call.key in self._cancelled:
                raise CancelledError
            future = self._running[call.key] = self._pool.submit(run_posted, posting, call.payload)
        try:
            return future.result()
        finally:
            del self._running[call.key]

    def _obey(self) -> None:
        with suppress(OSError), closing(self._orders):
            while True:
                match self._orders.receive()[0]:
                    case ["cancel", key]:
                        with _lock:
                            self._cancelled.add(key)
                        if future := self._running.get(key):
                            self._pool.cancel(future)
                    case ["forget", name]:
                        shutil.rmtree(self._directory.path / name, ignore_errors=True)
                    case ["rest"]:
                        self._pool.close()
        with _lock:
            del _agents[self._kernel]
        self._pool.close()
        self.server.close()
        self._directory.close()
