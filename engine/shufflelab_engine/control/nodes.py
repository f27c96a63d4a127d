"""Machines: killing, starting, slowing, adding and removing them, and the clock."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.frames import frame
from shufflelab_engine.hdfs.history import Happenings
from shufflelab_engine.hdfs.topology import MAX_NODES
from shufflelab_engine.parts import Parts
from shufflelab_engine.yarn.simulation import Fault

if TYPE_CHECKING:
    import pandas as pd

type After = float | Literal["maps"] | None


class Controls:
    parts: Parts

    def _happenings(self, action: Callable[[], object]) -> Happenings:
        with self.parts.history.watching() as happenings:
            action()
        return happenings


class NodeControls(Controls):
    """`name` is a node or a rack, and for `kill` and `start` it may be "namenode".

    `after` schedules the change: so many seconds on, or "maps" for when the next job's are done.
    """

    def kill(self, name: str, after: After = None) -> Happenings:
        """Stop a node, a rack or the NameNode. Disks keep their blocks."""
        if name != "namenode":
            self.parts.topology.named(name)
        return self._change(name, "dies", lambda: self.parts.lifecycle.kill(name), after)

    def start(self, name: str, after: After = None) -> Happenings:
        """Bring back what `kill` stopped."""
        if name != "namenode":
            self.parts.topology.named(name)
        return self._change(name, "starts", lambda: self.parts.lifecycle.start(name), after)

    def slow(self, name: str, factor: float = 5, after: After = None) -> Happenings:
        """Make new attempts on a node take `factor` times as long; 1 restores it."""
        nodes, speed = self.parts.topology.named(name), 1 / number("factor", factor, 0.001, 10**6)

        def change() -> None:
            for node in nodes:
                self.parts.topology.update(node, speed=speed)
                text = f"{node.name} now runs at {speed:.0%} of the normal speed."
                self.parts.history.record("slowed", node.name, text)

        return self._change(name, "changes speed", change, after)

    def advance(self, seconds: float) -> Happenings:
        """Move the cluster's clock on. A silent node is stale after 30 s and dead after 630."""
        seconds = number("seconds", seconds, 0, 10**10)
        return self._happenings(lambda: self.parts.yarn.advance(seconds))

    def decommission(self, name: str) -> Happenings:
        """Copy a node's blocks elsewhere, and take it out of service."""
        return self._happenings(lambda: self.parts.lifecycle.decommission(name))

    def recommission(self, name: str) -> Happenings:
        """Put a decommissioned node back in service."""
        return self._happenings(lambda: self.parts.lifecycle.recommission(name))

    def resize(
        self, core: int | None = None, task: int | None = None, after: After = None
    ) -> Happenings:
        """Set the size of the instance groups. Core nodes can only be added."""
        topology, lifecycle = self.parts.topology, self.parts.lifecycle
        cores = len(topology.nodes("core"))
        if core is not None and whole("core", core, 0, MAX_NODES) < cores:
            raise ShufflelabError(
                f"The core group has {cores} nodes and cannot shrink, because they hold HDFS's "
                "blocks. Task nodes can be removed, or decommission a core node."
            )
        if task is not None:
            whole("task", task, 0, MAX_NODES - (core or cores))

        def change() -> None:
            if core is not None and core > len(topology.nodes("core")):
                lifecycle.resize("core", core)
            if task is not None:
                lifecycle.resize("task", task)

        return self._change("The cluster", "is resized", change, after)

    def instance_groups(self) -> pd.DataFrame:
        """The master, core and task groups. A cluster of one node is its own master."""
        topology = self.parts.topology
        core, task = ([n.name for n in topology.nodes(role)] for role in ("core", "task"))
        groups = [
            ("master", core if len(core + task) == 1 else ["master"], "NameNode, ResourceManager"),
            ("core", core, "DataNode, NodeManager"),
            ("task", task, "NodeManager"),
        ]
        rows = [(group, len(names), ", ".join(names), runs) for group, names, runs in groups]
        return frame(rows, "group count nodes runs")

    def nodes(self) -> pd.DataFrame:
        """A row for each node. `state` is what the NameNode believes; `running` is the truth."""
        held, rows = self.parts.namenode.datanodes.usage(), []
        for node in self.parts.topology.nodes():
            state = node.state if node.role == "core" else "live" if node.up else "lost"
            facts = node.up, "decommissioned" if node.retired else state, node.speed
            rows.append((node.name, node.rack, node.role, *facts, *held.get(node.name, (0, 0))))
        return frame(rows, "node rack group running state speed replicas bytes")

    def history(self) -> Happenings:
        """All that has happened to the cluster, oldest first."""
        return self.parts.history.read()

    def _change(self, who: str, verb: str, action: Callable[[], None], after: After) -> Happenings:
        if after is None:
            return self._happenings(action)
        if after == "maps":
            fault, when = Fault("maps", action), "when the next job's maps are done"
        else:
            wait = number('after (or "maps")', after, 0, 10**10)
            fault, when = Fault(self.parts.topology.now + wait, action), f"in {wait:g} s"
        self.parts.yarn.faults.append(fault)
        text = f"Scheduled: {who} {verb} {when}."
        return self._happenings(lambda: self.parts.history.record("scheduled", who, text))


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ShufflelabError(f"{name} must be a number from {low:,} to {high:,}, not {value!r}.")
    return float(value)


def whole(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ShufflelabError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}."
        )
    return int(value)
