"""Where a plan's rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import RowsSplit
from shufflelab_engine.runtime.task import Split, Task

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
