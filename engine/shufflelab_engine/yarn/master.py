"""The ApplicationMaster: gets one job's tasks run, whatever fails on the way."""

import itertools
from collections import Counter, deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from shufflelab_engine.yarn.requests import MASTER, Kind, Phase, queue_of
from shufflelab_engine.yarn.scheduler import Container, Locality, ResourceManager

type Outcome = Literal["succeeded", "failed", "killed"]

_LOOK_AHEAD = 64
"""How many waiting maps are tried for one whose data is on a node with room."""


@dataclass(frozen=True, eq=False)
class Launch:
    """An attempt in its container. Times are seconds since the simulation began."""

    kind: Kind
    index: int
    number: int
    container: Container
    start: float
    end: float
    speculative: bool


class Work(Protocol):
    """The tasks themselves: real ones, or the record of ones that have run."""

    def hosts(self, index: int) -> Collection[str]: ...

    def seconds(self, kind: Kind, index: int, container: Container) -> float: ...

    def begin(self, launch: Launch) -> None: ...

    def result(self, launch: Launch) -> Outcome:
        """Wait for the attempt's real end. It is "killed" if the whole job has been."""

    def unfetched(self, launch: Launch) -> Mapping[int, str] | None:
        """If a reducer failed only because map output has really gone: which maps, and why."""

    def end(self, launch: Launch, time: float, outcome: Outcome, reason: str) -> None: ...

    def lose(self, launch: Launch, reason: str) -> None:
        """A map had succeeded, but its output has gone with its node."""


