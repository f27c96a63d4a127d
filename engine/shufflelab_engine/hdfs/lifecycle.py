"""Nodes coming and going, and what the NameNode makes of it as the clock moves.

There are no timers: heartbeats are worked out from the clock.
"""

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.health import BlockHealth, block_health
from shufflelab_engine.hdfs.journal import CHECKPOINT_SECONDS, SAFE_MODE_EXTENSION_SECONDS
from shufflelab_engine.hdfs.namenode import NameNode
from shufflelab_engine.hdfs.replication import balance, restore_replication
from shufflelab_engine.hdfs.topology import DEAD_SECONDS, STALE_SECONDS, Node, Role, Topology

_REPORTED_SHARE = 0.999


class Lifecycle:
    def __init__(self, namenode: NameNode, topology: Topology) -> None:
        self._home, self._topology = namenode.home, topology
        self._journal, self._datanodes = namenode.journal, namenode.datanodes
        self._record = namenode.datanodes.history.record

    def health(self, path: str | None = None) -> list[BlockHealth]:
        with self._home.transaction():
            return block_health(self._home, self._topology.nodes(), path)

    def kill(self, name: str) -> None:
        if name == "namenode":
            return self._journal.stop()
        with self._home.transaction():
            for node in self._topology.named(name):
                if node.up:
                    self._topology.update(node, down_since=self._topology.now)
                    self._record("killed", node.name, f"{node.name} stopped sending heartbeats.")

    def start(self, name: str) -> None:
        with self._home.transaction():
            if name == "namenode":
                self._journal.start()
            for node in [] if name == "namenode" else self._topology.named(name):
                if not node.up:
                    self._topology.update(node, down_since=None, state="live")
                    text = f"{node.name} started and reported {self._replicas_on(node):,} block(s)."
                    self._record("started", node.name, text)
                    self._datanodes.needs_attention = True
            self.settle()

    def decommission(self, name: str) -> None:
        with self._home.transaction():
            self._journal.check_writable(f"decommission {name}")
            leaving = [node for node in self._topology.named(name) if not node.retired]
            for node in leaving:
                self._topology.update(node, retired=True)
                text = f"{node.name} is being decommissioned: its blocks are copied off first."
                self._record("decommissioning", node.name, text)
            if not self._topology.live_nodes("core"):
                raise ShufflelabError(f"Without {name}, no DataNode would be left for the blocks.")
            self._restore()
            stuck = self.still_decommissioning()
            for node in leaving:
                if node.name in stuck:
                    text = f"{node.name} must stay: too few other nodes can take its blocks."
                    self._record("decommissioning", node.name, text)
                else:
                    text = f"{node.name} is decommissioned, and can be switched off."
                    self._record("decommissioned", node.name, text)

    def still_decommissioning(self) -> set[str]:
        short = (block for block in self.health() if block.under_replicated)
        return {node.name for block in short for node in block.holders if node.retired}

    def recommission(self, name: str) -> None:
        with self._home.transaction():
            for node in self._topology.named(name):
                if node.retired:
                    self._topology.update(node, retired=False)
                    self._record("recommissioned", node.name, f"{node.name} is back in service.")
                    self._datanodes.needs_attention = True
            self.settle()

    def resize(self, role: Role, count: int) -> None:
        with self._home.transaction():
            nodes = self._topology.nodes(role)
            for node in reversed(nodes[count:]):
                self._topology.remove(node)
                self._record("removed", node.name, f"{node.name} left. It held no blocks.")
            for _ in range(count - len(nodes)):
                node = self._topology.add(role)
                text = f"{node.name} joined {node.rack} as a {role} node."
                self._record("added", node.name, text)
                if role == "core":
                    (self._datanodes.directory / node.name).mkdir(exist_ok=True)
                    self._datanodes.needs_attention = True
            self.settle()

    def balance(self) -> tuple[int, int]:
        self._journal.check_writable("move blocks")
        moves, moved = balance(self._home, self._topology, self._datanodes)
        if moves:
            self._record("balanced", "/", f"The balancer moved {moves:,} replica(s).")
        return moves, moved

    def advance(self, seconds: float) -> None:
        with self._home.transaction():
            self.settle()
            now = self._topology.now
            until = now + seconds
            for moment in self._moments(now, until):
                self._topology.set_clock(moment)
                self._notice_silence(moment)
                if moment % CHECKPOINT_SECONDS == 0 and moment > now and self._journal.running:
                    self._journal.checkpoint()
                self.settle()

    def settle(self) -> None:
        """Do what is due now."""
        journal = self._journal
        if journal.running and journal.starting:
            self._leave_safe_mode_when_reported()
        if self._datanodes.needs_attention and journal.running and not journal.safe_mode:
            self._restore()

    def _restore(self) -> None:
        restore_replication(self._home, self._topology, self._datanodes)

    def _moments(self, now: float, until: float) -> list[float]:
        """The times up to `until` at which something happens."""
        silent = [node.down_since for node in self._topology.nodes("core")]
        moments = [
            since + wait
            for since in silent
            if since is not None
            for wait in (STALE_SECONDS, DEAD_SECONDS)
        ]
        moments.append((now // CHECKPOINT_SECONDS + 1) * CHECKPOINT_SECONDS)
        if self._journal.starting and self._journal.reported_at is not None:
            moments.append(self._journal.reported_at + SAFE_MODE_EXTENSION_SECONDS)
        return sorted({until, *(moment for moment in moments if now < moment < until)})

    def _notice_silence(self, now: float) -> None:
        for node in self._topology.nodes("core"):
            if node.down_since is None:
                continue
            if node.state == "live" and now >= node.down_since + STALE_SECONDS:
                self._topology.update(node, state="stale")
                self._record("stale", node.name, f"{node.name} is stale: silent for 30 s.")
            if node.state != "dead" and now >= node.down_since + DEAD_SECONDS:
                self._topology.update(node, state="dead")
                text = (
                    f"{node.name} is declared dead after 10 min 30 s, "
                    f"with {self._replicas_on(node):,} replica(s)."
                )
                self._record("dead", node.name, text)
                self._datanodes.needs_attention = True

    def _leave_safe_mode_when_reported(self) -> None:
        journal, now, blocks = self._journal, self._topology.now, self.health()
        reported = sum(any(node.up for node in block.holders) for block in blocks)
        if reported < _REPORTED_SHARE * len(blocks):
            journal.reported_at = None
        elif journal.reported_at is None:
            journal.reported_at = now
        elif now >= journal.reported_at + SAFE_MODE_EXTENSION_SECONDS:
            journal.set_safe_mode(False)

    def _replicas_on(self, node: Node) -> int:
        [(count,)] = self._home.query("SELECT count(*) FROM replicas WHERE node = ?", node.name)
        return int(count)
