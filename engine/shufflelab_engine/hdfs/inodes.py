"""The table of files and directories, with no rules applied. Paths are absolute and normal."""

import os
import posixpath
import time
from contextvars import ContextVar
from typing import NamedTuple

from shufflelab_engine.home import Home

SNAPSHOTS = ".snapshot"
umask: ContextVar[int] = ContextVar("umask", default=0o022)

_SCHEMA = """
CREATE TABLE IF NOT EXISTS inodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE, parent TEXT, is_directory INTEGER NOT NULL,
    size INTEGER NOT NULL, replication INTEGER NOT NULL, block_size INTEGER NOT NULL,
    owner TEXT NOT NULL, user_group TEXT NOT NULL, mode INTEGER NOT NULL, modified REAL NOT NULL,
    name_quota INTEGER, space_quota INTEGER, acl TEXT, attributes TEXT
);
CREATE INDEX IF NOT EXISTS inodes_by_parent ON inodes (parent, path);
CREATE INDEX IF NOT EXISTS inodes_with_quota ON inodes (path)
    WHERE coalesce(name_quota, space_quota) IS NOT NULL;
CREATE TABLE IF NOT EXISTS file_blocks (
    inode INTEGER NOT NULL, position INTEGER NOT NULL, block INTEGER NOT NULL,
    PRIMARY KEY (inode, position)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS file_blocks_by_block ON file_blocks (block);
"""
# '0' is the character after '/', so this range holds exactly the paths below ?1.
AT_OR_BELOW = "(path = ?1 OR path > rtrim(?1, '/') || '/' AND path < rtrim(?1, '/') || '0')"
IN_TREE = (
    f"{AT_OR_BELOW} AND NOT instr(substr(path, length(rtrim(?1, '/')) + 1) || '/', '/{SNAPSHOTS}/')"
)
"""The same without the snapshots, which are seen only when asked for by name."""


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
    name_quota: int | None
    space_quota: int | None
    acl: str | None
    """Entries for named users and groups, as in "user:bob:r--,group:staff:rwx"."""
    attributes: str | None
    """Extended attributes, as a JSON object."""


class Usage(NamedTuple):
    directories: int
    files: int
    size: int
    space: int
    """Bytes with all their replicas."""


def os_error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


def in_snapshot(path: str) -> bool:
    return f"/{SNAPSHOTS}/" in path + "/"


def ancestors(path: str) -> list[str]:
    """From the root down, without `path` itself."""
    parts = path.split("/")[1:-1]
    return [] if path == "/" else ["/" + "/".join(parts[:n]) for n in range(len(parts) + 1)]


class Inodes:
    def __init__(self, home: Home) -> None:
        self._home = home
        home.create_tables(_SCHEMA)

    def where(self, condition: str, *parameters: object) -> list[Inode]:
        rows = self._home.query(f"SELECT * FROM inodes WHERE {condition}", *parameters)
        return [Inode(*row) for row in rows]

    def find(self, path: str) -> Inode | None:
        return next(iter(self.where("path = ?", path)), None)

    def children(self, path: str) -> list[Inode]:
        return self.where("parent = ? ORDER BY path", path)

    def tree(self, path: str) -> list[Inode]:
        return self.where(f"{IN_TREE} ORDER BY path", path)

    def usage(self, path: str) -> Usage:
        [row] = self._home.query(
            f"""SELECT sum(is_directory), sum(NOT is_directory), sum(size), sum(size * replication)
                FROM inodes WHERE {IN_TREE}""",
            path,
        )
        return Usage(*(total or 0 for total in row))

    def insert(
        self, path: str, owner: str, size: int = 0, replication: int = 0, block_size: int = 0
    ) -> int:
        """A directory has no block size. The group is the parent's, as in BSD."""
        # With no parent, the directory of snapshots is in no listing.
        parent = None if path == "/" or path.endswith(f"/{SNAPSHOTS}") else posixpath.dirname(path)
        group = self.touch(parent) if parent else "supergroup"
        [(inode_id,)] = self._home.query(
            """INSERT INTO inodes
               VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL) RETURNING id""",
            *(path, parent, not block_size, size, replication, block_size),
            *(owner, group, (0o666 if block_size else 0o777) & ~umask.get(), time.time()),
        )
        return int(inode_id)

    def touch(self, path: str) -> str:
        """Mark a directory as changed, and return its group."""
        [(group,)] = self._home.query(
            "UPDATE inodes SET modified = ? WHERE path = ? RETURNING user_group", time.time(), path
        )
        return str(group)

    def update(self, path: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._home.query(f"UPDATE inodes SET {assignments} WHERE path = ?", *columns.values(), path)

    def attach(self, inode_id: int, first_position: int, block_ids: list[int]) -> None:
        self._home.execute_many(
            "INSERT INTO file_blocks VALUES (?, ?, ?)",
            [(inode_id, at, block) for at, block in enumerate(block_ids, first_position)],
        )

    def detach(self, inode_id: int, first_position: int) -> list[int]:
        dropped = self._home.query(
            "DELETE FROM file_blocks WHERE inode = ? AND position >= ? RETURNING block",
            *(inode_id, first_position),
        )
        return self._unused(dropped)

    def move(self, source: str, target: str) -> None:
        self._home.query(
            f"""UPDATE inodes SET path = ?2 || substr(path, length(?1) + 1),
                    parent = iif(path = ?1, ?3, ?2 || substr(parent, length(?1) + 1))
                WHERE {AT_OR_BELOW}""",
            *(source, target, posixpath.dirname(target)),
        )

    def copy(self, source: str, target: str) -> None:
        """A second tree that shares the first one's blocks."""
        for inode in self.tree(source):
            path = posixpath.normpath(posixpath.join(target, posixpath.relpath(inode.path, source)))
            copy = inode._replace(path=path, parent=posixpath.dirname(path))
            [(copy_id,)] = self._home.query(
                f"INSERT INTO inodes VALUES (NULL{', ?' * (len(copy) - 1)}) RETURNING id", *copy[1:]
            )
            self._home.query(
                "INSERT INTO file_blocks "
                "SELECT ?, position, block FROM file_blocks WHERE inode = ?",
                *(copy_id, inode.id),
            )

    def remove(self, path: str) -> list[int]:
        """Remove a tree, and return the blocks that nothing else holds."""
        dropped = self._home.query(
            f"""DELETE FROM file_blocks
                WHERE inode IN (SELECT id FROM inodes WHERE {AT_OR_BELOW}) RETURNING block""",
            path,
        )
        self._home.query(f"DELETE FROM inodes WHERE {AT_OR_BELOW}", path)
        return self._unused(dropped)

    def _unused(self, rows: list[tuple[int]]) -> list[int]:
        held = "SELECT 1 FROM file_blocks WHERE block = ? LIMIT 1"
        return [block for (block,) in sorted(set(rows)) if not self._home.query(held, block)]
