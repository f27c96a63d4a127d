"""A table as the source of a scan: the files that are left after pruning."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import TRUE, Column, Expr, all_of, columns_in
from shufflelab_engine.dataflow.sources import Reader, Source
from shufflelab_engine.formats.columnar import Test
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.storage import pruning
from shufflelab_engine.hive.storage.reading import TableReader
from shufflelab_engine.hive.storage.splits import TableSplit
from shufflelab_engine.hive.storage.text_files import is_splittable
from shufflelab_engine.hive.syntax import Sample
from shufflelab_engine.hive.tables import Store, Table
from shufflelab_engine.runtime.splits import file_splits


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    context: Context
    table: Table
    conditions: tuple[Expr, ...] = ()
    schema: tuple[Column, ...] = ()
    sampled_buckets: frozenset[int] | None = None
    share: Sample | None = None
    only: Sequence[str] | None = None
    """Partitions by name, if not all."""

    def restrict(self, conditions: Sequence[Expr], columns: Sequence[Column]) -> Self:
        return replace(self, conditions=(*self.conditions, *conditions), schema=tuple(columns))

    def reads_like(self, other: Source) -> bool:
        if not isinstance(other, TableSource) or other.table != self.table:
            return False
        return other.row_group_tests == self.row_group_tests and other.splits() == self.splits()

    def with_sample(self, number: int, out_of: int) -> Self:
        count = self.table.store.buckets.count if self.table.store.buckets else 0
        shared = min(count, out_of)
        if max(count, out_of) % shared:
            return self
        return replace(self, sampled_buckets=frozenset(range(number % shared, count, shared)))

    def splits(self) -> Sequence[TableSplit]:
        return self._splits

    def reader(self, wanted: Sequence[int]) -> Reader:
        width = len(self.table.store.columns)
        return TableReader(self.table.columns, width, wanted, self.row_group_tests)

    @property
    def row_group_tests(self) -> Sequence[Test]:
        skips = self.context.configuration.flag("hive.optimize.index.filter")
        return self._tests if skips and self.table.store.bytes_as else ()

    def describe(self) -> str:
        details = []
        if self.table.partition_columns:
            details.append(f"{len(self.partitions):,} of {len(self.all_partitions):,} partitions")
        if (buckets := self.table.store.buckets) and self._buckets is not None:
            details.append(f"{len(self._buckets)} of {buckets.count} buckets")
        return self.table.name + f" ({', '.join(details)})" * bool(details)

    @cached_property
    def all_partitions(self) -> Sequence[str]:
        return (
            self.context.metastore.partition_names(self.table) if self.only is None else self.only
        )

    @cached_property
    def partition_condition(self) -> Expr:
        return pruning.implied(all_of(self.conditions), set(self._partition_columns))

    @property
    def filters_on_partitions(self) -> bool:
        return bool(columns_in(self.partition_condition))

    @cached_property
    def partitions(self) -> dict[str, tuple[pa.Scalar, ...]]:
        """Those that will be read, with their values."""
        if not self.table.partition_columns:
            return {"": ()}
        names = self.all_partitions
        values = pruning.typed_values(self.table, names)
        wanted = [True] * len(names)
        if self.partition_condition != TRUE and self.context.configuration.flag(
            "hive.optimize.pruner"
        ):
            columns = self._partition_columns
            wanted = evaluate([self.partition_condition], columns, values)[0].to_pylist()
        rows = itertools.compress(enumerate(names), wanted)
        return {name: tuple(column[n] for column in values.columns) for n, name in rows}

    @property
    def _partition_columns(self) -> Sequence[Column]:
        columns = self.schema or [Column(c.name, c.type) for c in self.table.columns]
        return columns[len(self.table.store.columns) : len(self.table.columns)]

    @cached_property
    def _tests(self) -> list[Test]:
        return pruning.tests_in(self.conditions, self.schema[: len(self.table.store.columns)])

    @cached_property
    def _buckets(self) -> frozenset[int] | None:
        buckets = self.table.store.buckets
        if not buckets or not self.context.configuration.flag("hive.tez.bucket.pruning"):
            return None
        by_value = pruning.buckets_for(self._tests, buckets, self.table)
        if by_value is None:
            return self.sampled_buckets
        return frozenset(by_value).intersection(self.sampled_buckets or by_value)

    @cached_property
    def _splits(self) -> list[TableSplit]:
        if self.table.partition_columns and self.only is None and not self.filters_on_partitions:
            rule = f"A query of {self.table.name} must filter on a partition column"
            self.context.configuration.check_strict("no.partition.filter", rule)
        stores = self.context.metastore.stores(self.table, self.partitions)
        splits = [s for name, store in stores.items() for s in self._splits_of(name, store)]
        return list(_first_bytes(splits, self.share)) if self.share else splits

    def _splits_of(self, name: str, store: Store) -> Iterator[TableSplit]:
        known = store.bucket_by_block if store.hashed_by == self.table.store.hashed_by else {}
        sent = replace(store, options=self.table.options(store), bucket_by_block={})
        limit = self.context.configuration.number("mapreduce.input.fileinputformat.split.maxsize")

        def split_size(file: InputFile) -> int:
            most = limit if limit > 0 else file.block_size
            return min(most, file.block_size) if is_splittable(sent) else file.size

        for file in self.context.files(store):
            if not file.size:
                continue
            bucket = known.get(file.located.blocks[-1].name) if file.located else None
            if bucket is None or self._buckets is None or bucket in self._buckets:
                for one in file_splits([file], split_size):
                    yield TableSplit(file, one.start, one.size, sent, self.partitions[name], bucket)


def _first_bytes(splits: list[TableSplit], sample: Sample) -> Iterator[TableSplit]:
    """Like Hive, it cuts the last split short, but never inside a row."""
    total = sum(split.size for split in splits)
    left = max(int(total * sample.amount / 100 if sample.unit == "percent" else sample.amount), 1)
    for split in splits:
        if left > 0:
            yield replace(split, size=min(split.size, left))
        left -= split.size
