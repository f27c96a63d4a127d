"""The ResourceManager: hands out containers, as near to a task's data as it can."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from shufflelab_engine.hdfs.topology import Node

NODE_MEMORY_MB = 8192
TASK_MEMORY_MB = 1024
MASTER_MEMORY_MB = 2048


class Locality(StrEnum):
    NODE = "node-local"
    RACK = "rack-local"
    REMOTE = "remote"


@dataclass(frozen=True)
class Container:
    node: Node
    memory_mb: int
    locality: Locality


class ResourceManager:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._free_mb = {node.name: NODE_MEMORY_MB for node in nodes}

    def allocate(self, memory_mb: int, hosts: Sequence[str] = ()) -> Container | None:
        """A container on the nearest node with room, and of those the emptiest."""
        roomy = [node for node in self._nodes if self._free_mb[node.name] >= memory_mb]
        racks = {node.rack for node in self._nodes if node.name in hosts}
        for locality, candidates in (
            (Locality.NODE, [node for node in roomy if node.name in hosts]),
            (Locality.RACK, [node for node in roomy if node.rack in racks]),
            (Locality.REMOTE, roomy),
        ):
            if candidates:
                node = max(candidates, key=lambda node: self._free_mb[node.name])
                self._free_mb[node.name] -= memory_mb
                return Container(node, memory_mb, locality)
        return None

    def release(self, container: Container) -> None:
        self._free_mb[container.node.name] += container.memory_mb
