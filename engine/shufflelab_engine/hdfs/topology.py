"""The cluster's machines, and its simulated clock."""

from dataclasses import dataclass
from typing import Literal

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.home import Home

MAX_NODES = 1000
HEARTBEAT_SECONDS = 3
STALE_SECONDS = 30
DEAD_SECONDS = 2 * 300 + 10 * HEARTBEAT_SECONDS

_SCHEMA = """
CREATE TABLE IF NOT EXISTS nodes (
    name TEXT PRIMARY KEY, rack TEXT NOT NULL, speed REAL NOT NULL DEFAULT 1, down_since REAL,
    role TEXT NOT NULL DEFAULT 'core', state TEXT NOT NULL DEFAULT 'live',
    retired INTEGER NOT NULL DEFAULT 0
);
"""

type Role = Literal["core", "task"]


@dataclass(frozen=True)
class Node:
    name: str
    rack: str
    speed: float = 1.0
    down_since: float | None = None
    role: Role = "core"
    """A task node has no DataNode."""
    state: Literal["live", "stale", "dead"] = "live"
    """What the NameNode believes, which lags behind `up`."""
    retired: bool = False
    """Decommissioned: it takes no new blocks or containers."""

    @property
    def up(self) -> bool:
        return self.down_since is None

    @property
    def in_service(self) -> bool:
        return self.up and not self.retired


def lay_out(nodes: int, racks: int) -> list[Node]:
    racks = min(racks, nodes)
    return [Node(f"node{i + 1}", f"rack{i * racks // nodes + 1}") for i in range(nodes)]


class Topology:
    """A home keeps the nodes it was made with."""

    def __init__(self, home: Home, nodes: int, racks: int) -> None:
        self._home = home
        with home.transaction():
            home.create_tables(_SCHEMA)
            if not self.nodes():
                home.execute_many(
                    "INSERT INTO nodes (name, rack) VALUES (?, ?)",
                    ((node.name, node.rack) for node in lay_out(nodes, racks)),
                )

    def nodes(self, role: Role | None = None) -> list[Node]:
        rows = self._home.query(
            "SELECT * FROM nodes WHERE role = coalesce(?, role) ORDER BY rowid", role
        )
        return [Node(*row) for row in rows]

    def live_nodes(self, role: Role | None = None) -> list[Node]:
        return [node for node in self.nodes(role) if node.in_service]

    def racks(self) -> dict[str, str]:
        """Each node's rack."""
        return dict(self._home.query("SELECT name, rack FROM nodes ORDER BY rowid"))

    def named(self, name: str) -> list[Node]:
        """The node called `name`, or all the nodes of the rack called `name`."""
        nodes = self.nodes()
        if found := [node for node in nodes if name in (node.name, node.rack)]:
            return found
        known = ", ".join(dict.fromkeys([n.name for n in nodes] + [n.rack for n in nodes]))
        raise ShufflelabError(f"There is no node or rack called {name!r}. There are: {known}.")

    def update(self, node: Node, **fields: object) -> None:
        assignments = ", ".join(f"{field} = ?" for field in fields)
        self._home.query(
            f"UPDATE nodes SET {assignments} WHERE name = ?", *fields.values(), node.name
        )

    def add(self, role: Role) -> Node:
        """One more node, on the rack that has fewest."""
        racks = list(self.racks().values())
        name = f"{'node' if role == 'core' else 'task'}{len(self.nodes(role)) + 1}"
        node = Node(name, min(dict.fromkeys(racks), key=racks.count), role=role)
        self._home.query(
            "INSERT INTO nodes (name, rack, role) VALUES (?, ?, ?)", name, node.rack, role
        )
        return node

    def remove(self, node: Node) -> None:
        self._home.query("DELETE FROM nodes WHERE name = ?", node.name)

    @property
    def now(self) -> float:
        """Simulated seconds since the cluster was made."""
        return float(self._home.setting("clock", 0))

    def set_clock(self, time: float) -> None:
        self._home.set_setting("clock", time)
