"""The cluster's machines, and its simulated clock."""

from dataclasses import dataclass

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.home import Home

_SCHEMA = """
CREATE TABLE IF NOT EXISTS nodes (
    name TEXT PRIMARY KEY, rack TEXT NOT NULL, speed REAL NOT NULL DEFAULT 1, down_since REAL
);
"""


@dataclass(frozen=True)
class Node:
    name: str
    rack: str
    speed: float
    down_since: float | None

    @property
    def up(self) -> bool:
        return self.down_since is None


class Topology:
    """A home keeps the nodes it was made with."""

    def __init__(self, home: Home, nodes: int, racks: int) -> None:
        self._home = home
        with home.transaction():
            home.create_tables(_SCHEMA)
            if not self.nodes():
                racks = min(racks, nodes)
                home.execute_many(
                    "INSERT INTO nodes (name, rack) VALUES (?, ?)",
                    ((f"node{i + 1}", f"rack{i * racks // nodes + 1}") for i in range(nodes)),
                )

    def nodes(self) -> list[Node]:
        rows = self._home.query("SELECT name, rack, speed, down_since FROM nodes ORDER BY rowid")
        return [Node(*row) for row in rows]

    def live_nodes(self) -> list[Node]:
        return [node for node in self.nodes() if node.up]

    def named(self, name: str) -> list[Node]:
        """The node called `name`, or all the nodes of the rack called `name`."""
        nodes = self.nodes()
        if found := [node for node in nodes if name in (node.name, node.rack)]:
            return found
        known = ", ".join(dict.fromkeys([n.name for n in nodes] + [n.rack for n in nodes]))
        raise ShufflelabError(f"There is no node or rack called {name!r}. There are: {known}.")

    def set_up(self, name: str, up: bool) -> None:
        with self._home.transaction():
            since = None if up else self.now
            self._home.execute_many(
                "UPDATE nodes SET down_since = ? WHERE name = ?",
                [(since, node.name) for node in self.named(name) if node.up != up],
            )

    @property
    def now(self) -> float:
        """Simulated seconds since the cluster was made."""
        return float(self._home.setting("clock", 0))

    def advance(self, seconds: float) -> None:
        with self._home.transaction():
            self._home.set_setting("clock", self.now + seconds)
