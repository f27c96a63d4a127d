"""Ends a worker whose task has stopped making progress, or is using too much memory.

A task pays nothing to report progress. Now and then the watchdog looks for some: any return into
the engine's code, which a user's function makes for each record, or a change in a probe.
"""

import faulthandler
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import BinaryIO, Self

from shufflelab_engine.runtime.shipping import is_engine, is_library
from shufflelab_engine.settings import whole_setting

_TICK_SECONDS, _LOOKS_PER_TIMEOUT, _LONGEST_SECONDS = 0.1, 10, 10**6
_TOOL = 4
_RETURNS = sys.monitoring.events.PY_RETURN | sys.monitoring.events.PY_YIELD

probes: dict[str, Callable[[], object]] = {}
"""For progress that runs none of our code: each returns a value that changes as the work does."""
_programs: set[int] = set()


@dataclass(frozen=True)
class Limits:
    """0 means no limit on time, and half of the machine's memory."""

    seconds: float
    megabytes: int

    @classmethod
    def from_conf(cls, conf: Mapping[str, str]) -> Self:
        old_name = whole_setting(conf, "mapred.task.timeout", 600_000)
        seconds = whole_setting(conf, "mapreduce.task.timeout", old_name) / 1000
        megabytes = whole_setting(conf, "shufflelab.task.memory.mb", 0)
        return cls(min(seconds, _LONGEST_SECONDS), megabytes)


class Watchdog:
    def __init__(self) -> None:
        self._alarm: BinaryIO | None = None
        self._lock, self._awake, self._busy = threading.Lock(), threading.Event(), False
        self._limits, self._next_look = Limits(0, 0), 0.0
        self._returned, self._readings = True, list[object]()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self, alarm: BinaryIO) -> None:
        """Its last words go to `alarm`, for `explain` to read."""
        self._alarm = alarm
        sys.monitoring.use_tool_id(_TOOL, "shufflelab")
        for event in (sys.monitoring.events.PY_RETURN, sys.monitoring.events.PY_YIELD):
            sys.monitoring.register_callback(_TOOL, event, self._on_return)
        self._thread.start()

    @contextmanager
    def watching(self, limits: Limits) -> Iterator[None]:
        with self._lock:
            # Setting the timer starts a thread, so tasks in quick succession share one.
            if limits != self._limits or time.monotonic() >= self._next_look:
                faulthandler.cancel_dump_traceback_later()
                self._limits = limits
                self._wind_up()
            self._returned = self._busy = True
            self._awake.set()
        try:
            yield
        finally:
            with self._lock:
                self._busy = False
                sys.monitoring.set_events(_TOOL, 0)
                probes.clear()

    def _run(self) -> None:
        while self._awake.wait():
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if not self._busy:
                    faulthandler.cancel_dump_traceback_later()
                    self._next_look = 0
                    self._awake.clear()
                    continue
                self._check_memory()
                if self._limits.seconds and time.monotonic() >= self._next_look:
                    self._look_for_progress()

    def _wind_up(self) -> None:
        """faulthandler's timer needs no GIL, so it also ends a task that is stuck in C."""
        if (seconds := self._limits.seconds) and self._alarm:
            pause = seconds / _LOOKS_PER_TIMEOUT
            self._next_look = time.monotonic() + pause
            delay = seconds + pause + 3 * _TICK_SECONDS
            faulthandler.dump_traceback_later(delay, file=self._alarm, exit=True)

    def _look_for_progress(self) -> None:
        before, self._readings = self._readings, [probe() for probe in tuple(probes.values())]
        self._readings += map(_traffic, tuple(_programs))
        if self._returned or self._readings != before or not _waits_for_the_user():
            self._wind_up()
        self._returned = False
        sys.monitoring.set_events(_TOOL, _RETURNS)
        sys.monitoring.restart_events()

    def _on_return(self, code: CodeType, offset: int, value: object) -> object:
        if threading.get_ident() == self._thread.ident:
            return None
        caller = sys._getframe(1).f_back
        if is_engine(code.co_filename) or (caller and is_engine(caller.f_code.co_filename)):
            self._returned = True
            sys.monitoring.set_events(_TOOL, 0)
        return sys.monitoring.DISABLE

    def _check_memory(self) -> None:
        if sys.platform != "linux" or not self._alarm:
            return
        page = os.sysconf("SC_PAGE_SIZE")
        allowed = self._limits.megabytes or os.sysconf("SC_PHYS_PAGES") * page >> 21
        if (used := _resident_pages(os.getpid()) * page >> 20) > allowed:
            self._alarm.write(
                f"The task ran out of memory: it was using {used:,} MB, and may use {allowed:,} MB "
                "(shufflelab.task.memory.mb). Does it gather its whole input in a list?".encode()
            )
            self._alarm.flush()
            os._exit(1)


watchdog = Watchdog()


@contextmanager
def following(pid: int) -> Iterator[None]:
    """A user's program makes progress for as long as it reads or writes."""
    _programs.add(pid)
    try:
        yield
    finally:
        _programs.discard(pid)


def explain(last_words: str) -> str:
    """Why the watchdog ended a worker."""
    if not last_words.startswith("Timeout ("):
        return last_words
    frames = re.findall(r'File "(.*)", line (\d+) in (.*)', last_words)
    places = [
        f" It was at line {n}, in {name}." for file, n, name in frames if not is_library(file)
    ]
    return (
        "Timed out: the task read no record, wrote none and updated no counter for the whole of "
        f"mapreduce.task.timeout.{''.join(places[:1])} If it is only slow, raise that setting: "
        "it is in milliseconds, 600000 by default, and 0 turns it off."
    )


def _waits_for_the_user() -> bool:
    """The engine's own long steps, such as a sort in DuckDB, do end."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    files = (frame.f_code.co_filename for stack in stacks for frame, _ in stack)
    return bool(_programs) or not all(map(is_library, files))


def _resident_pages(pid: int) -> int:
    return sum(int(text.split()[1]) for text in _of_family(pid, "statm"))


def _traffic(pid: int) -> object:
    """Where the system does not say, a program is taken to be busy."""
    counts = [text.split()[:4] for text in _of_family(pid, "task/*/io")]
    return counts or time.monotonic()


def _of_family(pid: int, pattern: str) -> list[bytes]:
    """Linux's files about a process, and about all that it has started."""
    found, process = [], Path(f"/proc/{pid}")
    with suppress(OSError):
        found += [file.read_bytes() for file in process.glob(pattern)]
        for children in process.glob("task/*/children"):
            for child in children.read_bytes().split():
                found += _of_family(int(child), pattern)
    return found
