"""HDFS as an fsspec file system."""

import errno
import io
import os
import posixpath
import re
import shutil
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem, register_implementation

from shufflelab_engine.hdfs.blocks import Block, BlockMissingError, BlockReader
from shufflelab_engine.hdfs.checksum import file_checksum
from shufflelab_engine.hdfs.inodes import Inode, os_error
from shufflelab_engine.hdfs.namenode import NameNode
from shufflelab_engine.hdfs.new_file import COPY_BYTES, NewFile
from shufflelab_engine.hdfs.topology import Topology

if TYPE_CHECKING:
    import pandas as pd

URI = "hdfs://localhost:9000"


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

    def register(self) -> None:
        """Make hdfs:// URLs mean this cluster to pandas, and to whatever else uses fsspec."""
        members = {
            "__new__": lambda *args, **kwargs: self,
            "protocol": self.protocol,
            "_strip_protocol": self._strip_protocol,
            "_get_kwargs_from_urls": self._get_kwargs_from_urls,
        }
        register_implementation("hdfs", type("CurrentHdfs", (), members), clobber=True)

    def open(self, path: str, mode: str = "rb", *args: Any, **kwargs: Any) -> Any:
        if "b" in mode or "r" in mode:
            return super().open(path, mode, *args, **kwargs)
        text = {name: kwargs.pop(name, None) for name in ("encoding", "errors", "newline")}
        return _TextWriter(super().open(path, mode.replace("t", "") + "b", *args, **kwargs), **text)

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

    def checksum(self, path: str) -> int:
        """The MD5 that `hdfs dfs -checksum` shows, as a number."""
        inode = self.namenode.stat(self.absolute(path))
        with self._open(path) as stream:
            return int.from_bytes(file_checksum(stream, inode.size, inode.block_size)[1][-16:])

    def touch(self, path: str, truncate: bool = True, **kwargs: Any) -> None:
        if truncate or not self.exists(path):
            self._open(path, "wb", **kwargs).close()
        else:
            self.namenode.set_metadata(self.absolute(path), "OP_TIMES", modified=time.time())

    def chmod(self, path: str, mode: int) -> None:
        self.namenode.set_metadata(self.absolute(path), "OP_SET_PERMISSIONS", mode=mode & 0o1777)

    def truncate(self, path: str, size: int) -> None:
        """Cut a file down to its first `size` bytes."""
        inode = self.namenode.stat(self.absolute(path))
        if not 0 <= size <= inode.size:
            raise OSError(errno.EINVAL, f"Cannot truncate {inode.size} bytes to {size}", path)
        with self._open(path) as old, self.namenode.staging(inode.block_size) as staging:
            kept_blocks, rest = divmod(size, inode.block_size)
            old.seek(size - rest)
            with staging.create(inode.path) as tail:
                tail.write(old.read(rest))
            self.namenode.replace_tail(inode, kept_blocks, tail.staged)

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
            shutil.copyfileobj(source, target, COPY_BYTES)

    def put_file(
        self, lpath: str, rpath: str, callback: Any = None, mode: str = "overwrite", **kwargs: Any
    ) -> None:
        if os.path.isdir(lpath):
            self.makedirs(rpath, exist_ok=True)
            return
        access = "xb" if mode == "create" else "wb"
        with open(lpath, "rb") as source, self._open(rpath, access, **kwargs) as target:
            shutil.copyfileobj(source, target, COPY_BYTES)

    def blocks(self, path: str) -> pd.DataFrame:
        """A row for each live replica of a file: block (from 0), bytes, node and rack."""
        import pandas as pd

        racks = {node.name: node.rack for node in self._topology.live_nodes()}
        located = self.namenode.locate(self.namenode.stat(self.absolute(path)))
        rows = [
            (number, block.size, node, racks[node])
            for number, block in enumerate(located.blocks)
            for node in block.nodes
            if node in racks
        ]
        return pd.DataFrame(rows, columns=["block", "bytes", "node", "rack"])

    def cat_file(self, path: str, start: Any = None, end: Any = None, **kwargs: Any) -> Any:
        """If another kernel replaces the file meanwhile and frees its blocks, read the new one."""
        try:
            return super().cat_file(path, start, end, **kwargs)
        except BlockMissingError:
            with self.namenode.home.transaction():
                return super().cat_file(path, start, end, **kwargs)

    def _report_corrupt(self, block: Block, node: str) -> None:
        self.namenode.datanodes.report_corrupt(block.id, node)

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
            # A file that is replaced between the two steps would read as empty.
            with self.namenode.home.transaction():
                located = self.namenode.locate(self.namenode.stat(path))
            return _Reader(located.open(node, self._report_corrupt))
        if mode not in ("wb", "xb", "ab"):
            raise OSError(errno.ENOTSUP, "HDFS files can be appended to but not edited", path)
        return NewFile(self.namenode, path, mode, block_size, node, replication, autocommit)


class _Reader(io.BufferedReader):
    def __init__(self, blocks: BlockReader) -> None:
        super().__init__(blocks)
        self.size = blocks.size


class _TextWriter(io.TextIOWrapper):
    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if kind is not None and isinstance(self.buffer, NewFile):
            self.flush()
            self.buffer.discard()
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
        "acl": inode.acl,
    }
