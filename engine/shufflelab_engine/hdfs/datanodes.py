"""Replicas: a directory of block files for each node, and the record of who holds what."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

from shufflelab_engine import machines
from shufflelab_engine.hdfs.blocks import Block, LocatedFile, StagedFile, block_label, is_intact
from shufflelab_engine.hdfs.history import History
from shufflelab_engine.hdfs.inodes import Inode
from shufflelab_engine.hdfs.placement import place
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.home import Home
from shufflelab_engine.scratch import abandoned_sessions

_SCHEMA = """
CREATE TABLE IF NOT EXISTS blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL, size INTEGER NOT NULL, checksums BLOB NOT NULL,
    writer TEXT, pipeline TEXT
);
CREATE TABLE IF NOT EXISTS replicas (
    block INTEGER NOT NULL, node TEXT NOT NULL, corrupt INTEGER NOT NULL DEFAULT 0,
    UNIQUE (block, node)
);
"""


class DataNodes:
    def __init__(self, home: Home, topology: Topology, history: History, seed: int) -> None:
        self._home, self._topology, self._seed = home, topology, seed
        self.history, self.directory = history, home.path / "datanodes"
        machines.offered.add(str(self.directory))
        home.create_tables(_SCHEMA)
        self.directory.mkdir(mode=0o700, exist_ok=True)
        for node in topology.nodes("core"):
            (self.directory / node.name).mkdir(exist_ok=True)
        self._reclaim_leftovers()

    @property
    def needs_attention(self) -> bool:
        """Whether some block may have too few replicas, or too many."""
        return bool(self._home.setting("replication_due"))

    @needs_attention.setter
    def needs_attention(self, value: bool) -> None:
        self._home.set_setting("replication_due", value)

    def random_for(self, block_id: int) -> Random:
        return Random(self._seed * 2**32 + block_id)

    def locate(self, inode: Inode) -> LocatedFile:
        rows = self._home.query(
            """SELECT b.name, b.size, b.checksums, b.id,
                   (SELECT group_concat(node) FROM (
                        SELECT node FROM replicas r JOIN nodes n ON n.name = r.node
                        WHERE r.block = b.id AND n.down_since IS NULL AND NOT r.corrupt
                        ORDER BY n.retired, r.rowid))
               FROM file_blocks f JOIN blocks b ON b.id = f.block
               WHERE f.inode = ? ORDER BY f.position""",
            inode.id,
        )
        blocks = tuple(
            Block(name, size, checksums, tuple(nodes.split(",")) if nodes else (), block_id)
            for name, size, checksums, block_id, nodes in rows
        )
        return LocatedFile(inode.path, self.directory, blocks, self._topology.racks())

    def pipeline(self, block: Block) -> tuple[str | None, list[str]]:
        """The node that wrote a block, if one did, and the nodes that it first passed through."""
        [(writer, nodes)] = self._home.query(
            "SELECT writer, pipeline FROM blocks WHERE id = ?", block.id
        )
        return writer, nodes.split(",")

    def store(self, file: StagedFile, replication: int) -> list[int]:
        """Replicate a staged file's blocks, inside a transaction, and return their ids."""
        nodes = self._topology.live_nodes("core") if file.blocks else []
        if file.blocks and not nodes:
            raise OSError(
                f"File {file.name} could only be written to 0 of the 1 minReplication nodes. "
                "There are 0 datanode(s) running."
            )
        ids = []
        for block in file.blocks:
            [(block_id,)] = self._home.query(
                "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, NULL) RETURNING id",
                *(block.name, block.size, block.checksums, file.writer_node),
            )
            chosen = place(nodes, replication, file.writer_node, self.random_for(block_id))
            for node in chosen:
                self._add_replica(block_id, f"{file.directory}/{block.name}", node.name)
            pipeline = ",".join(node.name for node in chosen)
            self._home.query("UPDATE blocks SET pipeline = ? WHERE id = ?", pipeline, block_id)
            ids.append(block_id)
        return ids

    def free(self, block_ids: Sequence[int]) -> None:
        """Forget blocks, inside a transaction. Their files go once it has committed."""
        for block_id in block_ids:
            [(name,)] = self._home.query("DELETE FROM blocks WHERE id = ? RETURNING name", block_id)
            held = self._home.query("DELETE FROM replicas WHERE block = ? RETURNING node", block_id)
            for (node,) in held:
                self._home.after_commit(partial(_unlink, f"{self.directory}/{node}/{name}"))

    def block(self, block_id: int) -> Block:
        [row] = self._home.query("SELECT name, size, checksums FROM blocks WHERE id = ?", block_id)
        return Block(row[0], row[1], row[2], id=block_id)

    def copy_replica(self, block: Block, source: str, target: str) -> None:
        """Give `target` a replica, in place of a corrupt one if it has that."""
        original, copy = (self.directory / node / block.name for node in (source, target))
        copy.parent.mkdir(exist_ok=True)
        copy.unlink(missing_ok=True)
        self._home.query("DELETE FROM replicas WHERE block = ? AND node = ?", block.id, target)
        self._add_replica(block.id, str(original), target)

    def drop_replica(self, block: Block, node: str) -> None:
        self._home.query("DELETE FROM replicas WHERE block = ? AND node = ?", block.id, node)
        self._home.after_commit(partial(self._unlink_unless_held, block, node))

    def verify(self, block: Block, node: str) -> bool:
        """Read a whole replica against its checksums, and report it if it is bad."""
        if not (intact := is_intact(self.directory / node / block.name, block)):
            self.report_corrupt(block.id, node)
        return intact

    def report_corrupt(self, block_id: int, node: str) -> None:
        with self._home.transaction():
            if self._mark(block_id, node, corrupt=True):
                text = f"Found Checksum error for {block_label(block_id)} on {node}."
                self.history.record("checksum-error", node, text)

    def flip_byte(self, block: Block, node: str) -> None:
        """Damage a replica. It gets a file of its own, apart from the links to the others."""
        replica = self.directory / node / block.name
        with self._home.transaction():
            self._flipped_copy(replica).replace(replica)

    def undo_flip(self, block: Block, node: str) -> bool:
        replica = self.directory / node / block.name
        if not replica.exists() or is_intact(replica, block):
            return False
        if not is_intact(copy := self._flipped_copy(replica), block):
            copy.unlink()
            return False
        copy.replace(replica)
        self._mark(block.id, node, corrupt=False)
        return True

    def usage(self) -> dict[str, tuple[int, int]]:
        """Each node's replicas and bytes."""
        rows = self._home.query(
            "SELECT node, count(*), sum(size) FROM replicas JOIN blocks ON id = block GROUP BY node"
        )
        return {node: (count, size) for node, count, size in rows}

    def _flipped_copy(self, replica: Path) -> Path:
        copy = replica.copy_into(self._home.session.path)
        with copy.open("r+b") as file:
            flipped = bytes(byte ^ 0xFF for byte in file.read(1))
            file.seek(0)
            file.write(flipped)
        return copy

    def _mark(self, block_id: int, node: str, corrupt: bool) -> bool:
        self.needs_attention = True
        changed = self._home.query(
            """UPDATE replicas SET corrupt = ?3 WHERE block = ?1 AND node = ?2 AND corrupt != ?3
               RETURNING 1""",
            *(block_id, node, corrupt),
        )
        return bool(changed)

    def _add_replica(self, block_id: int, source: str, node: str) -> None:
        replica = f"{self.directory}/{node}/{os.path.basename(source)}"
        self._home.after_rollback(partial(_unlink, replica))
        try:
            os.link(source, replica)
        except OSError:
            os.makedirs(os.path.dirname(replica), exist_ok=True)
            shutil.copyfile(source, replica)
        self._home.query("INSERT INTO replicas VALUES (?, ?, 0)", block_id, node)

    def _unlink_unless_held(self, block: Block, node: str) -> None:
        # A later step of the same transaction may have given the node this block again.
        if not self._home.query(
            "SELECT 1 FROM replicas WHERE block = ? AND node = ?", block.id, node
        ):
            _unlink(f"{self.directory}/{node}/{block.name}")

    def _reclaim_leftovers(self) -> None:
        """Remove the block files that a killed process linked but never committed."""
        if not (abandoned := abandoned_sessions(self._home.sessions)):
            return
        # Replicas are linked under the write lock, so no live session has one in flight.
        with self._home.transaction():
            held = set(
                self._home.query("SELECT node, name FROM replicas JOIN blocks ON id = block")
            )
            for replica in self.directory.glob("*/blk_*"):
                if (replica.parent.name, replica.name) not in held:
                    replica.unlink(missing_ok=True)
        for session in abandoned:
            shutil.rmtree(session, ignore_errors=True)


def _unlink(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
