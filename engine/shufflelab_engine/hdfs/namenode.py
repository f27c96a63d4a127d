"""The namespace: which paths exist, and which blocks make up each file.

Paths here are absolute and normal. Every change is one transaction.
"""

import errno
import os
import posixpath
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from shufflelab_engine.hdfs.blocks import Block, LocatedFile, StagedFile, Staging
from shufflelab_engine.hdfs.datanodes import DataNodes
from shufflelab_engine.home import Home

_SCHEMA = """
CREATE TABLE IF NOT EXISTS inodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE, parent TEXT, is_directory INTEGER NOT NULL,
    size INTEGER NOT NULL, replication INTEGER NOT NULL, block_size INTEGER NOT NULL,
    owner TEXT NOT NULL, user_group TEXT NOT NULL, mode INTEGER NOT NULL, modified REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS inodes_by_parent ON inodes (parent, path);
CREATE TABLE IF NOT EXISTS file_blocks (
    inode INTEGER NOT NULL, position INTEGER NOT NULL, block INTEGER NOT NULL,
    PRIMARY KEY (inode, position)
) WITHOUT ROWID;
"""
# '0' is the character after '/', so this range holds exactly the paths below ?1.
_AT_OR_BELOW = "(path = ?1 OR path > rtrim(?1, '/') || '/' AND path < rtrim(?1, '/') || '0')"
_acting_user: ContextVar[str | None] = ContextVar("user", default=None)


class Inode(NamedTuple):
    id: int
    path: str
    parent: str | None
    is_directory: bool
    size: int
    replication: int
    block_size: int
    owner: str
    group: str
    mode: int
    modified: float


def os_error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


