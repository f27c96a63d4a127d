"""Cutting the input into splits, a map task each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats import lines
from shufflelab_engine.formats.compression import decompressed, is_compressed
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.runtime.segments import Segment
from shufflelab_engine.runtime.task import Task

MAX_MAPS = 500_000
_SLOP = 1.1
"""A last piece under a tenth of a split stays with the one before it."""


@dataclass(frozen=True)
class FileSplit:
    file: InputFile
    start: int
    size: int

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.file.hosts(self.start)

    def __str__(self) -> str:
        return f"{self.file.path}:{self.start}+{self.size}"

    def lines(self, task: Task) -> Iterator[lines.Lines]:
        """The split's lines, in chunks. It counts the bytes, but not the records."""
        task.count_read(self.file, self.size)
        with task.open(self.file) as stream:
            if not is_compressed(self.file.name):
                yield from lines.read_split(stream, self.start, self.size)
                return
            try:
                yield from lines.read_stream(decompressed(stream, self.file.name))
            except OSError as error:
                raise ShufflelabError(f"Cannot decompress {self.file.path}: {error}") from None


@dataclass(frozen=True)
class RowsSplit:
    """Rows that an earlier task kept."""

    segments: tuple[Segment, ...]
    hosts: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    def __str__(self) -> str:
        return f"{sum(segment.rows for segment in self.segments):,} rows"

    def tables(self) -> Iterator[pa.Table]:
        for segment in self.segments:
            yield from segment.read()


def file_splits(
    files: Iterable[InputFile], split_size: Callable[[InputFile], int] | None = None
) -> list[FileSplit]:
    """FileInputFormat's splits, in file order. By default there is one for each block."""
    splits: list[FileSplit] = []
    for file in files:
        size, start = max(1, split_size(file) if split_size else file.block_size), 0
        if len(splits) + (1 if is_compressed(file.name) else file.size // size) > MAX_MAPS:
            raise ShufflelabError(
                f"An input can have up to {MAX_MAPS:,} splits, and {file.path} takes it past "
                "that. Use larger splits or blocks, or fewer files."
            )
        while not is_compressed(file.name) and (file.size - start) / size > _SLOP:
            splits.append(FileSplit(file, start, size))
            start += size
        splits.append(FileSplit(file, start, file.size - start))
    return splits
