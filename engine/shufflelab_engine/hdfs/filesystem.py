"""HDFS as an fsspec file system."""

import errno
import io
import os
import posixpath
import re
import shutil
from collections.abc import Buffer
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem

from shufflelab_engine.hdfs.namenode import Inode, NameNode, os_error
from shufflelab_engine.hdfs.topology import Topology

if TYPE_CHECKING:
    import pandas as pd

URI = "hdfs://localhost:9000"
_COPY_BYTES = 2**20


class HdfsFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Relative paths start at /user/NAME. A file appears whole when it is closed, or not at all."""

    protocol = "hdfs"
    root_marker = "/"
    cachable = False

    def __init__(self, namenode: NameNode, topology: Topology) -> None:
        super().__init__()
        self.namenode, self._topology = namenode, topology

    def absolute(self, path: str | os.PathLike[str]) -> str:
        """The normal absolute form of a path. Any hdfs://host:port prefix means this cluster."""
        path = re.sub(r"^hdfs:(//[^/]*)?", "/", os.fspath(path))
        joined = posixpath.join("/user", self.namenode.user, path)
        return posixpath.normpath("/" + joined.lstrip("/"))

    def _strip_protocol(self, path: Any) -> Any:
        return [self.absolute(p) for p in path] if isinstance(path, list) else self.absolute(path)

    def _parent(self, path: str) -> str:
        return posixpath.dirname(self.absolute(path))

    def unstrip_protocol(self, name: str) -> str:
        return URI + self.absolute(name)

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        return _details(self.namenode.stat(self.absolute(path)))

    def exists(self, path: str, **kwargs: Any) -> bool:
        return self.namenode.find(self.absolute(path)) is not None

    def ls(self, path: str = ".", detail: bool = False, **kwargs: Any) -> list[Any]:
        inode = self.namenode.stat(self.absolute(path))
        found = self.namenode.children(inode.path) if inode.is_directory else [inode]
        return [_details(child) if detail else child.path for child in found]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def mkdir(self, path: str, create_parents: bool = True, **kwargs: Any) -> None:
        if not create_parents:
            self.info(self._parent(path))
        self.makedirs(path)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        if not exist_ok and self.exists(path):
            raise os_error(errno.EEXIST, self.absolute(path))
        self.namenode.make_directories(self.absolute(path))

    def rmdir(self, path: str) -> None:
        if self.isfile(path):
            raise os_error(errno.ENOTDIR, self.absolute(path))
        self.namenode.delete(self.absolute(path))

    def rm_file(self, path: str) -> None:
        self.namenode.delete(self.absolute(path))

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if maxdepth is not None:
            return super().rm(path, recursive, maxdepth)  # type: ignore[no-any-return]
        with self.namenode.home.transaction():
            for found in reversed(self._expand(path)):
                if not recursive and self.isdir(found):
                    raise os_error(errno.EISDIR, found)
                self.namenode.delete(found, recursive)

    def mv(self, path1: Any, path2: str, *args: Any, **kwargs: Any) -> None:
        with self.namenode.home.transaction():
            sources = self._expand(path1)
            into = len(sources) > 1 or os.fspath(path2).endswith("/") or self.isdir(path2)
            for source in sources:
                target = posixpath.join(path2, posixpath.basename(source)) if into else path2
                if source != self.absolute(target):
                    self.namenode.rename(source, self.absolute(target))

    def cp_file(self, path1: str, path2: str, **kwargs: Any) -> None:
        if self.isdir(path1):
            self.makedirs(path2, exist_ok=True)
            return
        with self._open(path1) as source, self._open(path2, "wb") as target:
            shutil.copyfileobj(source, target, _COPY_BYTES)

    def put_file(
        self, lpath: str, rpath: str, callback: Any = None, mode: str = "overwrite", **kwargs: Any
    ) -> None:
        if os.path.isdir(lpath):
            self.makedirs(rpath, exist_ok=True)
            return
        access = "xb" if mode == "create" else "wb"
        with open(lpath, "rb") as source, self._open(rpath, access, **kwargs) as target:
            shutil.copyfileobj(source, target, _COPY_BYTES)

    def blocks(self, path: str) -> pd.DataFrame:
        """A row for each live replica of a file: block (from 0), bytes, node and rack."""
        import pandas as pd

        racks = {node.name: node.rack for node in self._topology.nodes()}
        located = self.namenode.locate(self.namenode.stat(self.absolute(path)))
        rows = [
            (number, block.size, node, racks[node])
            for number, block in enumerate(located.blocks)
            for node in block.nodes
        ]
        return pd.DataFrame(rows, columns=["block", "bytes", "node", "rack"])

    def _expand(self, path: Any) -> list[str]:
        """A name that exists means itself, even if it holds glob characters."""
        paths = path if isinstance(path, list) else [path]
        found = {p: [self.absolute(p)] if self.exists(p) else self.glob(p) for p in paths}
        if missing := [p for p, matches in found.items() if not matches]:
            raise os_error(errno.ENOENT, self.absolute(missing[0]))
        return sorted({match for matches in found.values() for match in matches})

    def _open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        autocommit: bool = True,
        node: str | None = None,
        replication: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """`node` is the machine that the client runs on, which decides the first replica."""
        path = self.absolute(path)
        if node:
            self._topology.named(node)
        if mode == "rb":
            located = self.namenode.locate(self.namenode.stat(path))
            return io.BufferedReader(located.open(node))
        if mode not in ("wb", "xb", "ab"):
            raise OSError(errno.ENOTSUP, "HDFS files can be appended to but not edited", path)
        return _NewFile(self.namenode, path, mode, block_size, node, replication, autocommit)


