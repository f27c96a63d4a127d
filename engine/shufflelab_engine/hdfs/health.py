"""The NameNode's view of each block. A node that is down still counts until it is declared dead."""

from collections.abc import Sequence
from dataclasses import dataclass

from shufflelab_engine.hdfs.inodes import AT_OR_BELOW, IN_TREE
from shufflelab_engine.hdfs.topology import Node
from shufflelab_engine.home import Home


@dataclass(frozen=True)
class BlockHealth:
    id: int
    path: str
    position: int
    size: int
    wanted: int
    holders: tuple[Node, ...]
    """Every node with a replica that is not known to be corrupt, oldest first."""
    corrupt: tuple[Node, ...]

    @property
    def live(self) -> list[Node]:
        return [node for node in self.holders if node.state != "dead" and not node.retired]

    @property
    def missing(self) -> bool:
        return all(node.state == "dead" for node in self.holders)

    @property
    def under_replicated(self) -> bool:
        return not self.missing and len(self.live) < self.wanted

    def on_one_rack(self, racks: int) -> bool:
        return racks > 1 and self.wanted > 1 and len({node.rack for node in self.live}) == 1


def block_health(home: Home, nodes: Sequence[Node], path: str | None = None) -> list[BlockHealth]:
    """The blocks of the files at or below `path`; with no path, every block once."""
    by_name = {node.name: node for node in nodes}
    # A block that snapshots share is wanted as often as any of its files asks.
    rows = home.query(
        f"""SELECT b.id, path, position, b.size, max(replication),
                (SELECT group_concat(corrupt || node) FROM (
                     SELECT * FROM replicas WHERE block = b.id ORDER BY rowid))
            FROM inodes i JOIN file_blocks f ON f.inode = i.id JOIN blocks b ON b.id = f.block
            WHERE {IN_TREE if path else AT_OR_BELOW} GROUP BY b.id ORDER BY path, position""",
        path or "/",
    )

    def held(replicas: str | None, flag: str) -> tuple[Node, ...]:
        return tuple(by_name[one[1:]] for one in (replicas or "").split(",") if one[:1] == flag)

    return [
        BlockHealth(
            block_id, file, position, size, wanted, held(replicas, "0"), held(replicas, "1")
        )
        for block_id, file, position, size, wanted, replicas in rows
    ]
