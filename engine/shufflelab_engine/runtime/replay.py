"""Finished jobs scheduled anew, in simulated time only: on other nodes, or against each other."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from random import Random

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.placement import place
from shufflelab_engine.hdfs.topology import MAX_NODES, Node, lay_out
from shufflelab_engine.runtime.record import Attempt, JobRun
from shufflelab_engine.runtime.work import modelled_seconds
from shufflelab_engine.yarn.master import ApplicationMaster, Launch, Outcome, locality_of
from shufflelab_engine.yarn.policies import Policy
from shufflelab_engine.yarn.requests import Kind
from shufflelab_engine.yarn.scheduler import Container
from shufflelab_engine.yarn.simulation import CalmWorld, Simulation


def replay(
    runs: Sequence[JobRun],
    nodes: int | Sequence[Node],
    policy: Policy | None = None,
    arrivals: Sequence[float] | None = None,
) -> list[list[Attempt]]:
    """Each job's attempts, timed from the start of the replay. No task runs.

    A number of `nodes` means that many healthy ones on two racks, with the blocks placed afresh.
    """
    if isinstance(nodes, int) and not 1 <= nodes <= MAX_NODES:
        raise ShufflelabError(f"nodes must be from 1 to {MAX_NODES:,}, not {nodes:,}.")
    if any(run.state != "succeeded" for run in runs):
        raise ShufflelabError("Only a job that succeeded can be replayed.")
    machines = lay_out(nodes, 2) if isinstance(nodes, int) else nodes
    simulation = Simulation(CalmWorld(machines), policy or Policy())
    works = [_Recording(run, machines if isinstance(nodes, int) else None) for run in runs]
    for work, run, arrival in zip(works, runs, arrivals or [0] * len(runs), strict=True):
        counts = len(run.splits), run.reducers
        simulation.submit(ApplicationMaster(work, *counts, run.spec.conf, arrival))
    while simulation.jobs:
        simulation.run_until_one_ends()
    return [work.attempts for work in works]


class _Recording:
    def __init__(self, run: JobRun, new_nodes: Sequence[Node] | None) -> None:
        self._run, rng = run, Random(0)
        self._hosts: list[Collection[str]] = [split.hosts for _, split in run.splits]
        if new_nodes:
            placed = (place(new_nodes, len(hosts), None, rng) for hosts in self._hosts)
            self._hosts = [[node.name for node in holders] for holders in placed]
        self.attempts: list[Attempt] = []

    def hosts(self, index: int) -> Collection[str]:
        return self._hosts[index]

    def seconds(self, kind: Kind, index: int, container: Container) -> float:
        return modelled_seconds(self._run, kind, index, container)

    def begin(self, launch: Launch) -> None:
        pass

    def result(self, launch: Launch) -> Outcome:
        return "succeeded"

    def unfetched(self, launch: Launch) -> None:
        return None

    def end(self, launch: Launch, time: float, outcome: Outcome, reason: str) -> None:
        original = (self._run.maps if launch.kind == "map" else self._run.reduces)[launch.index]
        placed = replace(original, node=launch.container.node.name, locality=locality_of(launch))
        timed = replace(placed, number=launch.number, start=launch.start, end=time)
        self.attempts.append(
            replace(timed, outcome=outcome, speculative=launch.speculative, reason=reason)
        )

    def lose(self, launch: Launch, reason: str) -> None:
        raise AssertionError("No node dies in a replay.")