class ApplicationMaster:
    """Reducers start when every map is done, and fetch all their input as they start."""

    def __init__(
        self, work: Work, maps: int, reducers: int, conf: Mapping[str, str], submitted: float = 0
    ) -> None:
        self.work, self.queue, self.submitted = work, queue_of(conf), submitted
        counts: dict[Kind, int] = {"map": maps, "reduce": reducers}
        self._phases = {kind: Phase.from_conf(kind, n, conf) for kind, n in counts.items()}
        self._waiting = {kind: deque(range(n)) for kind, n in counts.items()}
        self._done: dict[Kind, dict[int, Launch]] = {"map": {}, "reduce": {}}
        self._attempts: Counter[tuple[Kind, int]] = Counter()
        self._failed_on: dict[tuple[Kind, int], list[str]] = {}
        self._lost: dict[int, str] = {}
        self.running: list[Launch] = []
        self.container: Container | None = None
        self.nodes_used: list[str] = []
        """Where the master itself has run."""
        self.failed = False

    @property
    def memory_mb(self) -> int:
        tasks = sum(launch.container.size.memory_mb for launch in self.running)
        return tasks + (MASTER.memory_mb if self.container else 0)

    @property
    def mapped(self) -> bool:
        return len(self._done["map"]) == self._phases["map"].tasks

    @property
    def over(self) -> bool:
        reduced = len(self._done["reduce"]) == self._phases["reduce"].tasks
        return self.failed or (reduced and self.mapped and self.container is not None)

    def use_a_container(self, yarn: ResourceManager, now: float) -> bool:
        """Start one thing, if there is a thing to start and room for it."""
        if self.container is None:
            # Task nodes may be taken away at any time, so a master keeps off them.
            if nodes := [node for node in yarn.with_room(MASTER) if node.role == "core"]:
                self.container = yarn.offer(MASTER, nodes)
                yarn.take(self.container)
                self.nodes_used.append(self.container.node.name)
            else:
                yarn.reserve([node for node in yarn.nodes.values() if node.role == "core"])
            return bool(nodes)
        if self._waiting["reduce"]:
            self._redo_lost_maps()
        kind: Kind = "reduce" if self.mapped else "map"
        if self._waiting[kind]:
            return self._launch_waiting(kind, yarn, now)
        return self._speculate(kind, yarn, now)

    def finish(self, launch: Launch, yarn: ResourceManager) -> None:
        kind, index, now = launch.kind, launch.index, launch.end
        outcome = self.work.result(launch)
        if outcome == "killed":
            self.failed = True
            return
        if outcome == "failed" and (lost := self.work.unfetched(launch)) is not None:
            self._lost.update(lost)
            self._end(launch, yarn, now, "killed", "it could not fetch a map's output")
            self._retry(launch)
            return
        self._end(launch, yarn, now, outcome)
        if outcome == "succeeded":
            self._done[kind][index] = launch
            for twin in self._attempts_at(kind, index):
                self._end(twin, yarn, now, "killed", "another attempt finished first")
            return
        failures = self._failed_on.setdefault((kind, index), [])
        failures.append(launch.container.node.name)
        self.failed = len(failures) >= self._phases[kind].max_attempts
        self._retry(launch)

    def notice_losses(self, yarn: ResourceManager, now: float, alive: Collection[str]) -> None:
        """`alive` are the nodes that still run, even if they take no new containers."""
        if self.container and self.container.node.name not in alive:
            self.stop(yarn, now, f"its ApplicationMaster was lost with {self.container.node.name}")
        for launch in reversed(self.running[:]):
            if (node := launch.container.node.name) not in alive:
                self._end(launch, yarn, now, "killed", f"{node} was lost")
                self._retry(launch)
        for index, launch in self._done["map"].items():
            if (node := launch.container.node.name) not in alive:
                self._lost[index] = f"its output was lost with {node}"

    def stop(self, yarn: ResourceManager, now: float, reason: str) -> None:
        """Give back every container. A new master would keep the tasks that are done."""
        # The latest first, so that stopping one does not let a queued one really start.
        for launch in reversed(self.running[:]):
            self._end(launch, yarn, now, "killed", reason)
            self._retry(launch)
        if self.container:
            yarn.release(self.container)
            self.container = None

    def _redo_lost_maps(self) -> None:
        for index, reason in sorted(self._lost.items()):
            self.work.lose(self._done["map"].pop(index), reason)
            self._waiting["map"].append(index)
        self._lost.clear()

    def _launch_waiting(self, kind: Kind, yarn: ResourceManager, now: float) -> bool:
        waiting, size = self._waiting[kind], self._phases[kind].size
        if not (nodes := yarn.with_room(size)):
            yarn.reserve(list(yarn.nodes.values()))
            return False
        index = waiting[0]
        if kind == "map":
            names = {node.name for node in nodes}
            ahead = itertools.islice(waiting, _LOOK_AHEAD)
            index = next((i for i in ahead if names.intersection(self.work.hosts(i))), index)
        waiting.remove(index)
        failed_on = self._failed_on.get((kind, index), ())
        nodes = [node for node in nodes if node.name not in failed_on] or nodes
        self._launch(kind, index, yarn.offer(size, nodes, self._hosts(kind, index)), yarn, now)
        return True

    def _speculate(self, kind: Kind, yarn: ResourceManager, now: float) -> bool:
        """Once a task has shown the normal pace, race a straggler that a faster node could beat."""
        phase = self._phases[kind]
        if not phase.speculates or not self._done[kind]:
            return False
        best = max((node.speed for node in yarn.nodes.values()), default=0)
        slow = [one for one in self.running if one.kind == kind and one.container.node.speed < best]
        for launch in sorted(slow, key=lambda one: -one.end):
            speed = launch.container.node.speed
            faster = [node for node in yarn.with_room(phase.size) if node.speed > speed]
            if faster and len(self._attempts_at(kind, launch.index)) == 1:
                container = yarn.offer(phase.size, faster, self._hosts(kind, launch.index))
                fetchable = kind == "map" or not self._lost
                if (
                    fetchable
                    and now + self.work.seconds(kind, launch.index, container) < launch.end
                ):
                    self._launch(kind, launch.index, container, yarn, now, speculative=True)
                    return True
        return False

    def _launch(
        self,
        kind: Kind,
        index: int,
        container: Container,
        yarn: ResourceManager,
        now: float,
        speculative: bool = False,
    ) -> None:
        end = now + self.work.seconds(kind, index, container)
        launch = Launch(kind, index, self._attempts[kind, index], container, now, end, speculative)
        self._attempts[kind, index] += 1
        yarn.take(container)
        self.work.begin(launch)
        self.running.append(launch)

    def _end(
        self, launch: Launch, yarn: ResourceManager, now: float, outcome: Outcome, reason: str = ""
    ) -> None:
        self.running.remove(launch)
        yarn.release(launch.container)
        self.work.end(launch, now, outcome, reason)

    def _retry(self, launch: Launch) -> None:
        if not self._attempts_at(launch.kind, launch.index):
            self._waiting[launch.kind].appendleft(launch.index)

    def _attempts_at(self, kind: Kind, index: int) -> list[Launch]:
        return [launch for launch in self.running if (launch.kind, launch.index) == (kind, index)]

    def _hosts(self, kind: Kind, index: int) -> Collection[str]:
        return self.work.hosts(index) if kind == "map" else ()


def locality_of(launch: Launch) -> Locality | None:
    return launch.container.locality if launch.kind == "map" else None
