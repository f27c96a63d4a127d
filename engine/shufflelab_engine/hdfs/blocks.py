"""Block files: written once with their checksums, then read from any live replica.

Nothing here touches the NameNode, so a task can do it in any process.
"""

import bisect
import io
import itertools
import os
import pickle
import uuid
from array import array
from collections.abc import Buffer, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import google_crc32c

from shufflelab_engine import machines

CHECKSUM_BYTES = 64 * 1024
MAX_BLOCKS = 100_000


class BlockMissingError(OSError):
    """No live node holds an intact replica."""


def block_label(block_id: int) -> str:
    """Hadoop's numbering, with a generation stamp."""
    return f"blk_{2**30 + block_id}_{1000 + block_id}"


@dataclass(frozen=True, slots=True)
class Block:
    name: str
    size: int
    checksums: bytes
    nodes: tuple[str, ...] = ()
    id: int = 0


@dataclass(frozen=True)
class StagedFile:
    """A file's blocks, written but not yet visible under any path."""

    name: str
    directory: Path
    blocks: tuple[Block, ...]
    block_size: int
    writer_node: str | None = None
    machine: machines.Machine | None = None
    """The Dask worker that holds `directory`, or None for the kernel's disk."""

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    def chunks(self) -> Iterator[bytes]:
        for block in self.blocks:
            for at in range(0, block.size, machines.COPY_BYTES):
                length = min(machines.COPY_BYTES, block.size - at)
                yield machines.read(self.machine, self.directory / block.name, at, length)


@dataclass(frozen=True)
class Staging:
    """Where new blocks wait for their commit. It is on the same disk as the DataNodes."""

    directory: Path
    block_size: int

    def create(self, name: str, node: str | None = None) -> BlockWriter:
        return BlockWriter(self, name, node)


class BlockWriter(io.RawIOBase):
    """Cuts a stream into blocks. Once it is closed, `staged` describes them."""

    def __init__(self, staging: Staging, name: str, node: str | None) -> None:
        self._staging, self._name, self._node = staging, name, node
        self._blocks: list[Block] = []
        self._file: io.BufferedWriter | None = None
        self._checksums = array("I")
        self._filled = self._written = 0

    @property
    def staged(self) -> StagedFile:
        staging = self._staging
        blocks = tuple(self._blocks)
        return StagedFile(self._name, staging.directory, blocks, staging.block_size, self._node)

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Buffer, /) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        if self._written + size > MAX_BLOCKS * self._staging.block_size:
            raise OSError(
                f"{self._name} would have over {MAX_BLOCKS:,} blocks of "
                f"{self._staging.block_size:,} bytes. Use a larger block size."
            )
        while rest:
            if self._file is None:
                self._file = (self._staging.directory / f"blk_{uuid.uuid4().hex}").open("xb")
            room = self._staging.block_size - self._filled
            piece, rest = rest[:room], rest[room:]
            self._file.write(piece)
            self._add_checksums(piece)
            if self._filled == self._staging.block_size:
                self._finish_block()
        self._written += size
        return size

    def close(self) -> None:
        try:
            self._finish_block()
        finally:
            super().close()

    def _add_checksums(self, data: memoryview) -> None:
        while data:
            used = self._filled % CHECKSUM_BYTES
            piece, data = bytes(data[: CHECKSUM_BYTES - used]), data[CHECKSUM_BYTES - used :]
            so_far = self._checksums.pop() if used else 0
            self._checksums.append(google_crc32c.extend(so_far, piece))
            self._filled += len(piece)

    def _finish_block(self) -> None:
        if self._file is None:
            return
        file, self._file = self._file, None
        file.close()
        name = os.path.basename(file.name)
        self._blocks.append(Block(name, self._filled, self._checksums.tobytes()))
        self._checksums, self._filled = array("I"), 0


@dataclass(frozen=True)
class LocatedFile:
    """What the NameNode tells a reader: a file's blocks, and the live nodes that hold each."""

    path: str
    datanodes: Path
    blocks: tuple[Block, ...]
    racks: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        # Each of a file's splits is sent with all of its blocks, so they are pickled only once.
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.path, str(self.datanodes), self.blocks, self.racks))

    @cached_property
    def starts(self) -> list[int]:
        """Each block's offset, and then the file's size."""
        return [0, *itertools.accumulate(block.size for block in self.blocks)]

    def nearest_first(self, block: Block, reader: str | None) -> list[str]:
        rack = self.racks.get(reader or "")
        return sorted(block.nodes, key=lambda node: (node != reader, self.racks.get(node) != rack))

    def open(
        self, node: str | None = None, on_corrupt: Callable[[Block, str], None] | None = None
    ) -> BlockReader:
        return BlockReader(self, node, on_corrupt)


@lru_cache(2)
def _unpickled(data: bytes) -> LocatedFile:
    path, datanodes, blocks, racks = pickle.loads(data)
    return LocatedFile(path, Path(datanodes), blocks, racks)


class BlockReader(io.RawIOBase):
    """Checks every byte that it returns, and moves on to the next replica when one is bad."""

    def __init__(
        self, file: LocatedFile, node: str | None, on_corrupt: Callable[[Block, str], None] | None
    ) -> None:
        self._file, self._node, self._on_corrupt = file, node, on_corrupt
        self._starts = file.starts
        self._position = 0
        self.size = self._starts[-1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def read(self, size: int | None = -1, /) -> bytes:
        end = self.size if size is None or size < 0 else min(self.size, self._position + size)
        pieces = []
        while self._position < end:
            index = bisect.bisect_right(self._starts, self._position) - 1
            block, base = self._file.blocks[index], self._starts[index]
            pieces.append(self._read(block, self._position - base, min(end - base, block.size)))
            self._position += len(pieces[-1])
        return b"".join(pieces)

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def _read(self, block: Block, start: int, end: int) -> bytes:
        first = start - start % CHECKSUM_BYTES
        last = min(block.size, end + -end % CHECKSUM_BYTES)
        for node in self._file.nearest_first(block, self._node):
            try:
                replica = f"{self._file.datanodes}/{node}/{block.name}"
                data = machines.read(None, replica, first, last - first)
            except FileNotFoundError:
                continue
            if len(data) == last - first and _intact(data, block, first // CHECKSUM_BYTES):
                return data[start - first : end - first]
            if self._on_corrupt:
                self._on_corrupt(block, node)
        raise BlockMissingError(
            f"Could not obtain block: {block_label(block.id)} file={self._file.path}: "
            "no live node holds an intact replica"
        )


def is_intact(replica: Path, block: Block) -> bool:
    step = 16
    try:
        with replica.open("rb") as file:
            pieces = iter(lambda: file.read(step * CHECKSUM_BYTES), b"")
            return replica.stat().st_size == block.size and all(
                _intact(piece, block, number * step) for number, piece in enumerate(pieces)
            )
    except FileNotFoundError:
        return False


def _intact(data: bytes, block: Block, first_checksum: int) -> bool:
    expected = memoryview(block.checksums).cast("I")
    return all(
        google_crc32c.value(data[at : at + CHECKSUM_BYTES]) == expected[number]
        for number, at in enumerate(range(0, len(data), CHECKSUM_BYTES), first_checksum)
    )
