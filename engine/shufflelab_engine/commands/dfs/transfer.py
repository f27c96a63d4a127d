"""Writing copies. Each file appears whole or not at all, and HDFS takes them a batch at a time."""

import io
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO, cast

from shufflelab_engine.cancellation import check_cancelled
from shufflelab_engine.commands.dfs import places
from shufflelab_engine.commands.dfs.places import PathError, Place
from shufflelab_engine.commands.dfs.shell import Shell
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.storage import is_s3
from shufflelab_engine.hdfs.blocks import StagedFile, Staging
from shufflelab_engine.hdfs.new_file import COPY_BYTES
from shufflelab_engine.settings import block_size_setting, replication_setting

_BATCH_FILES = 500

type Stream = BinaryIO | io.BufferedIOBase


def pour(source: Stream, target: Stream) -> None:
    while data := source.read(COPY_BYTES):
        check_cancelled()
        target.write(data)


@contextmanager
def replacing(target: Place) -> Iterator[BinaryIO]:
    """Write a file outside HDFS under another name, and rename it once it is whole."""
    filesystem = target.filesystem
    if (
        "file" in filesystem.protocol
        and os.path.exists(target.path)
        and not os.path.isfile(target.path)
    ):
        # A device or a pipe is written to, never replaced.
        with open(target.path, "wb") as device:
            yield device
        return
    if is_s3(filesystem):
        # An object appears only when its upload is complete.
        upload = filesystem.open(target.path, "wb")
        try:
            yield upload
        except BaseException:
            upload.closed = True
            upload.discard()
            raise
        upload.close()
        return
    partial = f"{os.path.dirname(target.path)}/.{uuid.uuid4().hex}._COPYING_"
    try:
        with filesystem.open(partial, "wb") as stream:
            yield stream
        filesystem.mv(partial, target.path)
    except BaseException:
        with suppress(OSError):
            filesystem.rm_file(partial)
        raise


@dataclass(frozen=True)
class _Pending:
    file: StagedFile
    source: Place | None
    target: Place


class Transfer:
    """`on_copied` is told of each source once its copy is safe."""

    def __init__(self, shell: Shell, staging: Staging, on_copied: Callable[[Place], None]) -> None:
        self._shell, self._staging, self._on_copied = shell, staging, on_copied
        self._replication = 1 if "l" in shell.flags else replication_setting(shell.conf)
        self._overwrite = "f" in shell.flags
        self._pending: list[_Pending] = []

    def copy(self, source: Place, target: Place) -> None:
        if not source.is_directory:
            self._check_free(target)
            with source.open() as stream:
                return self.write(stream, target, source)
        if target.details and not target.is_directory:
            raise PathError(target, places.EXISTS)
        children = source.children()
        target.filesystem.makedirs(target.path, exist_ok=True)
        self._shell.each(children, lambda child: self.copy(child, target.child(child.name)))
        self._preserve(source, target)

    def write(self, stream: Stream, target: Place, source: Place | None = None) -> None:
        self._check_free(target)
        if not target.in_hdfs:
            with replacing(target) as copy:
                pour(stream, copy)
            return self._finished(source, target)
        self._shell.namenode.journal.check_writable(f"create file{target.path}._COPYING_")
        with self._staging.create(target.path) as writer:
            pour(stream, cast(BinaryIO, writer))
        self._pending.append(_Pending(writer.staged, source, target))
        if len(self._pending) >= _BATCH_FILES or writer.tell() > COPY_BYTES:
            self.flush()

    def flush(self) -> None:
        batch, self._pending = self._pending, []
        try:
            self._commit(batch)
        except OSError, ShufflelabError:
            # None of them was stored. One by one, only the culprits are lost.
            for pending in batch:
                with self._shell.reporting():
                    self._commit([pending])
                    self._finished(pending.source, pending.target)
        else:
            for pending in batch:
                self._finished(pending.source, pending.target)

    def _commit(self, batch: Iterable[_Pending]) -> None:
        namenode = self._shell.namenode
        with namenode.home.transaction():
            for pending in batch:
                path = pending.target.path
                namenode.create(path, pending.file, self._overwrite, self._replication)

    def _check_free(self, target: Place) -> None:
        if target.details and (target.is_directory or not self._overwrite):
            raise PathError(target, places.EXISTS)

    def _finished(self, source: Place | None, target: Place) -> None:
        if source:
            with self._shell.reporting():
                self._preserve(source, target)
                self._on_copied(source)

    def _preserve(self, source: Place, target: Place) -> None:
        if "p" not in self._shell.flags or not {"mode", "mtime"} <= source.info.keys():
            return
        mode, time = source.info["mode"] & 0o1777, source.info["mtime"]
        if target.in_hdfs:
            owners = {}
            if source.in_hdfs and self._shell.namenode.permissions.privileged:
                owners = {"owner": source.info["owner"], "user_group": source.info["group"]}
            self._shell.namenode.set_metadata(
                target.path, "OP_TIMES", mode=mode, modified=time, **owners
            )
        elif "file" in target.filesystem.protocol:
            os.chmod(target.path, mode)
            os.utime(target.path, (time, time))


@contextmanager
def transferring(
    shell: Shell, on_copied: Callable[[Place], None] = lambda source: None
) -> Iterator[Transfer]:
    with shell.namenode.staging(block_size_setting(shell.conf)) as staging:
        transfer = Transfer(shell, staging, on_copied)
        yield transfer
        transfer.flush()
