"""Hadoop's rack-aware choice of nodes for a block."""

from collections.abc import Sequence
from random import Random

from shufflelab_engine.hdfs.topology import Node


def place(nodes: Sequence[Node], replication: int, writer: str | None, rng: Random) -> list[Node]:
    """The writer's node, a node on another rack, a third on that rack, then anywhere."""
    chosen: list[Node] = []
    free = list(nodes)
    while free and len(chosen) < replication:
        match chosen:
            case []:
                preferred = [node for node in free if node.name == writer]
            case [first]:
                preferred = [node for node in free if node.rack != first.rack]
            case [_, second]:
                preferred = [node for node in free if node.rack == second.rack]
            case _:
                preferred = free
        chosen.append(rng.choice(preferred or free))
        free.remove(chosen[-1])
    return chosen
