"""The namespace's rules: which paths exist, and which blocks make up each file.

Paths here are absolute and normal. Every change is one transaction.
"""

import errno
import posixpath
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shufflelab_engine.hdfs.blocks import LocatedFile, StagedFile, Staging
from shufflelab_engine.hdfs.datanodes import DataNodes
from shufflelab_engine.hdfs.inodes import (
    AT_OR_BELOW,
    SNAPSHOTS,
    Inode,
    Inodes,
    in_snapshot,
    os_error,
)
from shufflelab_engine.hdfs.journal import Journal
from shufflelab_engine.hdfs.permissions import EXECUTE, READ, WRITE, Permissions
from shufflelab_engine.hdfs.quotas import check_quotas
from shufflelab_engine.home import Home

MAX_REPLICATION = 512
MAX_PATH_LENGTH, MAX_PATH_DEPTH = 8000, 200


class NameNode:
    def __init__(
        self, home: Home, datanodes: DataNodes, user: str, block_size: int, replication: int
    ) -> None:
        self.home, self.datanodes = home, datanodes
        self.block_size, self.replication = block_size, replication
        with home.transaction():
            self.inodes = Inodes(home)
            self.journal = Journal(home, datanodes.history)
            self.permissions = Permissions(self.inodes, user)
            if not self.find("/"):
                self.inodes.insert("/", user)

    @property
    def user(self) -> str:
        return self.permissions.user

    def find(self, path: str) -> Inode | None:
        self.journal.check_running()
        self.permissions.check(path)
        return self.inodes.find(path)

    def stat(self, path: str) -> Inode:
        if inode := self.find(path):
            return inode
        raise os_error(errno.ENOENT, path)

    def children(self, path: str) -> list[Inode]:
        self.permissions.check(path, READ | EXECUTE)
        return self.inodes.children(path)

    def tree(self, path: str) -> list[Inode]:
        """`path` and everything below it."""
        tree = self.inodes.tree(path)
        for inode in tree:
            if inode.is_directory:
                self.permissions.check(inode.path, READ | EXECUTE)
        return tree

    def locate(self, inode: Inode) -> LocatedFile:
        if inode.is_directory:
            raise os_error(errno.EISDIR, inode.path)
        self.permissions.check(inode.path, READ)
        return self.datanodes.locate(inode)

    @contextmanager
    def staging(self, block_size: int | None = None) -> Iterator[Staging]:
        """Room for new blocks. Those not committed by the end are thrown away."""
        with tempfile.TemporaryDirectory(
            dir=self.home.session.path, ignore_cleanup_errors=True
        ) as directory:
            yield Staging(Path(directory), block_size or self.block_size)

    def make_directories(self, path: str) -> None:
        with self.home.transaction():
            missing, nearest = [], path
            while not (inode := self.find(nearest)):
                missing.append(nearest)
                nearest = posixpath.dirname(nearest)
            if not inode.is_directory:
                raise os_error(errno.ENOTDIR if missing else errno.EEXIST, nearest)
            if missing:
                self._check_changeable(path, f"create directory {path}")
                self.permissions.check(nearest, WRITE)
                for directory in reversed(missing):
                    self.inodes.insert(directory, self.user)
                    self.journal.append("OP_MKDIR", directory)
                check_quotas(self.inodes, path)

    def create(
        self, path: str, file: StagedFile, overwrite: bool = False, replication: int | None = None
    ) -> None:
        """Make a staged file visible at `path`, with any missing parents."""
        replication = _checked(self.replication if replication is None else replication, path)
        with self.editing("OP_ADD", path, f"create file {path}"):
            if existing := self.find(path):
                if existing.is_directory or not overwrite:
                    raise os_error(errno.EISDIR if existing.is_directory else errno.EEXIST, path)
                self.permissions.check(path, WRITE)
                self.datanodes.free(self.inodes.remove(path))
            self._prepare_parent(path)
            inode_id = self.inodes.insert(path, self.user, file.size, replication, file.block_size)
            check_quotas(self.inodes, path, -file.size % file.block_size * replication)
            self.inodes.attach(inode_id, 0, self.datanodes.store(file, replication))

    def replace_tail(self, inode: Inode, kept_blocks: int, tail: StagedFile) -> None:
        """Swap the blocks after the first `kept_blocks` for new ones: append and truncate."""
        size = kept_blocks * inode.block_size + tail.size
        verb = "truncate" if size < inode.size else "append"
        with self.editing(f"OP_{verb.upper()}", inode.path, f"{verb} file {inode.path}"):
            if self.find(inode.path) != inode:
                raise OSError(errno.EBUSY, "Another writer changed the file", inode.path)
            self.permissions.check(inode.path, WRITE)
            self.datanodes.free(self.inodes.detach(inode.id, kept_blocks))
            self.inodes.attach(inode.id, kept_blocks, self.datanodes.store(tail, inode.replication))
            self.inodes.update(inode.path, size=size, modified=time.time())
            if size > inode.size:
                check_quotas(self.inodes, inode.path, -size % inode.block_size * inode.replication)

    def rename(self, source: str, target: str) -> None:
        with self.editing("OP_RENAME", source, f"rename {source}"):
            self._check_changeable(target, f"rename {source}")
            self.permissions.check_removal(self.stat(source), with_contents=False)
            if self.find(target):
                raise os_error(errno.EEXIST, target)
            if target.startswith(source.rstrip("/") + "/"):
                raise OSError(errno.EINVAL, "Cannot move a directory into itself", source)
            self._prepare_parent(target)
            self.inodes.move(source, target)
            for path in (source, target):
                self.inodes.touch(posixpath.dirname(path))
            check_quotas(self.inodes, target, moved_from=source)

    def delete(self, path: str, recursive: bool = False) -> None:
        with self.editing("OP_DELETE", path, f"delete {path}"):
            if path == "/":
                raise os_error(errno.EPERM, path)
            inode = self.stat(path)
            self.permissions.check_removal(inode, with_contents=True)
            if inode.is_directory:
                if not recursive and self.inodes.children(path):
                    raise os_error(errno.ENOTEMPTY, path)
                self.check_no_snapshots(path)
            self.datanodes.free(self.inodes.remove(path))
            self.inodes.touch(posixpath.dirname(path))

    def set_replication(self, path: str, replication: int) -> None:
        """The blocks follow at the next pass of the replication monitor."""
        with self.editing("OP_SET_REPLICATION", path, f"set replication for {path}"):
            before = self.stat(path)
            if before.is_directory:
                raise os_error(errno.EISDIR, path)
            self.permissions.check(path, WRITE)
            self.inodes.update(path, replication=_checked(replication, path))
            if replication > before.replication:
                check_quotas(self.inodes, path)
            self.datanodes.needs_attention = True

    def set_metadata(self, path: str, operation: str, **columns: object) -> None:
        """Change what only the owner may, such as the mode."""
        with self.editing(operation, path, f"change {path}"):
            inode = self.stat(path)
            self.permissions.check_owner(inode)
            gives_away = columns.get("owner", inode.owner) != inode.owner
            other_group = columns.get("user_group", self.user) not in (self.user, inode.group)
            if gives_away or other_group or operation == "OP_SET_QUOTA":
                self.permissions.check_superuser()
            self.inodes.update(path, **columns)

    def check_no_snapshots(self, path: str) -> None:
        for snapshot in self.inodes.where(
            f"{AT_OR_BELOW} AND parent GLOB ?2", path, f"*/{SNAPSHOTS}"
        ):
            directory = posixpath.dirname(snapshot.parent or "")
            raise OSError(
                f"The directory {directory} cannot be deleted since {directory} is snapshottable "
                "and already has snapshots"
            )

    @contextmanager
    def editing(self, operation: str, path: str, action: str) -> Iterator[None]:
        """A transaction that is refused in safe mode, and leaves an entry in the edit log."""
        with self.home.transaction():
            self._check_changeable(path, action)
            yield
            self.journal.append(operation, path)

    def _prepare_parent(self, path: str) -> None:
        parent = posixpath.dirname(path)
        found = self.find(parent)
        if not found:
            self.make_directories(parent)
        elif not found.is_directory:
            raise os_error(errno.ENOTDIR, parent)
        self.permissions.check(parent, WRITE)

    def _check_changeable(self, path: str, action: str) -> None:
        self.journal.check_writable(action)
        if in_snapshot(path):
            raise OSError(errno.EROFS, "Modification on a read-only snapshot is disallowed", path)
        if "\0" in path:
            raise OSError(errno.EINVAL, "A name cannot hold a NUL character", path)
        if len(path) > MAX_PATH_LENGTH or path.count("/") > MAX_PATH_DEPTH:
            limit = f"{MAX_PATH_LENGTH} characters, {MAX_PATH_DEPTH} levels"
            raise OSError(errno.ENAMETOOLONG, f"Pathname too long. Limit {limit}", path[:80])


def _checked(replication: int, path: str) -> int:
    if not 1 <= replication <= MAX_REPLICATION:
        raise OSError(
            f"Requested replication factor of {replication} for {path} is not between "
            f"the minimum of 1 and the maximum of {MAX_REPLICATION}"
        )
    return replication
