"""Simulated time: jobs compete for containers, attempts end, and scheduled faults strike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.topology import Node
from shufflelab_engine.yarn.master import ApplicationMaster
from shufflelab_engine.yarn.policies import Policy
from shufflelab_engine.yarn.scheduler import ResourceManager


class World(Protocol):
    """The machines, and what is going to happen to them."""

    def nodes(self) -> Sequence[Node]: ...

    def next_fault(self) -> float:
        """In seconds since the simulation began; infinite if there is none."""

    def strike(self, now: float, maps_done: bool) -> bool:
        """Apply the faults that are due, and say whether there were any."""


@dataclass(frozen=True)
class Fault:
    due: float | Literal["maps"]
    """A time on the cluster's clock, or the moment when the next job's maps are done."""
    action: Callable[[], object]


@dataclass(frozen=True)
class CalmWorld:
    machines: Sequence[Node]

    def nodes(self) -> Sequence[Node]:
        return self.machines

    def next_fault(self) -> float:
        return math.inf

    def strike(self, now: float, maps_done: bool) -> bool:
        return False


class Simulation:
    def __init__(self, world: World, policy: Policy) -> None:
        self._world, self._policy, self.now = world, policy, 0.0
        self._yarn = ResourceManager([], counts_cores=policy.name != "capacity")
        self.jobs: list[ApplicationMaster] = []
        self._look_around()

    def submit(self, job: ApplicationMaster) -> None:
        self._policy.check_queue(job.queue)
        self.jobs.append(job)

    def run_until_one_ends(self) -> ApplicationMaster:
        while True:
            for job in self.jobs:
                if job.over:
                    self.withdraw(job, "the job was stopped")
                    return job
            if not self._hand_out_containers():
                self._step()

    def withdraw(self, job: ApplicationMaster, reason: str) -> None:
        if job in self.jobs:
            self.jobs.remove(job)
            job.stop(self._yarn, self.now, reason)

    def _hand_out_containers(self) -> bool:
        arrived = [job for job in self.jobs if job.submitted <= self.now]
        deserving = self._policy.deserving(arrived, self._yarn.total_memory_mb)
        self._yarn.reserved.clear()
        for job in deserving:
            if not any(other.running for other in self.jobs):
                # No task will end, so a reservation would wait for ever.
                self._yarn.reserved.clear()
            if job.use_a_container(self._yarn, self.now):
                return True
        return False

    def _step(self) -> None:
        """Move on to the next thing that happens."""
        running = [(launch, job) for job in self.jobs for launch in job.running]
        first = min(running, key=lambda pair: pair[0].end, default=None)
        arrivals = [job.submitted for job in self.jobs if job.submitted > self.now]
        other, maps_done = min([self._world.next_fault(), *arrivals]), False
        if first and first[0].end <= other:
            launch, job = first
            self.now = launch.end
            job.finish(launch, self._yarn)
            maps_done = launch.kind == "map" and job.mapped
        elif other < math.inf:
            self.now = max(self.now, other)
        elif any(node.role == "core" for node in self._yarn.nodes.values()):
            raise ShufflelabError(
                "No node has room for a task beside the ApplicationMaster. "
                "Lower mapreduce.map.memory.mb or mapreduce.reduce.memory.mb, or add a node."
            )
        else:
            raise ShufflelabError("No core node is running, so no job can. Start one first.")
        if self._world.strike(self.now, maps_done):
            self._look_around()

    def _look_around(self) -> None:
        nodes = self._world.nodes()
        self._yarn.set_nodes([node for node in nodes if node.in_service])
        for job in self.jobs:
            if not job.over:
                job.notice_losses(self._yarn, self.now, {node.name for node in nodes if node.up})
