"""Replicas: a directory of block files for each node, and the record of who holds what."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.hdfs.placement import place
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.home import Home
from shufflelab_engine.scratch import abandoned_sessions

_SCHEMA = """
CREATE TABLE IF NOT EXISTS blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL, size INTEGER NOT NULL, checksums BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS replicas (
    block INTEGER NOT NULL, node TEXT NOT NULL, UNIQUE (block, node)
);
"""


class DataNodes:
    def __init__(self, home: Home, topology: Topology, seed: int) -> None:
        self._home, self._topology, self._seed = home, topology, seed
        self.directory = home.path / "datanodes"
        home.create_tables(_SCHEMA)
        self.directory.mkdir(mode=0o700, exist_ok=True)
        for node in topology.nodes():
            (self.directory / node.name).mkdir(exist_ok=True)
        self._reclaim_leftovers()

    def store(self, file: StagedFile, replication: int) -> list[int]:
        """Replicate a staged file's blocks, inside a transaction, and return their ids."""
        nodes = self._topology.live_nodes() if file.blocks else []
        if file.blocks and not nodes:
            raise OSError(
                f"File {file.name} could only be written to 0 of the 1 minReplication nodes. "
                "There are 0 datanode(s) running."
            )
        ids = []
        for block in file.blocks:
            [(block_id,)] = self._home.query(
                "INSERT INTO blocks VALUES (NULL, ?, ?, ?) RETURNING id",
                *(block.name, block.size, block.checksums),
            )
            rng = Random(self._seed * 2**32 + block_id)
            for node in place(nodes, replication, file.writer_node, rng):
                self._add_replica(block_id, file.directory / block.name, node.name)
            ids.append(block_id)
        return ids

    def free(self, block_ids: Sequence[int]) -> None:
        """Forget blocks, inside a transaction. Their files go once it has committed."""
        for block_id in block_ids:
            [(name,)] = self._home.query("DELETE FROM blocks WHERE id = ? RETURNING name", block_id)
            held = self._home.query("DELETE FROM replicas WHERE block = ? RETURNING node", block_id)
            for (node,) in held:
                replica = self.directory / node / name
                self._home.after_commit(partial(replica.unlink, missing_ok=True))

    def _add_replica(self, block_id: int, source: Path, node: str) -> None:
        replica = self.directory / node / source.name
        self._home.after_rollback(partial(replica.unlink, missing_ok=True))
        try:
            os.link(source, replica)
        except OSError:
            shutil.copyfile(source, replica)
        self._home.query("INSERT INTO replicas VALUES (?, ?)", block_id, node)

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
