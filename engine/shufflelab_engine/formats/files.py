"""An input file that any worker can open, wherever it is stored."""

import io
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

from shufflelab_engine import machines
from shufflelab_engine.hdfs.blocks import Block, LocatedFile


@dataclass(frozen=True)
class InputFile:
    uri: str
    size: int
    block_size: int
    located: LocatedFile | None = None
    """The file's blocks, if it is in HDFS."""
    filesystem: Any = field(default=None, compare=False, repr=False)
    """Otherwise its fsspec file system, or None for the kernel's own disk."""
    stored_at: str = ""
    """Its path there."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.uri)

    @property
    def path(self) -> str:
        """The short form for messages."""
        return self.located.path if self.located else self.uri

    def hosts(self, offset: int) -> tuple[str, ...]:
        """The nodes that hold the byte at `offset`."""
        if not self.located or not self.located.blocks:
            return ()
        blocks = self.located.blocks
        return blocks[min(offset // self.block_size, len(blocks) - 1)].nodes

    def open(
        self, node: str | None = None, on_corrupt: Callable[[Block, str], None] | None = None
    ) -> BinaryIO:
        if self.located:
            return cast(BinaryIO, self.located.open(node, on_corrupt))
        if self.filesystem:
            return cast(BinaryIO, self.filesystem.open(self.stored_at, "rb"))
        if machines.kernel:
            return io.BufferedReader(machines.KernelFile(self.stored_at, self.size))
        return open(self.stored_at, "rb")
