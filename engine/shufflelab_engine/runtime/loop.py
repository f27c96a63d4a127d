"""The job loop. Simulated time decides where and when attempts run; real workers run them."""

import heapq
import itertools
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Events
from shufflelab_engine.formats.storage import Storage
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.attempt import run_map, run_reduce
from shufflelab_engine.runtime.commit import Committer
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.pool import Executor, WorkerLostError
from shufflelab_engine.runtime.record import (
    Attempt,
    AttemptEnded,
    JobEnded,
    JobFailedError,
    JobRun,
    JobStarted,
)
from shufflelab_engine.runtime.shipping import pack
from shufflelab_engine.runtime.task import Partition, Task, TaskOutput
from shufflelab_engine.yarn.durations import map_seconds, reduce_seconds
from shufflelab_engine.yarn.scheduler import (
    MASTER_MEMORY_MB,
    TASK_MEMORY_MB,
    Container,
    Locality,
    ResourceManager,
)

MAX_ATTEMPTS = 4
_LOCALITY_COUNTERS = {
    Locality.NODE: counters.DATA_LOCAL_MAPS,
    Locality.RACK: counters.RACK_LOCAL_MAPS,
    Locality.REMOTE: counters.OTHER_LOCAL_MAPS,
}


@dataclass
class Runtime:
    """All that a front end needs of the cluster."""

    storage: Storage
    committer: Committer
    topology: Topology
    executor: Executor
    events: Events
    seed: int

    def run(self, spec: JobSpec) -> JobRun:
        """Run a job to its end. Its files stay staged until the caller publishes them."""
        splits = [(side, s) for side, one in enumerate(spec.inputs) for s in one.splits]
        run = JobRun(self._next_job_id(), spec, splits)
        master, started = _ApplicationMaster(self, run), time.perf_counter()
        try:
            self.events.emit(JobStarted(run))
            master.run_to_end()
            run.state = "succeeded"
        except BaseException as error:
            run.state = "failed" if isinstance(error, Exception) else "killed"
            master.cancel()
            raise
        finally:
            run.seconds = time.perf_counter() - started
            self.topology.advance(master.now)
            self.events.emit(JobEnded(run))
        return run

    def _next_job_id(self) -> str:
        home = self.storage.hdfs.namenode.home
        with home.transaction():
            number = home.setting("jobs", 0) + 1
            home.set_setting("jobs", number)
        return f"job_1700000000000_{number:04}"


@dataclass(frozen=True)
class _Running:
    task: Task
    container: Container
    start: float
    future: Future[TaskOutput]


class _ApplicationMaster:
    """Runs one job: all the maps, and then the reducers."""

    def __init__(self, runtime: Runtime, run: JobRun) -> None:
        self._runtime, self._run, self.now = runtime, run, 0.0
        self._yarn = ResourceManager(runtime.topology.live_nodes())
        self._running: list[tuple[float, int, _Running]] = []
        self._launches = itertools.count()
        spec = run.spec
        self._map_code = [pack((one.mapper, spec.shuffle, spec.writer)) for one in spec.inputs]
        self._reduce_code = pack((spec.shuffle, spec.writer))
        always = counters.OF_EVERY_JOB + (counters.OF_A_SHUFFLE if spec.shuffle else ())
        run.counters.update(dict.fromkeys(always, 0))

    def run_to_end(self) -> None:
        if not self._yarn.allocate(MASTER_MEMORY_MB):
            raise ShufflelabError("No node is running, so no job can. Start one first.")
        self._run_phase("map", len(self._run.splits))
        self._run_phase("reduce", self._run.reducers)

    def cancel(self) -> None:
        # The latest first, so that killing a worker does not let a queued attempt start.
        for _, _, running in sorted(self._running, key=lambda entry: -entry[1]):
            self._runtime.executor.cancel(running.future)

    def _run_phase(self, kind: Literal["map", "reduce"], tasks: int) -> None:
        waiting = deque((index, 0) for index in range(tasks))
        threads = max(1, self._runtime.executor.cores // max(tasks, 1))
        while waiting or self._running:
            while waiting and self._launch(kind, *waiting[0], threads):
                waiting.popleft()
            attempt = self._finish_earliest()
            if attempt.outcome == "failed":
                allowed = self._run.spec.conf.get(f"mapreduce.{kind}.maxattempts", MAX_ATTEMPTS)
                if attempt.number + 1 >= int(allowed):
                    raise JobFailedError(self._run, attempt)
                waiting.appendleft((attempt.index, attempt.number + 1))

    def _launch(
        self, kind: Literal["map", "reduce"], index: int, number: int, threads: int
    ) -> bool:
        run, executor = self._run, self._runtime.executor
        side, split = run.splits[index] if kind == "map" else (0, None)
        container = self._yarn.allocate(TASK_MEMORY_MB, split.hosts if split else ())
        if container is None:
            return False
        node, seed = container.node, self._runtime.seed
        task = Task(
            run.id, kind, index, number, node.name, run.scratch.path, run.spec.conf, seed, split
        )
        task.threads = threads
        if split:
            run.counters.update([counters.LAUNCHED_MAPS, _LOCALITY_COUNTERS[container.locality]])
            seconds = map_seconds(split.size, container.locality, node.speed)
            future = executor.submit(run_map, task, self._map_code[side])
        else:
            run.counters[counters.LAUNCHED_REDUCES] += 1
            inputs = self._partitions_for(index)
            fetched = [partition for partitions in inputs for partition in partitions]
            records, size = sum(p.records for p in fetched), sum(p.bytes for p in fetched)
            seconds = reduce_seconds(records, size, node.speed)
            future = executor.submit(run_reduce, task, self._reduce_code, inputs)
        running = _Running(task, container, self.now, future)
        heapq.heappush(self._running, (self.now + seconds, next(self._launches), running))
        return True

    def _partitions_for(self, reducer: int) -> list[list[Partition]]:
        inputs: list[list[Partition]] = [[] for _ in self._run.spec.inputs]
        for index, (side, _) in enumerate(self._run.splits):
            if partition := self._run.maps[index].output.partitions.get(reducer):
                inputs[side].append(partition)
        return inputs

    def _finish_earliest(self) -> Attempt:
        run, (end, _, running) = self._run, self._running[0]
        try:
            output = running.future.result()
        except WorkerLostError as error:
            output = TaskOutput(error=str(error))
        heapq.heappop(self._running)
        self._yarn.release(running.container)
        self.now, task = end, running.task
        attempt = Attempt(
            *(task.kind, task.index, task.attempt, task.node),
            locality=running.container.locality if task.split else None,
            start=running.start,
            end=end,
            outcome="succeeded" if output.error is None else "failed",
            output=output,
        )
        run.attempts.append(attempt)
        if output.error is not None:
            run.counters[counters.FAILED_MAPS if task.split else counters.FAILED_REDUCES] += 1
        else:
            (run.maps if task.split else run.reduces)[task.index] = attempt
            run.counters.update(output.counters)
            if not task.split:
                run.counters[counters.SHUFFLED_MAPS] += len(run.splits)
                run.counters[counters.MERGED_MAP_OUTPUTS] += len(run.splits)
        self._runtime.events.emit(AttemptEnded(run, attempt))
        return attempt
