"""Reading and writing the files of other machines, for workers that share no disk.

On the local pool there are no other machines, and every call here is a plain file operation.
`runtime/remote/server.py` is the other end of the wire.
"""

import errno
import io
import json
import os
import socket
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shufflelab_engine.errors import ShufflelabError

if TYPE_CHECKING:
    import ssl

COPY_BYTES = 4 * 2**20
_CONNECT_SECONDS, _REPLY_SECONDS = 10, 120

offered: set[str] = set()
"""The only files and directories of this process that other machines may reach."""


class MachineLostError(ShufflelabError):
    def __init__(self, machine: Machine, cause: object) -> None:
        super().__init__(f"Cannot fetch data from {machine.name}: {cause}. Run the job again.")
        global last_lost
        last_lost = machine


@dataclass(frozen=True)
class Machine:
    """The file server of the kernel, or of one Dask worker."""

    name: str
    host: str
    port: int
    secret: str = field(repr=False)
    encrypted: bool

    def read(self, path: str, offset: int, length: int) -> bytes:
        return self.ask("read", path, offset, length)

    def send(self, source: Path, target: Path) -> None:
        with source.open("rb") as file:
            self.ask("write", str(target), 0, body=file.read(COPY_BYTES))
            while data := file.read(COPY_BYTES):
                self.ask("write", str(target), file.tell() - len(data), body=data)

    def fetch(self, source: str, target: Path) -> None:
        """Copy a file, or a directory with all that is in it."""
        for name, size, mode in json.loads(self.ask("list", source)):
            if size is None:
                (target / name).mkdir()
                continue
            with (target / name).open("wb") as copy:
                for offset in range(0, size, COPY_BYTES):
                    copy.write(self.read(f"{source}/{name}".removesuffix("/."), offset, COPY_BYTES))
            (target / name).chmod(mode)

    def ask(self, *request: object, body: bytes = b"") -> bytes:
        """An OSError on that machine is raised here."""
        try:
            with self._connection() as wire:
                wire.send(request, body)
                failure, data = wire.receive()
        except OSError as error:
            raise MachineLostError(self, error.strerror or error) from None
        if failure:
            raise OSError(*failure)
        return data

    def connect(self) -> Wire:
        link = socket.create_connection((self.host, self.port), _CONNECT_SECONDS)
        if self.encrypted:
            link = self.tls(serving=False).wrap_socket(link)
        link.settimeout(_REPLY_SECONDS)
        link.sendall(self.secret.encode())
        return Wire(link)

    def tls(self, serving: bool) -> ssl.SSLContext:
        """The secret is the pre-shared key, so no certificate is needed."""
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if serving else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version, key = ssl.TLSVersion.TLSv1_3, bytes.fromhex(self.secret)
        if serving:
            context.set_psk_server_callback(lambda identity: key)
        else:
            # It trusts no certificate, so a server that lacks the key is refused.
            context.check_hostname = False
            context.set_psk_client_callback(lambda hint: ("shufflelab", key))
        return context

    @contextmanager
    def _connection(self) -> Iterator[Wire]:
        try:
            wire = _idle[self].pop()
        except IndexError:
            wire = self.connect()
        with ExitStack() as unless_finished:
            unless_finished.callback(wire.close)
            yield wire
            unless_finished.pop_all()
        _idle[self].append(wire)


class Wire:
    """A message is a line of JSON, and then the bytes that it announces."""

    def __init__(self, link: socket.socket) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.link, self.incoming = link, link.makefile("rb")

    def announce(self, head: object, size: int) -> None:
        self.link.sendall(json.dumps([head, size]).encode() + b"\n")

    def send(self, head: object, body: bytes = b"") -> None:
        self.announce(head, len(body))
        self.link.sendall(body)

    def receive(self) -> tuple[Any, bytes]:
        if (line := self.incoming.readline()).endswith(b"\n"):
            head, size = json.loads(line)
            if len(body := self.incoming.read(size)) == size:
                return head, body
        raise ConnectionResetError(errno.ECONNRESET, "The connection was closed")

    def close(self) -> None:
        self.incoming.close()
        self.link.close()


_idle: defaultdict[Machine, list[Wire]] = defaultdict(list)

here: Machine | None = None
kernel: Machine | None = None
"""Both are set only in a process that runs tasks for a Dask worker."""
last_lost: Machine | None = None
"""Kept apart from the error, which may pass through a user's reducer and come out as another."""


def other(machine: Machine | None) -> Machine | None:
    """Whom to ask for a file of `machine`, where None is the kernel. None if it is on this disk."""
    machine = machine or kernel
    return None if machine == here else machine


def read(machine: Machine | None, path: str | os.PathLike[str], offset: int, length: int) -> bytes:
    if holder := other(machine):
        return holder.read(str(path), offset, length)
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(length)


def hang_up(secret: str) -> None:
    """Close the idle connections to the machines of one session."""
    for machine in [machine for machine in tuple(_idle) if machine.secret == secret]:
        for wire in _idle.pop(machine):
            wire.close()


class KernelFile(io.RawIOBase):
    """A file on the kernel's own disk, as a Dask worker reads it."""

    def __init__(self, path: str, size: int) -> None:
        self._path, self._size, self._position = path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        data = read(None, self._path, self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
