"""WebHDFS on loopback. Every request must carry this server's secret, as a delegation token."""

import errno
import json
import secrets
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import wsgi

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.filesystem import HdfsFileSystem
from shufflelab_engine.hdfs.lifecycle import Lifecycle
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.webhdfs import operations
from shufflelab_engine.webhdfs.operations import Download, Request

HOST = "127.0.0.1"
_PREFIX = "/webhdfs/v1"
# A task keeps its upload open for as long as it runs.
_IDLE_SECONDS = 7 * 24 * 3600
_MAX_THREADS = 2000

type Reply = tuple[HTTPStatus, dict[str, str], operations.Json | Download | None]


class _UnauthorizedError(Exception):
    pass


_EXCEPTIONS = {
    _UnauthorizedError: (HTTPStatus.UNAUTHORIZED, "java.lang.SecurityException"),
    FileNotFoundError: (HTTPStatus.NOT_FOUND, "java.io.FileNotFoundException"),
    IsADirectoryError: (HTTPStatus.NOT_FOUND, "java.io.FileNotFoundException"),
    FileExistsError: (HTTPStatus.FORBIDDEN, "org.apache.hadoop.fs.FileAlreadyExistsException"),
    NotADirectoryError: (HTTPStatus.FORBIDDEN, "org.apache.hadoop.fs.ParentNotDirectoryException"),
    PermissionError: (HTTPStatus.FORBIDDEN, "org.apache.hadoop.security.AccessControlException"),
    EOFError: (HTTPStatus.FORBIDDEN, "java.io.EOFException"),
    OSError: (HTTPStatus.FORBIDDEN, "java.io.IOException"),
    ShufflelabError: (HTTPStatus.FORBIDDEN, "java.io.IOException"),
    ValueError: (HTTPStatus.BAD_REQUEST, "java.lang.IllegalArgumentException"),
    OverflowError: (HTTPStatus.BAD_REQUEST, "java.lang.IllegalArgumentException"),
}


