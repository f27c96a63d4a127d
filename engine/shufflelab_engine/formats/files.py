"""An input file that any worker can open, wherever it is stored."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, cast

from shufflelab_engine.hdfs.blocks import Block, LocatedFile


@dataclass(frozen=True)
class InputFile:
    uri: str
    size: int
    block_size: int
    located: LocatedFile | None = None
    """The file's blocks, if it is in HDFS."""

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
        import fsspec

        filesystem, path = fsspec.url_to_fs(self.uri)
        return cast(BinaryIO, filesystem.open(path, "rb"))
