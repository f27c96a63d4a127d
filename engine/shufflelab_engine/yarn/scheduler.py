"""The ResourceManager: hands out containers, as near to a task's data as it can."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from shufflelab_engine.hdfs.topology import Node

NODE_MEMORY_MB, NODE_CORES = 8192, 8


class Locality(StrEnum):
    NODE = "node-local"
    RACK = "rack-local"
    REMOTE = "remote"


@dataclass(frozen=True)
class Request:
    memory_mb: int
    cores: int


@dataclass(frozen=True)
class Container:
    node: Node
    size: Request
    locality: Locality


class ResourceManager:
    """The Capacity scheduler counts only memory; the others count cores too."""

    def __init__(self, nodes: Sequence[Node], counts_cores: bool) -> None:
        self._counts_cores = counts_cores
        self._memory_mb: Counter[str] = Counter()
        self._cores: Counter[str] = Counter()
        self.reserved: set[str] = set()
        self.set_nodes(nodes)

    def set_nodes(self, nodes: Sequence[Node]) -> None:
        self.nodes = {node.name: node for node in nodes}

    @property
    def total_memory_mb(self) -> int:
        return NODE_MEMORY_MB * len(self.nodes)

    def with_room(self, size: Request) -> list[Node]:
        return [
            node
            for name, node in self.nodes.items()
            if name not in self.reserved
            and self._memory_mb[name] + size.memory_mb <= NODE_MEMORY_MB
            and (not self._counts_cores or self._cores[name] + size.cores <= NODE_CORES)
        ]

    def reserve(self, among: Sequence[Node]) -> None:
        """Let the emptiest node drain, or smaller containers would take each gap as it opens."""
        if names := [node.name for node in among if node.name not in self.reserved]:
            self.reserved.add(min(names, key=self._memory_mb.__getitem__))

    def offer(self, size: Request, among: Sequence[Node], hosts: Collection[str] = ()) -> Container:
        """A container on the nearest of some nodes with room, and of those the emptiest."""
        racks = {self.nodes[host].rack for host in hosts if host in self.nodes}
        if near := [node for node in among if node.name in hosts]:
            locality = Locality.NODE
        elif near := [node for node in among if node.rack in racks]:
            locality = Locality.RACK
        else:
            near, locality = list(among), Locality.REMOTE
        return Container(min(near, key=lambda node: self._memory_mb[node.name]), size, locality)

    def take(self, container: Container) -> None:
        self._memory_mb[container.node.name] += container.size.memory_mb
        self._cores[container.node.name] += container.size.cores

    def release(self, container: Container) -> None:
        self._memory_mb[container.node.name] -= container.size.memory_mb
        self._cores[container.node.name] -= container.size.cores
