"""What `hdfs`, `hadoop` and the rest really are: a relay to the engine that is already running.

Usage: python -IS client.py SOCKET NAME ARGUMENTS...

It imports only built-in modules, because its start-up is most of a command's time.
A frame is a kind (one byte), a length (four) and that many bytes.
"""

import _socket
import marshal
import os
import sys

CALL, INPUT = b"c", b"i"
STDOUT, STDERR, READ, EXIT = b"1", b"2", b"r", b"x"
FRAME_BYTES = 2**20


def send(connection: _socket.socket, kind: bytes, data: bytes = b"") -> None:
    connection.sendall(kind + len(data).to_bytes(4) + data)


def receive(connection: _socket.socket) -> tuple[bytes, bytes]:
    header = _exactly(connection, 5)
    return header[:1], _exactly(connection, int.from_bytes(header[1:]))


def _exactly(connection: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := connection.recv(size - len(data), _socket.MSG_WAITALL)):
            raise ConnectionResetError("the other end has gone")
        data += more
    return data


def _relay(address: str, arguments: list[str]) -> int:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(address)
    send(connection, CALL, marshal.dumps((arguments, os.getcwd(), dict(os.environ), os.isatty(0))))
    while True:
        kind, data = receive(connection)
        if kind == EXIT:
            return int(data)
        if kind == READ:
            send(connection, INPUT, os.read(0, FRAME_BYTES))
            continue
        while data:
            data = data[os.write(int(kind), data) :]


def _main() -> int:
    try:
        return _relay(sys.argv[1], sys.argv[2:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has seen enough, as in `-cat big | head`.
        return 0
    except OSError as error:
        print(f"{sys.argv[2]}: cannot reach the cluster; is it open? ({error})", file=sys.stderr)
        return 1


if __name__ == "__main__":
    os._exit(_main())
