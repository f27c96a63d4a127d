"""Child processes that die with this one, however it ends and whatever they are doing."""

import functools
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


def start_tied(command: Sequence[str] | str, **options: Any) -> subprocess.Popen[bytes]:
    """Start a process in a session of its own. On Linux, its children are tied as well."""
    if sys.platform != "linux":
        return subprocess.Popen(command, start_new_session=True, **options)
    import fcntl

    # When a pipe's last writer goes, Linux signals the owner of each open read end.
    line = os.open(f"/proc/self/fd/{_pipe()}", os.O_RDONLY | os.O_NONBLOCK)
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


@functools.cache
def _pipe() -> int:
    """The read end of a pipe that stays open, and unwritten, for as long as this process lives."""
    return os.pipe()[0]