class _NewFile(io.BufferedIOBase):
    def __init__(
        self,
        namenode: NameNode,
        path: str,
        mode: str,
        block_size: int | None,
        node: str | None,
        replication: int | None,
        autocommit: bool,
    ) -> None:
        self._namenode, self.path, self.mode = namenode, path, mode
        self._replication, self._autocommit = replication, autocommit
        self._cleanup = ExitStack()
        self._discarded = True
        existing = namenode.find(path)
        if existing and (existing.is_directory or mode == "xb"):
            raise os_error(errno.EISDIR if existing.is_directory else errno.EEXIST, path)
        self._extended = existing if mode == "ab" else None
        block_size = self._extended.block_size if self._extended else block_size
        staging = self._cleanup.enter_context(namenode.staging(block_size))
        self._writer = self._cleanup.enter_context(staging.create(path, node))
        self._kept_blocks = 0
        if self._extended:
            # Block files never change, so a last block with room in it is written again.
            self._kept_blocks = self._extended.size // staging.block_size
            with namenode.locate(self._extended).open(node) as old:
                old.seek(self._kept_blocks * staging.block_size)
                shutil.copyfileobj(old, self._writer, _COPY_BYTES)
        self._start = self._kept_blocks * staging.block_size
        self._discarded = False

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._start + self._writer.tell()

    def write(self, data: Buffer, /) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        try:
            return self._writer.write(data)
        except BaseException:
            self.discard()
            raise

    def close(self) -> None:
        if not self.closed:
            super().close()
            if self._autocommit and not self._discarded:
                self.commit()

    def commit(self) -> None:
        with self._cleanup:
            self._writer.close()
            staged = self._writer.staged
            if self._extended:
                self._namenode.replace_tail(self._extended, self._kept_blocks, staged)
            else:
                self._namenode.create(self.path, staged, self.mode == "wb", self._replication)

    def discard(self) -> None:
        self._discarded = True
        self._cleanup.close()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is not None:
            self.discard()
        self.close()


def _details(inode: Inode) -> dict[str, Any]:
    return {
        "name": inode.path,
        "type": "directory" if inode.is_directory else "file",
        "size": inode.size,
        "replication": inode.replication,
        "block_size": inode.block_size,
        "owner": inode.owner,
        "group": inode.group,
        "mode": inode.mode,
        "mtime": inode.modified,
    }
