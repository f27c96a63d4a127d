"""Running a main class in a JVM that ends when its caller does."""

import io
import json
import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import Empty, Queue, ShutDown
from typing import cast

from shufflelab_engine.cancellation import check_cancelled
from shufflelab_engine.java import site, toolchain
from shufflelab_engine.java.history import JobRecorder, LogRecord
from shufflelab_engine.lifeline import kill_tied, start_tied
from shufflelab_engine.parts import Parts
from shufflelab_engine.runtime.record import JobKilledError, JobRun
from shufflelab_engine.scratch import Scratch

_RECORD_MARK = b"\x1e"
_POLL_SECONDS = 0.1
_QUEUED_CHUNKS = 256


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str]
    """The main class, and what it is given."""
    directory: Path
    environment: Mapping[str, str]
    conf: Mapping[str, str]
    classpath: Sequence[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Console:
    out: Callable[[bytes], object]
    err: Callable[[bytes], object]
    log: Callable[[LogRecord], object]


def run_program(parts: Parts, program: Program, console: Console) -> tuple[int, list[JobRun]]:
    """Returns the exit status, and the jobs that it ran."""
    tools, scratch = toolchain.jdk(program.environment), Scratch()
    recorder = JobRecorder(parts, console.log)

    def on_error_line(line: bytes) -> None:
        plain, mark, rest = line.partition(_RECORD_MARK + b"[")
        try:
            record = LogRecord(*json.loads(b"[" + rest, strict=False)) if mark else None
        except ValueError, TypeError:
            plain, record = line, None
        if plain:
            console.err(plain)
        if record:
            recorder.read(record)

    try:
        with _start(parts, program, tools, scratch.path) as process:
            try:
                _relay(process, console.out, on_error_line, recorder)
                return process.wait(), recorder.runs
            finally:
                if process.poll() is None:
                    kill_tied(process)
                    process.wait()
    finally:
        recorder.close()
        scratch.close()


def _start(parts: Parts, program: Program, tools: Path, scratch: Path) -> subprocess.Popen[bytes]:
    environment = program.environment
    classpath = [*site.classpath(parts, tools, scratch, program.conf), *program.classpath]
    entries = [*map(str, classpath), *filter(None, [environment.get("HADOOP_CLASSPATH")])]
    properties = {
        "java.io.tmpdir": scratch,
        "file.encoding": "UTF-8",
        "log4j2.configurationFile": (toolchain.ADAPTER_SOURCE / "records.properties").as_uri(),
        "log4j2.disableJmx": "true",
    }
    options = (environment.get(name, "") for name in ("HADOOP_OPTS", "HADOOP_CLIENT_OPTS"))
    return start_tied(
        [
            str(tools / "java"),
            *toolchain.QUICK_START,
            *(f"-D{name}={value}" for name, value in properties.items()),
            *shlex.split(" ".join(options)),
            *program.arguments,
        ],
        cwd=program.directory,
        # As in Hadoop's script: javac finds its classpath there too.
        env={**environment, "CLASSPATH": os.pathsep.join(entries)}
        | {"HADOOP_USER_NAME": parts.namenode.user},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def _relay(
    process: subprocess.Popen[bytes],
    on_output: Callable[[bytes], object],
    on_error_line: Callable[[bytes], object],
    recorder: JobRecorder,
) -> None:
    """Hand what the JVM prints to the callbacks, on this thread, until it closes both streams."""
    arrived: Queue[Callable[[], object] | None] = Queue(_QUEUED_CHUNKS)

    def read(chunks: Iterable[bytes], callback: Callable[[bytes], object]) -> None:
        with suppress(ShutDown, ValueError):
            for chunk in chunks:
                arrived.put(partial(callback, chunk))
            arrived.put(None)

    output = iter(cast(io.BufferedReader, process.stdout).read1, b"")
    for source in ((output, on_output), (process.stderr, on_error_line)):
        threading.Thread(target=read, args=source, daemon=True).start()
    open_streams = 2
    try:
        while open_streams:
            check_cancelled()
            if killed := recorder.killed():
                raise JobKilledError(f"Job {killed.id} was killed.")
            try:
                deliver = arrived.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if deliver:
                deliver()
            else:
                open_streams -= 1
    finally:
        arrived.shutdown(immediate=True)
