"""The kernel's side: Dask places each call, and the agents on its workers run them."""

import importlib.machinery
import importlib.util
import itertools
import json
import pickle
import secrets
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import distributed
from distributed.comm.addressing import get_address_host_port

from shufflelab_engine import machines
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.machines import Wire
from shufflelab_engine.runtime.pool import WorkerLostError
from shufflelab_engine.runtime.remote import agent
from shufflelab_engine.runtime.remote.server import FileServer
from shufflelab_engine.runtime.shipping import is_library
from shufflelab_engine.runtime.task import Task

_SWEEP_SECONDS = 1


class DaskExecutor:
    """A job's files stay on the workers for as long as its record lives, even after `close`."""

    def __init__(self, dask: object) -> None:
        self._owned = ExitStack()
        self._client = dask if isinstance(dask, distributed.Client) else self._connect(dask)
        if self._client.status != "running":
            raise ShufflelabError("The Dask client is closed. Pass an open one, or an address.")
        assert self._client.scheduler
        self.address = str(self._client.scheduler.address)
        self._server = FileServer(
            *("the kernel", _host_that_reaches(self.address), secrets.token_hex(32)),
            encrypted=self.address.startswith(("tls:", "wss:")),
            more={"enlist": self._enlist, "module": _send_module},
        )
        self._agents: set[SimpleQueue[object]] = set()
        self._calls: dict[Future[Any], distributed.Future[bytes | str]] = {}
        self._scratches: set[Path] = set()
        self._order = itertools.count()
        self._closed, self._cores = False, (0.0, 1)
        threading.Thread(target=self._sweep, name="shufflelab-dask", daemon=True).start()
        try:
            self._meet_workers()
        except BaseException:
            self.close()
            raise

    @property
    def cores(self) -> int:
        if time.monotonic() > self._cores[0]:
            threads = sum(self.workers().values())
            self._cores = time.monotonic() + 10, max(1, threads)
        return self._cores[1]

    def workers(self) -> dict[str, int]:
        """Each worker's address and threads."""
        self._check_open()
        return dict(self._client.nthreads())

    def submit[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        self._check_open()
        self._scratches.update(one.scratch for one in arguments if isinstance(one, Task))
        key, future = f"{function.__name__}-{uuid.uuid4().hex}", Future[T]()
        call = agent.Call(self._server.machine, key, pickle.dumps((function, arguments)))
        remote = self._calls[future] = self._client.submit(
            agent.run, call, key=key, priority=-next(self._order)
        )
        remote.add_done_callback(partial(self._finish, future))
        return future

    def cancel(self, future: Future[Any]) -> None:
        if remote := self._calls.pop(future, None):
            future.cancel()
            self._tell_agents("cancel", remote.key)
            remote.release()

    def close(self) -> None:
        for future in tuple(self._calls):
            self.cancel(future)
        self._tell_agents("rest")
        self._closed = True
        self._owned.close()

    def _connect(self, address: object) -> distributed.Client:
        if not isinstance(address, str) and not hasattr(address, "scheduler_address"):
            raise ShufflelabError(f"dask must be a Client or an address, not {address!r}.")
        try:
            client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ShufflelabError(f"Cannot connect to Dask at {address}: {error}") from None
        self._owned.callback(client.close)
        return client

    def _check_open(self) -> None:
        if self._closed or self._client.status != "running":
            raise ShufflelabError(f"The connection to Dask at {self.address} is closed.")

    def _meet_workers(self) -> None:
        """Find out now, and not in a job, whether they can work for us. Later ones join unasked."""
        try:
            joined = self._client.run(agent.join, self._server.machine)
        except ImportError as error:
            raise ShufflelabError(
                f"A Dask worker lacks a package: {error}. Install shufflelab on every worker."
            ) from None
        for machine, release in joined.values():
            if release != agent.release():
                raise ShufflelabError(
                    f"This kernel has {agent.release()}, but {machine.name} has {release}."
                )
            try:
                machine.connect().close()
            except OSError as error:
                raise ShufflelabError(
                    f"This kernel cannot reach {machine.name} at port {machine.port}: {error}. "
                    "They must be on one network."
                ) from None

    def _finish(self, future: Future[Any], remote: distributed.Future[bytes | str]) -> None:
        if self._calls.pop(future, None) is None:
            return
        try:
            reply = remote.result()
        except Exception as error:
            reply = f"Dask could not run the task: {type(error).__name__}: {error}"
        remote.release()
        with suppress(InvalidStateError):
            try:
                if isinstance(reply, str):
                    raise WorkerLostError(reply)
                future.set_result(pickle.loads(reply))
            except Exception as error:
                future.set_exception(error)

    def _enlist(self, wire: Wire, _: bytes) -> None:
        """This connection carries orders to an agent from now on. Its end dismisses the agent."""
        orders: SimpleQueue[object] = SimpleQueue()
        self._agents.add(orders)
        try:
            wire.send(None)
            while order := orders.get():
                wire.send(order)
        finally:
            self._agents.remove(orders)

    def _tell_agents(self, *order: object) -> None:
        for orders in tuple(self._agents):
            orders.put(order)

    def _sweep(self) -> None:
        """A job's directory on each worker goes when the one in the kernel has gone."""
        while self._scratches or not self._closed:
            time.sleep(_SWEEP_SECONDS)
            for scratch in tuple(self._scratches):
                if not scratch.exists():
                    self._scratches.remove(scratch)
                    self._tell_agents("forget", scratch.name)
        self._server.close()
        self._tell_agents()
        machines.hang_up(self._server.machine.secret)


def _host_that_reaches(scheduler: str) -> str:
    """This machine's address on the way to the scheduler. Finding it sends no packet."""
    if scheduler.startswith("inproc:"):
        return "127.0.0.1"
    family, *_, address = socket.getaddrinfo(*get_address_host_port(scheduler))[0]
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


def _send_module(wire: Wire, _: bytes, name: str) -> None:
    wire.send(None, json.dumps(_own_module(name)).encode())


def _own_module(name: str) -> tuple[str, bool, str] | None:
    """The file, whether it is a package, and the source. Installed libraries are not sent."""
    places = [entry for entry in sys.path if not is_library(entry)]
    for part in name.split("."):
        if not (spec := importlib.machinery.PathFinder.find_spec(part, places)):
            return None
        places = list(spec.submodule_search_locations or ())
    if not spec or not spec.origin:
        return places[0], True, ""
    if not spec.origin.endswith(".py"):
        return None
    return spec.origin, bool(places), importlib.util.decode_source(Path(spec.origin).read_bytes())
