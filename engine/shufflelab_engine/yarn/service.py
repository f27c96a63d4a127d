"""YARN as one open cluster sees it: its scheduler, its history, and the faults to come."""

import math
from collections.abc import Sequence

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.lifecycle import Lifecycle
from shufflelab_engine.hdfs.topology import Node, Topology
from shufflelab_engine.home import Home
from shufflelab_engine.yarn.applications import Applications
from shufflelab_engine.yarn.policies import Policy
from shufflelab_engine.yarn.simulation import Fault


class Yarn:
    def __init__(self, home: Home, topology: Topology, lifecycle: Lifecycle) -> None:
        self.topology, self._lifecycle = topology, lifecycle
        self.applications = Applications(home)
        self.policy, self.running = Policy(), True
        self.faults: list[Fault] = []

    def check_running(self) -> None:
        if not self.running:
            raise ShufflelabError("The ResourceManager is stopped. Run start-yarn.sh.")

    def next_fault(self) -> float:
        return min((f.due for f in self.faults if f.due != "maps"), default=math.inf)

    def advance(self, seconds: float) -> None:
        """Move the clock on, and apply the faults that fall due on the way."""
        until = self.topology.now + seconds
        while (due := self.next_fault()) <= until:
            self._lifecycle.advance(max(0, due - self.topology.now))
            self.strike(due)
        self._lifecycle.advance(max(0, until - self.topology.now))

    def strike(self, due: float | str) -> None:
        striking = [fault for fault in self.faults if fault.due == due]
        self.faults = [fault for fault in self.faults if fault.due != due]
        for fault in striking:
            fault.action()


class LiveWorld:
    """The real cluster as a simulation's world. It keeps the cluster's clock in step."""

    def __init__(self, yarn: Yarn) -> None:
        self._yarn, self.origin, self._elapsed = yarn, yarn.topology.now, 0.0
        self.up: set[str] = set()

    def nodes(self) -> Sequence[Node]:
        nodes = self._yarn.topology.nodes()
        self.up = {node.name for node in nodes if node.up}
        return nodes

    def next_fault(self) -> float:
        return self._yarn.next_fault() - self.origin

    def strike(self, now: float, maps_done: bool) -> bool:
        due: list[float | str] = [self._yarn.next_fault()] if self.next_fault() <= now else []
        if maps_done and any(fault.due == "maps" for fault in self._yarn.faults):
            due.append("maps")
        for moment in due:
            self.catch_up(now)
            self._yarn.strike(moment)
        return bool(due)

    def catch_up(self, now: float) -> None:
        self._yarn.advance(now - self._elapsed)
        self._elapsed = now
