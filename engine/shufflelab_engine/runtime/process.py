"""Piping a task's records through a user's program: Streaming, STREAM and TRANSFORM."""

import codecs
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO, cast

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.lines import Lines, read_stream
from shufflelab_engine.runtime.counters import CounterName
from shufflelab_engine.runtime.script_advice import likely_cause
from shufflelab_engine.runtime.task import Task
from shufflelab_engine.runtime.watchdog import following

_PYTHON = re.compile(r"python[\d.]*")
_COUNTER = re.compile(r"reporter:counter:([^,]*),([^,]*),([-+]?\d{1,18})")
_STDERR_LINES_SHOWN = 20


@dataclass(frozen=True)
class Script:
    """`directory` holds the shipped files, and `how_to_ship` words the advice about one."""

    command: Sequence[str]
    directory: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    how_to_ship: str = "-files {}"
    check: bool = True
    """Whether an exit status other than 0 fails the attempt."""

    def pipe(self, chunks: Iterable[bytes], task: Task) -> Iterator[Lines]:
        """Run the program once, with `chunks` as its input, and yield the lines that it prints.

        `chunks` is read on another thread. Standard error goes to the task's log and counters.
        """
        directory = self._task_directory(task)
        try:
            with (directory / ".stderr").open("w+b") as stderr:
                process = self._start(directory, stderr)
                _widen(cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout))
                feeder = _Feeder(chunks, cast(IO[bytes], process.stdin))
                try:
                    # Not from offset 0, where a byte order mark would be dropped.
                    with following(process.pid):
                        yield from read_stream(cast(BinaryIO, process.stdout), offset=1)
                        status = process.wait()
                finally:
                    process.kill()
                    process.wait()
                    cast(IO[bytes], process.stdout).close()
                    feeder.join()
                    said = _report(stderr, task)
            if feeder.error:
                raise feeder.error
            if status and self.check:
                raise self._failure(status, said, directory, feeder.first_line, task)
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    def _task_directory(self, task: Task) -> Path:
        """As on a cluster, it holds links to the shipped files and nothing else."""
        directory = task.local_path()
        directory.mkdir()
        for file in task.localized(self.directory).iterdir() if self.directory else ():
            try:
                (directory / file.name).symlink_to(file)
            except OSError:
                file.copy(directory / file.name)
        return directory

    def _start(self, directory: Path, stderr: IO[bytes]) -> subprocess.Popen[bytes]:
        environment = {**os.environ, "TMPDIR": str(directory), "PYTHONUTF8": "1"}
        environment.pop("PYTHONUNBUFFERED", None)
        path = [os.path.dirname(sys.executable), environment.get("PATH", os.defpath)]
        environment |= {"PATH": os.pathsep.join(path), "PWD": str(directory), **self.environment}
        if not self.command:
            raise ShufflelabError("The command to run is empty.")
        try:
            return subprocess.Popen(
                _runnable(self.command, directory),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=directory,
                env=environment,
            )
        except OSError as error:
            program = self.command[0]
            raise ShufflelabError(
                f'Cannot run program "{program}": {error.strerror}. A task sees only the programs '
                f"on the PATH and the files shipped with {self.how_to_ship.format(program)}"
            ) from None

    def _failure(
        self, status: int, said: str, directory: Path, first: bytes, task: Task
    ) -> ShufflelabError:
        for private in filter(None, (self.directory and task.localized(self.directory), directory)):
            said = said.replace(f"{private}{os.sep}./", "").replace(f"{private}{os.sep}", "")
        code = status if status > 0 else 128 - status
        lines = [
            f"PipeMapRed.waitOutputThreads(): subprocess failed with code {code}",
            f"Command: {shlex.join(self.command)}",
            f"Its input began: {first.decode(errors='replace')!r}" if first else "",
            said.rstrip(),
            likely_cause(self.command, code, said, directory, self.how_to_ship),
        ]
        return ShufflelabError("\n".join(filter(None, lines)))


def split_command(command: str) -> list[str]:
    """Hadoop's reading of a command: spaces part it, quotes group, and nothing else is special."""
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s])+""", command)
    return [re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word) for word in words]


def _runnable(command: Sequence[str], directory: Path) -> list[str]:
    """Name the interpreter, so that a script needs no shebang, no chmod and no Unix line ends."""
    program, *arguments = command
    name, script = os.path.basename(program), directory / program
    if _PYTHON.fullmatch(name) and not (os.path.isabs(program) and script.exists()):
        return [sys.executable, *arguments]
    if name in ("sh", "bash") and arguments and os.path.isfile(directory / arguments[0]):
        return [program, _with_lf(arguments[0], directory), *arguments[1:]]
    if not os.path.isfile(script):
        return list(command)
    with script.open("rb") as file:
        head = file.read(512).removeprefix(codecs.BOM_UTF8)
    if b"\0" in head:
        if not os.path.isabs(program):
            script.chmod(0o700)
        return [str(script), *arguments]
    shebang = os.fsdecode(head[2:].splitlines()[0]).split() if re.match(rb"#! *\S", head) else []
    if any(_PYTHON.fullmatch(os.path.basename(word)) for word in shebang) or name.endswith(".py"):
        return [sys.executable, program, *arguments]
    interpreter, *options = shebang or ["sh"]
    if not os.path.exists(interpreter):
        interpreter = os.path.basename(interpreter)
    return [interpreter, *options, _with_lf(program, directory), *arguments]


def _widen(*pipes: IO[bytes]) -> None:
    """Room in a pipe lets the program work on while its next input is being made."""
    if sys.platform == "linux":
        import fcntl

        for pipe in pipes:
            # A user has only so much pipe memory.
            with suppress(PermissionError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def _with_lf(script: str, directory: Path) -> str:
    text = (directory / script).read_bytes()
    clean = text.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if clean == text:
        return script
    copy = directory / os.path.basename(script)
    copy.unlink(missing_ok=True)
    copy.write_bytes(clean)
    return copy.name


def _report(stderr: IO[bytes], task: Task) -> str:
    """Pass standard error on to the counters and the log, and return its last lines."""
    stderr.seek(0)
    last: deque[str] = deque(maxlen=_STDERR_LINES_SHOWN)
    for raw in stderr:
        line = raw.decode(errors="replace")
        if found := _COUNTER.fullmatch(line.strip()):
            task.count(CounterName(found[1].strip(), found[2]), int(found[3]))
        elif line.startswith("reporter:status:"):
            sys.stderr.write(f"Status: {line.removeprefix('reporter:status:')}")
        else:
            sys.stderr.write(line)
            last.append(line[:1000])
    return "".join(last)


class _Feeder(threading.Thread):
    def __init__(self, chunks: Iterable[bytes], stdin: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._chunks, self._stdin = chunks, stdin
        self.error: Exception | None = None
        self.first_line = b""
        self.start()

    def run(self) -> None:
        # A program may stop reading early, as `head` does.
        with suppress(BrokenPipeError), self._stdin:
            try:
                for chunk in self._chunks:
                    self.first_line = self.first_line or chunk[:200].partition(b"\n")[0]
                    self._stdin.write(chunk)
            except BrokenPipeError:
                raise
            except Exception as error:
                self.error = error