class WebHdfs:
    """`fsspec.filesystem("webhdfs", host=w.host, port=w.port, token=w.token)` connects to it."""

    host = HOST

    def __init__(self, hdfs: HdfsFileSystem, topology: Topology, lifecycle: Lifecycle) -> None:
        self._services, self._permissions = (hdfs, topology, lifecycle), hdfs.namenode.permissions
        self.token = secrets.token_hex(24)
        self.traffic = Counter({"read": 0, "written": 0})
        """The bytes of files that clients have been sent, and have sent."""
        self._counting = threading.Lock()
        self._server = _GrowingServer(self._application)
        # Bound on a daemon thread, so that the pool's threads are daemons too.
        bound: Future[int] = Future()
        threading.Thread(target=self._serve, args=(bound,), daemon=True).start()
        self.port = bound.result()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}{_PREFIX}"

    def close(self) -> None:
        self._server.stop()

    def __repr__(self) -> str:
        return f"<WebHDFS at {self.url}>"

    def _serve(self, bound: Future[int]) -> None:
        try:
            self._server.prepare()
        except OSError as error:
            bound.set_exception(ShufflelabError(f"Cannot start WebHDFS on {HOST}: {error}"))
            return
        bound.set_result(self._server.bind_addr[1])
        self._server.serve()

    def _application(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        try:
            status, headers, content = self._handle(environ)
        except tuple(_EXCEPTIONS) as error:
            status, headers, content = _remote_exception(error)
            if not isinstance(error, _UnauthorizedError):
                # A client reads the reply only once it has sent everything.
                with suppress(OSError, ValueError):
                    all(_body(environ))
        if isinstance(content, Download):
            headers["Content-Type"] = "application/octet-stream"
            content = Download(content.size, self._counted("read", content.chunks))
        else:
            text = b"" if content is None else json.dumps(content).encode()
            content = Download(len(text), iter([text]))
            # Hadoop's client jars lack the classes that parse this header.
            if text and not environ.get("HTTP_USER_AGENT", "").startswith("Java"):
                headers["Content-Type"] = "application/json"
        headers |= {"Content-Length": str(content.size), "X-Content-Type-Options": "nosniff"}
        respond(f"{status.value} {status.phrase}", list(headers.items()))
        return content.chunks

    def _handle(self, environ: WSGIEnvironment) -> Reply:
        parameters = {name.lower(): value for name, value in parse_qsl(environ["QUERY_STRING"])}
        user = self._authenticate(environ, parameters)
        location = environ["PATH_INFO"].encode("latin-1").decode()
        if not f"{location}/".startswith(f"{_PREFIX}/"):
            raise FileNotFoundError(f"WebHDFS paths start with {_PREFIX}/")
        method, name = environ["REQUEST_METHOD"], parameters.get("op", "").upper()
        if not (operation := operations.OPERATIONS.get((method, name))):
            raise ValueError(f'Invalid value for webhdfs parameter "op": no {method} {name} here')
        path = self._services[0].absolute(location.removeprefix(_PREFIX) or "/")
        request = Request(
            *self._services, path, parameters, self._counted("written", _body(environ))
        )
        with self._permissions.acting_as(user):
            if name in operations.ON_A_DATANODE and not request.flag("data"):
                operations.check_before_redirect(name, request)
                all(_body(environ))
                target = f"{self.url}{quote(path)}?{urlencode(parameters | {'data': 'true'})}"
                if request.flag("noredirect"):
                    return HTTPStatus.OK, {}, {"Location": target}
                return HTTPStatus.TEMPORARY_REDIRECT, {"Location": target}, None
            content = operation(request)
        if name == "CREATE":
            return (
                HTTPStatus.CREATED,
                {"Location": f"webhdfs://{HOST}:{self.port}{quote(path)}"},
                None,
            )
        return HTTPStatus.OK, {}, content

    def _counted(self, direction: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            with self._counting:
                self.traffic[direction] += len(chunk)
            yield chunk

    def _authenticate(self, environ: WSGIEnvironment, parameters: dict[str, str]) -> str | None:
        """Whoever has the secret may act as any user, as in HDFS without Kerberos."""
        ours = (f"{HOST}:{self.port}", f"localhost:{self.port}")
        if "HTTP_ORIGIN" in environ or environ.get("HTTP_HOST") not in ours:
            raise _UnauthorizedError(f"Only programs that ask for {ours[0]} are served, not pages.")
        if secrets.compare_digest(parameters.get("delegation", "").encode(), self.token.encode()):
            return parameters.get("user.name")
        raise _UnauthorizedError("Send delegation=TOKEN, where TOKEN is cluster.webhdfs().token.")


class _GrowingServer(wsgi.Server):
    """Each open file holds a thread, and a task may write hundreds at once."""

    expiration_interval = 0.1

    def __init__(self, application: WSGIApplication) -> None:
        super().__init__(
            (HOST, 0),
            application,
            numthreads=2,
            max=_MAX_THREADS,
            request_queue_size=128,
            timeout=_IDLE_SECONDS,
            shutdown_timeout=0,
        )

    def process_conn(self, conn: Any) -> None:
        # One to spare, because a thread that has just taken a connection still counts as idle.
        if self.requests.idle <= self.requests.qsize + 1:
            self.requests.grow(1)
        super().process_conn(conn)

    def error_log(self, *arguments: Any, **options: Any) -> None:
        """A client that hangs up is no news, and a request's URL holds the secret."""


def _body(environ: WSGIEnvironment) -> Iterator[bytes]:
    stream = environ["wsgi.input"]
    while chunk := stream.read(operations.CHUNK_BYTES):
        yield chunk
    if getattr(stream, "remaining", 0):
        raise ConnectionAbortedError("The upload was cut short.")


def _remote_exception(error: Exception) -> Reply:
    status, java_class = next(v for kind, v in _EXCEPTIONS.items() if isinstance(error, kind))
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        reason = "File does not exist" if error.errno == errno.ENOENT else error.strerror
        message = f"{reason}: {error.filename}"
    details = {"exception": java_class.rpartition(".")[2], "javaClassName": java_class}
    return status, {}, {"RemoteException": details | {"message": message}}
