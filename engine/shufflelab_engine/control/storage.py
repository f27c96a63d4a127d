"""HDFS at work: pipelines, reads, corruption, safe mode and the NameNode's own life."""

import json
from typing import TYPE_CHECKING

from shufflelab_engine.control.nodes import Controls, whole
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.frames import frame
from shufflelab_engine.hdfs.blocks import LocatedFile, is_intact
from shufflelab_engine.hdfs.history import Happenings
from shufflelab_engine.insight.capacity import BYTES_PER_OBJECT

if TYPE_CHECKING:
    import pandas as pd


class StorageControls(Controls):
    def pipeline(self, path: str) -> Happenings:
        """The nodes that each block of a file passed through when it was written."""
        file = self._locate(path)
        with self.parts.history.watching() as happenings, self.parts.home.transaction():
            for number, block in enumerate(file.blocks):
                writer, nodes = self.parts.namenode.datanodes.pipeline(block)
                hops = " → ".join(f"{node} ({file.racks[node]})" for node in nodes)
                client = f"client on {writer}" if writer else "client"
                text = f"Block {number} of {file.path} went {client} → {hops}."
                self.parts.history.record("pipeline", file.path, text)
        return happenings

    def read(self, path: str, node: str | None = None) -> Happenings:
        """Read a file as a client on `node` does, and tell which replica served each block."""
        file, datanodes = self._locate(path), self.parts.namenode.datanodes
        node = node and self.parts.topology.named(node)[0].name
        with self.parts.history.watching() as happenings, self.parts.home.transaction():
            for number, block in enumerate(file.blocks):
                holders = file.nearest_first(block, node)
                source = next((one for one in holders if datanodes.verify(block, one)), None)
                if source is None:
                    kind, how = "missing", "cannot be read: no live node has an intact replica"
                else:
                    same_rack = node is not None and file.racks[source] == file.racks[node]
                    near = (
                        "node-local" if source == node else "rack-local" if same_rack else "remote"
                    )
                    kind, how = "read", f"was read from {source} ({near})"
                self.parts.history.record(kind, file.path, f"Block {number} of {file.path} {how}.")
        return happenings

    def corrupt(self, path: str, block: int = 0, node: str | None = None) -> Happenings:
        """Flip a byte in one replica. Nobody knows until it is read; `repair` undoes it."""
        file, datanodes = self._locate(path), self.parts.namenode.datanodes
        if not file.blocks:
            raise ShufflelabError(f"{file.path} is empty, so it has no block to corrupt.")
        chosen = file.blocks[whole("block", block, 0, len(file.blocks) - 1)]
        intact = [n for n in chosen.nodes if is_intact(file.datanodes / n / chosen.name, chosen)]
        node = node or next(iter(intact), None)
        if node is None or node not in intact:
            raise ShufflelabError(
                f"Block {block} of {file.path} has an intact replica on "
                f"{', '.join(intact) or 'no live node'}, not on {node or 'any'}."
            )
        datanodes.flip_byte(chosen, node)
        text = f"A byte of block {block} of {file.path} changed on the disk of {node}."
        return self._happenings(lambda: self.parts.history.record("corrupted", node, text))

    def repair(self, path: str = "/") -> Happenings:
        """Undo `corrupt` at or below a path, even where it left a block with no good replica."""
        datanodes, path = self.parts.namenode.datanodes, self.parts.hdfs.info(path)["name"]
        with self.parts.history.watching() as happenings, self.parts.home.transaction():
            for health in self.parts.lifecycle.health(path):
                block = datanodes.block(health.id)
                for node in (*health.holders, *health.corrupt):
                    if datanodes.undo_flip(block, node.name):
                        text = f"Block {health.position} of {health.path} is whole on {node.name}."
                        self.parts.history.record("repaired", node.name, text)
            self.parts.lifecycle.settle()
        return happenings

    def scan(self) -> Happenings:
        """Check every replica, as DataNodes do once in three weeks, and replace the bad ones."""
        datanodes = self.parts.namenode.datanodes
        with self.parts.history.watching() as happenings, self.parts.home.transaction():
            for health in self.parts.lifecycle.health():
                block = datanodes.block(health.id)
                for node in health.holders:
                    if node.up:
                        datanodes.verify(block, node.name)
            self.parts.lifecycle.settle()
        return happenings

    def safe_mode(self, action: str = "get") -> str:
        """Enter or leave safe mode, or get its state."""
        journal = self.parts.namenode.journal
        if action not in ("enter", "leave", "get"):
            raise ShufflelabError(f'safe_mode takes "enter", "leave" or "get", not {action!r}.')
        if action != "get":
            journal.set_safe_mode(action == "enter")
            self.parts.lifecycle.settle()
        return journal.describe_safe_mode()

    def namenode_memory(self, path: str = "/") -> pd.DataFrame:
        """What the files at or below a path cost the NameNode, at 150 bytes an object."""
        path = self.parts.hdfs.info(path)["name"]
        usage, blocks = self.parts.namenode.inodes.usage(path), self.parts.lifecycle.health(path)
        counts = {"directories": usage.directories, "files": usage.files, "blocks": len(blocks)}
        counts["total"] = sum(counts.values())
        rows = [(what, count, count * BYTES_PER_OBJECT) for what, count in counts.items()]
        return frame(rows, "object count bytes").set_index("object")

    def edits(self) -> pd.DataFrame:
        """The edit log since the last checkpoint."""
        return frame(self.parts.namenode.journal.edits(), "txid operation path")

    def checkpoint(self) -> Happenings:
        """Have the Secondary NameNode merge the edit log into a new image, as it does hourly."""
        self.parts.namenode.journal.check_running()
        return self._happenings(self.parts.namenode.journal.checkpoint)

    def failover(self) -> Happenings:
        """Make the standby NameNode the active one."""
        return self._happenings(self.parts.namenode.journal.fail_over)

    def configure(self, name: str, value: object = None) -> dict[str, str]:
        """Keep a Hadoop setting for every command, such as fs.trash.interval; None forgets it."""
        home = self.parts.home
        with home.transaction():
            settings: dict[str, str] = json.loads(home.setting("site", "{}"))
            settings.pop(name, None)
            if value is not None:
                settings[name] = str(value).lower() if isinstance(value, bool) else str(value)
            home.set_setting("site", json.dumps(settings))
        return settings

    def _locate(self, path: str) -> LocatedFile:
        namenode = self.parts.namenode
        return namenode.locate(namenode.stat(self.parts.hdfs.absolute(path)))
