"""Hadoop's rack-aware choice of nodes for a block."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from shufflelab_engine.hdfs.topology import Node


def place(
    nodes: Sequence[Node],
    replication: int,
    writer: str | None,
    rng: Random,
    holders: Sequence[Node] = (),
) -> list[Node]:
    """The writer's node, a node on another rack, a third on that rack, then anywhere.

    `holders` have the block already, and only the nodes to add are returned.
    """
    chosen = list(holders)
    free = [node for node in nodes if node not in chosen]
    while free and len(chosen) < replication:
        match chosen:
            case []:
                preferred = [node for node in free if node.name == writer]
            case [first, *others] if all(other.rack == first.rack for other in others):
                preferred = [node for node in free if node.rack != first.rack]
            case [_, second]:
                preferred = [node for node in free if node.rack == second.rack]
            case _:
                preferred = free
        chosen.append(rng.choice(preferred or free))
        free.remove(chosen[-1])
    return chosen[len(holders) :]


def surplus(holders: Sequence[Node], replication: int) -> list[Node]:
    """The replicas to drop: the newest on the fullest rack, so that no rack is given up early."""
    kept = list(holders)
    while len(kept) > replication:
        on_rack = Counter(node.rack for node in kept)
        kept.remove(max(reversed(kept), key=lambda node: on_rack[node.rack]))
    return [node for node in holders if node not in kept]
