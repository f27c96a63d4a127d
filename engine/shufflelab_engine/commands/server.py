"""Serves commands to other processes, each on its own thread, over a Unix socket."""

import io
import marshal
import socket
import threading
import traceback
from collections.abc import Buffer
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from shufflelab_engine.cancellation import cancellation
from shufflelab_engine.commands import client, table
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.parts import Parts


class CommandServer:
    """Whoever can reach `address` can run commands, so it belongs in a private directory."""

    def __init__(self, parts: Parts, address: Path) -> None:
        self._parts, self._address = parts, str(address)
        self._connections: set[socket.socket] = set()
        self._closed = False
        self._listener = socket.create_server(self._address, family=socket.AF_UNIX)
        address.chmod(0o600)
        threading.Thread(target=self._accept, name="shufflelab-commands", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        for connection in tuple(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        # Closing a socket does not wake the thread that waits on it; a last caller does.
        with suppress(OSError), socket.socket(socket.AF_UNIX) as last:
            last.connect(self._address)

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        self._connections.add(connection)
        with connection, suppress(OSError, KeyboardInterrupt):
            try:
                client.send(connection, client.EXIT, b"%d" % self._run(connection))
            finally:
                self._connections.remove(connection)
                connection.shutdown(socket.SHUT_RDWR)

    def _run(self, connection: socket.socket) -> int:
        [name, *arguments], directory, environment, terminal = marshal.loads(
            client.receive(connection)[1]
        )
        stdin = _Input(connection)
        cancellation.set(stdin.hung_up)
        call = Invocation(
            *(self._parts, name, arguments, Path(directory), environment),
            stdin=io.BufferedReader(stdin, client.FRAME_BYTES),
            stdout=_Output(connection, client.STDOUT),
            stderr=_Output(connection, client.STDERR),
            interactive=terminal,
        )
        try:
            return table.run(call)
        except Exception:
            call.warn(f"{name}: shufflelab has a bug.\n{traceback.format_exc()}")
            return 70


class _Output(io.BufferedIOBase):
    def __init__(self, connection: socket.socket, kind: bytes) -> None:
        self._connection, self._kind = connection, kind

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer, /) -> int:
        view = memoryview(data).cast("B")
        for at in range(0, len(view), client.FRAME_BYTES):
            client.send(self._connection, self._kind, bytes(view[at : at + client.FRAME_BYTES]))
        return len(view)


class _Input(io.RawIOBase):
    """Asks the caller for input only when it is read, and notices when the caller has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._unread = connection, memoryview(b"")
        self._arrived: SimpleQueue[bytes | None] = SimpleQueue()
        self.hung_up: Future[None] = Future()
        threading.Thread(target=self._listen, daemon=True).start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer, /) -> int:
        if not self._unread:
            client.send(self._connection, client.READ)
            if (data := self._arrived.get()) is None:
                # Not the end of the input: half a file must not be stored as if it were whole.
                raise KeyboardInterrupt
            self._unread = memoryview(data)
        view = memoryview(buffer).cast("B")
        size = min(len(view), len(self._unread))
        view[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def _listen(self) -> None:
        with suppress(OSError):
            while True:
                self._arrived.put(client.receive(self._connection)[1])
        self._arrived.put(None)
        self.hung_up.set_result(None)