class NameNode:
    def __init__(
        self, home: Home, datanodes: DataNodes, user: str, block_size: int, replication: int
    ) -> None:
        self.home, self.datanodes = home, datanodes
        self.superuser, self.block_size, self.replication = user, block_size, replication
        with home.transaction():
            home.create_tables(_SCHEMA)
            if not self.find("/"):
                self._insert("/")

    @property
    def user(self) -> str:
        return _acting_user.get() or self.superuser

    @contextmanager
    def acting_as(self, user: str | None) -> Iterator[None]:
        """Make this thread's calls another user's, as HADOOP_USER_NAME does."""
        with _acting_user.set(user or _acting_user.get()):
            yield

    def find(self, path: str) -> Inode | None:
        rows = self.home.query("SELECT * FROM inodes WHERE path = ?", path)
        return Inode(*rows[0]) if rows else None

    def stat(self, path: str) -> Inode:
        if inode := self.find(path):
            return inode
        raise os_error(errno.ENOENT, path)

    def children(self, path: str) -> list[Inode]:
        rows = self.home.query("SELECT * FROM inodes WHERE parent = ? ORDER BY path", path)
        return [Inode(*row) for row in rows]

    def tree(self, path: str) -> list[Inode]:
        """`path` and everything below it."""
        rows = self.home.query(f"SELECT * FROM inodes WHERE {_AT_OR_BELOW} ORDER BY path", path)
        return [Inode(*row) for row in rows]

    def locate(self, inode: Inode) -> LocatedFile:
        if inode.is_directory:
            raise os_error(errno.EISDIR, inode.path)
        rows = self.home.query(
            """SELECT b.name, b.size, b.checksums, b.id,
                   (SELECT group_concat(node) FROM (
                        SELECT node FROM replicas r JOIN nodes n ON n.name = r.node
                        WHERE r.block = b.id AND n.down_since IS NULL ORDER BY r.rowid))
               FROM file_blocks f JOIN blocks b ON b.id = f.block
               WHERE f.inode = ? ORDER BY f.position""",
            inode.id,
        )
        blocks = tuple(
            Block(name, size, checksums, tuple(nodes.split(",")) if nodes else (), block_id)
            for name, size, checksums, block_id, nodes in rows
        )
        return LocatedFile(inode.path, self.datanodes.directory, blocks)

    @contextmanager
    def staging(self, block_size: int | None = None) -> Iterator[Staging]:
        """Room for new blocks. Those not committed by the end are thrown away."""
        with tempfile.TemporaryDirectory(
            dir=self.home.session.path, ignore_cleanup_errors=True
        ) as directory:
            yield Staging(Path(directory), block_size or self.block_size)

    def make_directories(self, path: str) -> None:
        with self.home.transaction():
            missing = []
            while not (inode := self.find(path)):
                missing.append(path)
                path = posixpath.dirname(path)
            if not inode.is_directory:
                raise os_error(errno.ENOTDIR if missing else errno.EEXIST, path)
            for directory in reversed(missing):
                self._insert(directory)

    def create(
        self, path: str, file: StagedFile, overwrite: bool = False, replication: int | None = None
    ) -> None:
        """Make a staged file visible at `path`, with any missing parents."""
        replication = replication or self.replication
        with self.home.transaction():
            if existing := self.find(path):
                if existing.is_directory or not overwrite:
                    raise os_error(errno.EISDIR if existing.is_directory else errno.EEXIST, path)
                self.delete(path)
            self.make_directories(posixpath.dirname(path))
            inode_id = self._insert(path, file, replication)
            self._attach(inode_id, 0, self.datanodes.store(file, replication))

    def replace_tail(self, inode: Inode, kept_blocks: int, tail: StagedFile) -> None:
        """Swap the blocks after the first `kept_blocks` for new ones: append and truncate."""
        with self.home.transaction():
            if self.find(inode.path) != inode:
                raise OSError(errno.EBUSY, "Another writer changed the file", inode.path)
            kept_size = sum(block.size for block in self.locate(inode).blocks[:kept_blocks])
            dropped = self.home.query(
                "DELETE FROM file_blocks WHERE inode = ? AND position >= ? RETURNING block",
                *(inode.id, kept_blocks),
            )
            self.datanodes.free([block for (block,) in dropped])
            self._attach(inode.id, kept_blocks, self.datanodes.store(tail, inode.replication))
            self.home.query(
                "UPDATE inodes SET size = ?, modified = ? WHERE id = ?",
                *(kept_size + tail.size, time.time(), inode.id),
            )

    def rename(self, source: str, target: str) -> None:
        with self.home.transaction():
            self.stat(source)
            if self.find(target):
                raise os_error(errno.EEXIST, target)
            if target.startswith(source.rstrip("/") + "/"):
                raise OSError(errno.EINVAL, "Cannot move a directory into itself", source)
            parent = posixpath.dirname(target)
            self.make_directories(parent)
            self.home.query(
                f"""UPDATE inodes SET path = ?2 || substr(path, length(?1) + 1),
                        parent = iif(path = ?1, ?3, ?2 || substr(parent, length(?1) + 1))
                    WHERE {_AT_OR_BELOW}""",
                *(source, target, parent),
            )

    def delete(self, path: str, recursive: bool = False) -> None:
        with self.home.transaction():
            if path == "/":
                raise os_error(errno.EPERM, path)
            if self.stat(path).is_directory and not recursive and self.children(path):
                raise os_error(errno.ENOTEMPTY, path)
            dropped = self.home.query(
                f"""DELETE FROM file_blocks
                    WHERE inode IN (SELECT id FROM inodes WHERE {_AT_OR_BELOW}) RETURNING block""",
                path,
            )
            self.home.query(f"DELETE FROM inodes WHERE {_AT_OR_BELOW}", path)
            self.datanodes.free([block for (block,) in dropped])

    def _insert(self, path: str, file: StagedFile | None = None, replication: int = 0) -> int:
        parent = None if path == "/" else posixpath.dirname(path)
        size, block_size, mode = (file.size, file.block_size, 0o644) if file else (0, 0, 0o755)
        [(inode_id,)] = self.home.query(
            "INSERT INTO inodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(path, parent, file is None, size, replication, block_size),
            *(self.user, "supergroup", mode, time.time()),
        )
        return int(inode_id)

    def _attach(self, inode_id: int, first_position: int, block_ids: list[int]) -> None:
        self.home.execute_many(
            "INSERT INTO file_blocks VALUES (?, ?, ?)",
            [(inode_id, at, block) for at, block in enumerate(block_ids, first_position)],
        )
