"""The records of the jobs that Hadoop's runner runs, made from its log."""

import posixpath
import re
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.parts import Parts
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.loop import record_application
from shufflelab_engine.runtime.record import (
    Attempt,
    AttemptEnded,
    HadoopRunner,
    JobEnded,
    JobRun,
    JobStarted,
)
from shufflelab_engine.runtime.task import TaskOutput
from shufflelab_engine.yarn.applications import Application

_TASK = r"attempt_(local\d+_\d+)_([mr])_(\d+)_\d+"
FAILURES = "mapreduce.Job"
"""The logger of the record that says why a job failed."""
_HARMLESS = re.compile("native-hadoop library|hadoop-metrics2|metrics system already|No job jar")
_NODE = "localhost"
_TASK_LOG_CHARACTERS = 2**16
# These add up all that the one JVM has done so far, not what one task did.
_CUMULATIVE = ("File System Counters", "Total committed heap usage (bytes)")

type State = Literal["succeeded", "failed", "killed"]


@dataclass(frozen=True)
class LogRecord:
    milliseconds: int
    level: str
    logger: str
    thread: int
    message: str
    exception: str

    @property
    def is_hadoops(self) -> bool:
        return self.logger.startswith("org.apache.hadoop.")


@dataclass(frozen=True)
class JavaSplit:
    size: int
    hosts: tuple[str, ...] = ()


@dataclass
class _Job:
    run: JobRun
    application: Application
    killed: Future[None]
    started: int
    tasks: dict[int, Attempt] = field(default_factory=dict)
    """What each thread is running. One that starts another without finishing has failed."""


