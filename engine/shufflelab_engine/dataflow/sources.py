"""Where a plan's rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.formats.compression import is_compressed
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit, RowsSplit
from shufflelab_engine.runtime.task import Split, Task, TaskOutput

_PIECE_BYTES = 8 * 2**20

type Reader = Callable[[Task], Tables]
"""Runs in a worker and reads `task.split`. It is pickled, so it should hold little."""


class Source(ABC):
    @abstractmethod
    def splits(self) -> Sequence[Split]: ...

    @abstractmethod
    def reader(self, wanted: Sequence[int]) -> Reader:
        """Tables of the wanted columns, in order, which DuckDB then casts to the scan's types.

        With none wanted, any one column will do: the rows are still counted.
        """

    @abstractmethod
    def describe(self) -> str:
        """A line for EXPLAIN and the report: the table or path, and what was pruned."""

    def reads_like(self, other: Source) -> bool:
        """Whether one pass could serve both."""
        return other is self

    def restrict(self, conditions: Sequence[Expr], columns: Sequence[Column]) -> Self:
        """A source that may skip rows that fail a condition. They are all checked again."""
        return self


@dataclass(frozen=True)
class InlineSplit:
    table: pa.Table
    hosts: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return int(self.table.nbytes)

    def __str__(self) -> str:
        return f"{len(self.table):,} rows"

    def tables(self) -> Tables:
        yield self.table


@dataclass(frozen=True, eq=False)
class InlineRows(Source):
    """Rows that are already in memory."""

    table: pa.Table

    def splits(self) -> Sequence[Split]:
        return [InlineSplit(self.table)]

    def reader(self, wanted: Sequence[int]) -> Reader:
        return partial(read_rows, wanted)

    def describe(self) -> str:
        return f"{len(self.table):,} given row(s)"


def read_rows(wanted: Sequence[int], task: Task) -> Tables:
    assert isinstance(task.split, InlineSplit | RowsSplit)
    for table in task.split.tables():
        yield table.select(list(wanted) or [0])


def read_in_pieces(read: Reader, task: Task) -> Tables:
    """Parse splittable text on all of a task's threads. NumPy and Arrow release the GIL."""
    split = task.split
    assert isinstance(split, FileSplit)
    if split.size < 2 * _PIECE_BYTES or is_compressed(split.file.name):
        yield from read(task)
        return

    def read_piece(start: int) -> tuple[list[pa.Table], TaskOutput]:
        size = min(_PIECE_BYTES, split.start + split.size - start)
        piece = replace(task, split=replace(split, start=start, size=size), output=TaskOutput())
        return list(read(piece)), piece.output

    starts = range(split.start, split.start + split.size, _PIECE_BYTES)
    with ThreadPoolExecutor(task.threads) as pool:
        mapped = partial(pool.map, buffersize=task.threads) if task.threads > 1 else map
        for tables, output in mapped(read_piece, starts):
            task.output.counters.update(output.counters)
            task.output.remarks += output.remarks
            task.output.corrupt_replicas |= output.corrupt_replicas
            yield from tables
