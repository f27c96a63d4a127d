"""Snapshots: read-only copies of a tree under DIR/.snapshot, which share its blocks."""

import errno
import itertools
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from shufflelab_engine.hdfs.inodes import SNAPSHOTS, Inode, in_snapshot, os_error
from shufflelab_engine.hdfs.namenode import NameNode


class Snapshots:
    def __init__(self, namenode: NameNode) -> None:
        self._namenode, self._inodes = namenode, namenode.inodes

    def directories(self) -> list[Inode]:
        """Those that allow snapshots."""
        holders = self._inodes.where("parent IS NULL AND path != '/' ORDER BY path")
        paths = [posixpath.dirname(holder.path) for holder in holders]
        return [self._namenode.stat(path) for path in paths if not in_snapshot(path)]

    def of(self, directory: str) -> list[Inode]:
        return self._inodes.children(posixpath.join(directory, SNAPSHOTS))

    def allow(self, directory: str) -> None:
        with self._namenode.editing("OP_ALLOW_SNAPSHOT", directory, "allow snapshot"):
            self._namenode.permissions.check_superuser()
            inode = self._namenode.stat(directory)
            if not inode.is_directory:
                raise os_error(errno.ENOTDIR, directory)
            if not self._inodes.find(holder := posixpath.join(directory, SNAPSHOTS)):
                self._inodes.insert(holder, inode.owner)

    def disallow(self, directory: str) -> None:
        with self._namenode.editing("OP_DISALLOW_SNAPSHOT", directory, "disallow snapshot"):
            self._namenode.permissions.check_superuser()
            self._namenode.stat(directory)
            if taken := self.of(directory):
                raise OSError(
                    f"The directory {directory} has snapshot(s). Please redo the operation after "
                    f"removing all {len(taken)}."
                )
            self._inodes.remove(posixpath.join(directory, SNAPSHOTS))

    def create(self, directory: str, name: str | None = None) -> str:
        with self._changing("OP_CREATE_SNAPSHOT", directory):
            path = self._unused(directory, name or f"s{datetime.now():%Y%m%d-%H%M%S.%f}"[:-3])
            self._inodes.copy(directory, path)
        return path

    def delete(self, directory: str, name: str) -> None:
        with self._changing("OP_DELETE_SNAPSHOT", directory):
            self._namenode.datanodes.free(self._inodes.remove(self.path(directory, name)))

    def rename(self, directory: str, old: str, new: str) -> None:
        with self._changing("OP_RENAME_SNAPSHOT", directory):
            self._inodes.move(self.path(directory, old), self._unused(directory, new))

    def path(self, directory: str, name: str) -> str:
        path = _snapshot_path(directory, name)
        if not self._inodes.find(path):
            raise OSError(
                f"Cannot find snapshot {name} of directory {directory}: it does not exist."
            )
        return path

    def set_everything_aside(self) -> str | None:
        """Empty the file system into a snapshot of the root, and return its path."""
        with self._namenode.home.transaction():
            self._namenode.permissions.check_superuser()
            if not (contents := self._inodes.children("/")):
                return None
            owner = self._namenode.permissions.superuser
            if not self._inodes.find(f"/{SNAPSHOTS}"):
                self._inodes.insert(f"/{SNAPSHOTS}", owner)
            paths = (_snapshot_path("/", f"before-format-{n}") for n in itertools.count(1))
            path = next(path for path in paths if not self._inodes.find(path))
            self._inodes.insert(path, owner)
            for inode in contents:
                self._inodes.move(inode.path, path + inode.path)
            return path

    def _unused(self, directory: str, name: str) -> str:
        path = _snapshot_path(directory, name)
        if self._inodes.find(path):
            raise OSError(
                f'Failed to add snapshot: there is already a snapshot with the same name "{name}".'
            )
        return path

    @contextmanager
    def _changing(self, operation: str, directory: str) -> Iterator[None]:
        with self._namenode.editing(operation, directory, f"change the snapshots of {directory}"):
            self._namenode.permissions.check_owner(self._namenode.stat(directory))
            if not self._inodes.find(posixpath.join(directory, SNAPSHOTS)):
                raise OSError(f"Directory is not a snapshottable directory: {directory}")
            yield


def _snapshot_path(directory: str, name: str) -> str:
    if name in ("", ".", "..", SNAPSHOTS) or "/" in name or "\0" in name:
        raise OSError(f"Invalid snapshot name: {name!r}")
    return posixpath.join(directory, SNAPSHOTS, name)