class JobRecorder:
    """Passes on to `log` what the program logs itself, and Hadoop's warnings."""

    def __init__(self, parts: Parts, log: Callable[[LogRecord], object]) -> None:
        self._parts, self._log = parts, log
        self._running: dict[str, _Job] = {}
        self.runs: list[JobRun] = []

    def read(self, record: LogRecord) -> None:
        message = record.message
        if record.logger == "shufflelab.ReportingRunner":
            match message.split("\0"):
                case ["started", name, *details]:
                    self._start(name, details, record.milliseconds)
                case ["ended", name, state]:
                    states: dict[str, State] = {"SUCCEEDED": "succeeded", "FAILED": "failed"}
                    self._end(name, states.get(state, "killed"), record.milliseconds)
        elif not record.is_hadoops:
            for one in self._running.values():
                if (task := one.tasks.get(record.thread)) and (
                    len(task.output.log) < _TASK_LOG_CHARACTERS
                ):
                    task.output.log += f"{record.level} {message}\n{record.exception}"
            self._log(record)
        elif task_name := re.match(rf"(Starting task:|Final Counters for) {_TASK}", message):
            if job := self._running.get(f"job_{task_name[2]}"):
                self._follow_task(job, task_name, record)
        elif record.exception and (job := self._running.get(message)):
            job.application.diagnostics = _cause(record.exception)
        elif record.level != "INFO" and not _HARMLESS.search(message):
            self._log(record)

    def killed(self) -> JobRun | None:
        return next((job.run for job in self._running.values() if job.killed.done()), None)

    def close(self) -> None:
        """The JVM has gone. A job that was running is killed, and its half-written files go."""
        for name, job in list(self._running.items()):
            details = job.run.spec.details
            if isinstance(details, HadoopRunner) and details.output.startswith("hdfs:"):
                with suppress(OSError, ShufflelabError):
                    self._parts.committer.remove(posixpath.join(details.output, "_temporary"))
            with suppress(OSError):  # Whoever followed the job has hung up.
                self._end(name, "killed", int(time.time() * 1000))

    def _start(self, name: str, details: list[str], now: int) -> None:
        title, sizes, reducers, output, key_class, value_class = details
        self._parts.yarn.check_running()
        runner = HadoopRunner(int(reducers), output, key_class, value_class)
        spec = JobSpec(title or "java", [], None, details=runner)
        run = JobRun("", spec, [(0, JavaSplit(int(size))) for size in sizes.split()])
        user = self._parts.namenode.user
        application = Application(0, spec.name, user, "default", len(run.splits), run.reducers)
        killed = self._parts.yarn.applications.submit(application)
        run.id, run.submitted = application.job_id, self._parts.topology.now
        self._running[name] = _Job(run, application, killed, now)
        self.runs.append(run)
        self._parts.events.emit(JobStarted(run))

    def _follow_task(self, job: _Job, name: re.Match[str], record: LogRecord) -> None:
        now = (record.milliseconds - job.started) / 1000
        if name[1].startswith("Starting"):
            self._end_task(job, record.thread, now, "failed")
            kind: Literal["map", "reduce"] = "map" if name[3] == "m" else "reduce"
            started = kind, int(name[4]), 0, _NODE, None, now, now
            job.tasks[record.thread] = Attempt(*started, "succeeded", TaskOutput())
        elif task := job.tasks.get(record.thread):
            task.output.counters = _parse_counters(record.message)
            self._end_task(job, record.thread, now, "succeeded")
            self._parts.events.emit(AttemptEnded(job.run, job.run.attempts[-1]))

    def _end_task(self, job: _Job, thread: int, now: float, outcome: State) -> None:
        if not (started := job.tasks.pop(thread, None)):
            return
        attempt, run = replace(started, end=now, outcome=outcome), job.run
        attempt.output.seconds = now - attempt.start
        run.attempts.append(attempt)
        is_map = attempt.kind == "map"
        run.counters[counters.LAUNCHED_MAPS if is_map else counters.LAUNCHED_REDUCES] += 1
        if outcome == "succeeded":
            (run.maps if is_map else run.reduces)[attempt.index] = attempt
            run.counters.update(attempt.output.counters)
        elif outcome == "failed":
            run.counters[counters.FAILED_MAPS if is_map else counters.FAILED_REDUCES] += 1
        job.application.maps_done, job.application.reducers_done = len(run.maps), len(run.reduces)

    def _end(self, name: str, state: State, now: int) -> None:
        job = self._running.pop(name)
        run, cause = job.run, job.application.diagnostics
        run.state, run.seconds = state, (now - job.started) / 1000
        for thread in list(job.tasks):
            self._end_task(job, thread, run.seconds, "killed" if state == "killed" else "failed")
        # The runner reports the exception of the first task that failed.
        for attempt in [one for one in run.attempts if one.outcome == "failed"][:1]:
            attempt.output.error = cause
        with self._parts.home.transaction():
            record_application(run, job.application, self._parts.yarn)
        if cause:
            self._log(LogRecord(now, "ERROR", FAILURES, 0, f"Job {run.id} failed", cause))
        self._parts.events.emit(JobEnded(run))


def _parse_counters(report: str) -> counters.Counters:
    found: counters.Counters = Counter()
    group = ""
    for line in report.split("\n")[1:]:
        name, _, amount = line.removeprefix("\t\t").rpartition("=")
        if not line.startswith("\t\t"):
            group = line.removeprefix("\t")
        elif re.fullmatch(r"-?\d+", amount) and not {group, name} & {*_CUMULATIVE}:
            found[counters.CounterName(group, name)] = int(amount)
    return found


def _cause(trace: str) -> str:
    """A task's exception, without the runner's wrapper or the frames of Hadoop and the JDK."""
    if trace.startswith("java.lang.Exception: "):
        trace = trace.partition("\nCaused by: ")[2] or trace
    return without_library_frames(trace)


def without_library_frames(trace: str) -> str:
    library = r"^\t(at (org\.apache\.hadoop|java|jdk|shufflelab)\.|\.\.\. \d+ more).*\n?"
    return re.sub(
        library, "", re.sub(r" ~?\[[^\]\s]*:[^\]\s]*\]$", "", trace, flags=re.M), flags=re.M
    )
