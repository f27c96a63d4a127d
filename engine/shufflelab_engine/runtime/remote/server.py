"""A machine's file server. It answers only those who know the session's secret."""

import errno
import hmac
import json
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from shufflelab_engine import machines
from shufflelab_engine.machines import Machine, Wire

_GREETING_SECONDS = 10

type Handler = Callable[..., None]
"""Takes the wire, the request's body and its arguments, and replies."""


class FileServer:
    def __init__(
        self,
        name: str,
        host: str,
        secret: str,
        encrypted: bool,
        more: Mapping[str, Handler] | None = None,
    ) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family, backlog=1024)
        self.machine = Machine(name, host, self._listener.getsockname()[1], secret, encrypted)
        self._tls = self.machine.tls(serving=True) if encrypted else None
        self._handlers: dict[str, Handler] = {"read": _read, "write": _write, "list": _list}
        self._handlers |= {"remove": _remove, **(more or {})}
        self._links: set[socket.socket] = set()
        self._closed = False
        threading.Thread(target=self._accept, name="shufflelab-files", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        for link in tuple(self._links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        # Closing a socket does not wake the thread that waits on it; a last caller does.
        with suppress(OSError):
            socket.create_connection((self.machine.host, self.machine.port), 1).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                with suppress(ConnectionError):
                    link, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(link,), daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        secret = self.machine.secret.encode()
        with suppress(OSError), link:
            link.settimeout(_GREETING_SECONDS)
            link = self._tls.wrap_socket(link, server_side=True) if self._tls else link
            with closing(Wire(link)) as wire:
                if hmac.compare_digest(wire.incoming.read(len(secret)), secret):
                    link.settimeout(None)
                    self._answer(wire)

    def _answer(self, wire: Wire) -> None:
        self._links.add(wire.link)
        try:
            while not self._closed:
                (verb, *arguments), body = wire.receive()
                try:
                    self._handlers[verb](wire, body, *arguments)
                except ConnectionError:
                    raise
                except OSError as error:
                    wire.send([error.errno, error.strerror, error.filename])
        finally:
            self._links.discard(wire.link)


def _offered(path: str) -> Path:
    plain = Path(os.path.normpath(path))
    if machines.offered.isdisjoint(map(str, (plain, *plain.parents))):
        raise OSError(errno.EACCES, "No job was given this file", path)
    return plain


def _read(wire: Wire, _: bytes, path: str, offset: int, length: int) -> None:
    with _offered(path).open("rb") as file:
        length = max(0, min(length, os.fstat(file.fileno()).st_size - offset))
        wire.announce(None, length)
        try:
            whole = not length or wire.link.sendfile(file, offset, length) == length
        except OSError:
            whole = False
        if not whole:
            raise ConnectionAbortedError


def _write(wire: Wire, data: bytes, path: str, offset: int) -> None:
    with _offered(path).open("r+b" if offset else "xb") as file:
        file.seek(offset)
        file.write(data)
    wire.send(None)


def _remove(wire: Wire, _: bytes, path: str) -> None:
    _offered(path).unlink(missing_ok=True)
    wire.send(None)


def _list(wire: Wire, _: bytes, path: str) -> None:
    top, entries = _offered(path), list[Any]()
    for entry in (top, *sorted(top.rglob("*"))):
        details = entry.stat()
        size = None if entry.is_dir() else details.st_size
        entries.append((entry.relative_to(top).as_posix(), size, details.st_mode & 0o700))
    wire.send(None, json.dumps(entries).encode())
