"""Child processes that die with this one, however it ends and whatever they are doing."""

import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_held: set[int] = set()
_lock = threading.Lock()


def start_tied(command: Sequence[str] | str, **options: Any) -> subprocess.Popen[bytes]:
    """Start a process in a session of its own. On Linux, its children are tied as well."""
    if sys.platform != "linux":
        return subprocess.Popen(command, start_new_session=True, **options)
    import fcntl

    # When a pipe's last writer goes, Linux signals the owner of its read end.
    line = _new_line()
    try:
        process = subprocess.Popen(command, start_new_session=True, pass_fds=[line], **options)
        fcntl.fcntl(line, fcntl.F_SETOWN, -process.pid)
        fcntl.fcntl(line, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(line, fcntl.F_SETFL, os.O_ASYNC)
    finally:
        os.close(line)
    return process


def run_tied(command: Sequence[str] | str, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run it with no input, and capture its output. An interrupt kills all that it has started."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start_tied(command, **pipes, **options) as process:
        try:
            outputs = process.communicate()
        except BaseException:
            kill_tied(process)
            raise
    # Decoded here, because text mode would turn a file's CRLF into LF.
    texts = (output.decode(errors="replace") for output in outputs)
    return subprocess.CompletedProcess(command, process.returncode, *texts)


def kill_tied(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _new_line() -> int:
    """The read end of a pipe whose other end stays open here for as long as anyone holds this one.

    Children cannot share one: older kernels signal every reader when any of them closes.
    """
    with _lock:
        poll = select.poll()
        for held in _held:
            poll.register(held, select.POLLERR)
        for unread, _ in poll.poll(0):
            _held.remove(unread)
            os.close(unread)
        line, held = os.pipe()
        _held.add(held)
    return line
