"""A file that is being written or appended to. Nobody sees it until it is closed."""

import errno
import io
import shutil
from collections.abc import Buffer
from contextlib import ExitStack

from shufflelab_engine.hdfs.inodes import os_error
from shufflelab_engine.hdfs.namenode import NameNode

COPY_BYTES = 2**20


class NewFile(io.BufferedIOBase):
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
        verb = "append to" if existing and mode == "ab" else "create"
        namenode.journal.check_writable(f"{verb} file {path}")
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
                shutil.copyfileobj(old, self._writer, COPY_BYTES)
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
