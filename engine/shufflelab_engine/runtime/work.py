"""A job's attempts as the ApplicationMaster names them, run by the executor and recorded."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace

from shufflelab_engine.cancellation import wait_for_any
from shufflelab_engine.events import Events
from shufflelab_engine.machines import Machine
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.attempt import run_map, run_reduce
from shufflelab_engine.runtime.pool import Executor, WorkerLostError
from shufflelab_engine.runtime.record import Attempt, AttemptEnded, JobRun
from shufflelab_engine.runtime.shipping import pack
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Partition, Split, Task, TaskOutput
from shufflelab_engine.runtime.watchdog import Limits
from shufflelab_engine.yarn.applications import Application
from shufflelab_engine.yarn.durations import map_seconds, reduce_seconds
from shufflelab_engine.yarn.master import Launch, Outcome, locality_of
from shufflelab_engine.yarn.requests import Kind
from shufflelab_engine.yarn.scheduler import Container, Locality
from shufflelab_engine.yarn.service import LiveWorld

_BYTES_WORTH_A_THREAD = 2**20
_BYTES_TO_KERNEL = 2**30
_MOST_FETCH_FAILURES = 10
_LOCALITY_COUNTERS = {
    Locality.NODE: counters.DATA_LOCAL_MAPS,
    Locality.RACK: counters.RACK_LOCAL_MAPS,
    Locality.REMOTE: counters.OTHER_LOCAL_MAPS,
}
_OUTCOME_COUNTERS = {
    ("map", "failed"): counters.FAILED_MAPS,
    ("map", "killed"): counters.KILLED_MAPS,
    ("reduce", "failed"): counters.FAILED_REDUCES,
    ("reduce", "killed"): counters.KILLED_REDUCES,
}


def modelled_seconds(run: JobRun, kind: Kind, index: int, container: Container) -> float:
    if kind == "map":
        return map_seconds(run.splits[index][1].size, container.locality, container.node.speed)
    fetched = [p for a in run.maps.values() if (p := a.output.partitions.get(index))]
    records, size = sum(p.records for p in fetched), sum(p.bytes for p in fetched)
    return reduce_seconds(records, size, container.node.speed)


class RealWork:
    def __init__(
        self,
        run: JobRun,
        application: Application,
        world: LiveWorld,
        executor: Executor,
        events: Events,
        seed: int,
    ) -> None:
        self._run, self._application, self._world = run, application, world
        self._executor, self._events, self._seed = executor, events, seed
        self._futures: dict[Launch, Future[TaskOutput]] = {}
        self.origin = 0.0
        """When, in the simulation, the job was submitted."""
        self.killed: Future[None] = Future()
        self._input_bytes = sum(split.size for _, split in run.splits)
        self._begun_bytes = Counter[Kind]()
        self._lost_machines: set[Machine] = set()
        spec = run.spec
        Limits.from_conf(spec.conf)
        self._map_code = [pack((one.mapper, spec.shuffle, spec.writer)) for one in spec.inputs]
        self._reduce_code = pack((spec.shuffle, spec.writer))
        always = counters.OF_EVERY_JOB + (counters.OF_A_SHUFFLE if spec.shuffle else ())
        run.counters.update(dict.fromkeys(always, 0))

    def hosts(self, index: int) -> Collection[str]:
        return self._run.splits[index][1].hosts

    def seconds(self, kind: Kind, index: int, container: Container) -> float:
        return modelled_seconds(self._run, kind, index, container)

    def begin(self, launch: Launch) -> None:
        run, kind, index = self._run, launch.kind, launch.index
        node, conf = launch.container.node.name, run.spec.conf
        task = Task(run.id, kind, index, launch.number, node, run.scratch.path, conf, self._seed)
        task.threads = self._threads(kind, index)
        task.bytes_to_kernel = _BYTES_TO_KERNEL // (run.reducers or len(run.splits))
        if kind == "map":
            side, split = run.splits[index]
            task.split = self._on_live_nodes(split)
            locality = _LOCALITY_COUNTERS[launch.container.locality]
            run.counters.update([counters.LAUNCHED_MAPS, locality])
            future = self._executor.submit(run_map, task, self._map_code[side])
        else:
            run.counters[counters.LAUNCHED_REDUCES] += 1
            future = self._executor.submit(run_reduce, task, self._reduce_code, self._input(index))
        self._futures[launch] = future

    def result(self, launch: Launch) -> Outcome:
        wait_for_any(self._futures[launch], self.killed)
        if self.killed.done():
            return "killed"
        return "succeeded" if self._output(launch).error is None else "failed"

    def unfetched(self, launch: Launch) -> dict[int, str] | None:
        machine = self._output(launch).unreachable
        if not machine or launch.kind == "map" or launch.number >= _MOST_FETCH_FAILURES:
            return None
        lost = [
            index
            for index, attempt in self._run.maps.items()
            if any(
                s.machine == machine for p in attempt.output.partitions.values() for s in p.segments
            )
        ]
        if not lost and machine not in self._lost_machines:
            return None
        self._lost_machines.add(machine)
        self._run.counters[counters.FAILED_SHUFFLES] += 1
        return dict.fromkeys(lost, f"its output was lost with {machine.name}")

    def end(self, launch: Launch, time: float, outcome: Outcome, reason: str) -> None:
        run, is_map = self._run, launch.kind == "map"
        if outcome == "killed":
            self._executor.cancel(self._futures[launch])
        output = TaskOutput() if outcome == "killed" else self._output(launch)
        del self._futures[launch]
        attempt = Attempt(
            *(launch.kind, launch.index, launch.number, launch.container.node.name),
            locality=locality_of(launch),
            start=launch.start - self.origin,
            end=time - self.origin,
            outcome=outcome,
            output=output,
            speculative=launch.speculative,
            reason=reason,
        )
        run.attempts.append(attempt)
        spent = counters.MAP_MILLISECONDS if is_map else counters.REDUCE_MILLISECONDS
        run.counters[spent] += round(1000 * (time - launch.start))
        if outcome == "succeeded":
            (run.maps if is_map else run.reduces)[launch.index] = attempt
            run.counters.update(output.counters)
            if not is_map:
                run.counters[counters.SHUFFLED_MAPS] += len(run.splits)
                run.counters[counters.MERGED_MAP_OUTPUTS] += len(run.splits)
        else:
            run.counters[_OUTCOME_COUNTERS[launch.kind, outcome]] += 1
        self._announce(attempt)

    def lose(self, launch: Launch, reason: str) -> None:
        run = self._run
        finished = run.maps.pop(launch.index)
        lost = replace(finished, outcome="killed", reason=reason)
        run.attempts[:] = [lost if attempt is finished else attempt for attempt in run.attempts]
        run.counters.subtract(finished.output.counters)
        run.counters[counters.KILLED_MAPS] += 1
        self._announce(lost)

    def _threads(self, kind: Kind, index: int) -> int:
        """The task's share of the cores, by its share of the work that has not yet begun."""
        if kind == "map":
            size, total = self._run.splits[index][1].size, self._input_bytes
        else:
            size = sum(partition.bytes for side in self._input(index) for partition in side)
            total = self._run.counters[counters.MAP_MATERIALIZED_BYTES]
        share = size / max(total - self._begun_bytes[kind], size, 1)
        self._begun_bytes[kind] += size
        return max(1, min(round(self._executor.cores * share), size // _BYTES_WORTH_A_THREAD))

    def _announce(self, attempt: Attempt) -> None:
        run, application = self._run, self._application
        application.maps_done, application.reducers_done = len(run.maps), len(run.reduces)
        self._events.emit(AttemptEnded(run, attempt))

    def _output(self, launch: Launch) -> TaskOutput:
        try:
            return self._futures[launch].result()
        except WorkerLostError as error:
            return TaskOutput(error=str(error))

    def _input(self, reducer: int) -> list[list[Partition]]:
        inputs: list[list[Partition]] = [[] for _ in self._run.spec.inputs]
        for index, (side, _) in enumerate(self._run.splits):
            if partition := self._run.maps[index].output.partitions.get(reducer):
                inputs[side].append(partition)
        return inputs

    def _on_live_nodes(self, split: Split) -> Split:
        """A node that has died since the job began serves no more blocks."""
        up = self._world.up
        if not (isinstance(split, FileSplit) and (located := split.file.located)):
            return split
        if up.issuperset(located.racks):
            return split
        blocks = tuple(
            replace(block, nodes=tuple(node for node in block.nodes if node in up))
            for block in located.blocks
        )
        return replace(split, file=replace(split.file, located=replace(located, blocks=blocks)))
