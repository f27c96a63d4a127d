"""How the shuffle finds the key, the order and the size of the rows that a front end gives it.

Besides its own columns, a table of map output may carry these:

- RECORDS: the row packs this many records of one key.
- MAPPED: the row stands for this many records from before the combiner.
- PARTITION: the reducer that a custom partitioner chose.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shufflelab_engine.runtime.hashing import Hashes, hash_columns, partition_of

RECORDS, MAPPED, PARTITION = "#records", "#mapped", "#partition"

type Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Layout:
    """Rows are partitioned by the `keys` columns and sorted by the `sort` columns, if any."""

    keys: tuple[str, ...]
    sort: tuple[str, ...] = ()

    def concat(self, tables: Sequence[pa.Table]) -> pa.Table:
        return pa.concat_tables(tables)

    def hashes(self, table: pa.Table) -> Hashes:
        return hash_columns([table[key] for key in self.keys], len(table))

    def partitions(self, table: pa.Table, reducers: int) -> Integers:
        if PARTITION in table.column_names:
            return np.asarray(pc.fill_null(table[PARTITION], 0), np.int64) % reducers
        return partition_of(self.hashes(table), reducers)

    def partitions_by_hash(self, table: pa.Table) -> bool:
        """Whether `partitions` depends on nothing but `hashes`."""
        return type(self).partitions is Layout.partitions and PARTITION not in table.column_names

    def order(self, table: pa.Table) -> Integers:
        """The indices that sort the rows. Equal rows keep their order."""
        return sort_order([table[name] for name in self.sort])

    def sizes(self, table: pa.Table) -> Integers:
        """Each row's bytes."""
        data = [table[name] for name in table.column_names if not name.startswith("#")]
        return sum((value_sizes(column) for column in data), np.zeros(len(table), np.int64))

    def key_ids(self, table: pa.Table) -> Integers:
        """A number for each row, equal where the keys are equal."""
        return distinct_ids([table[key] for key in self.keys], len(table))

    def pieces(self, table: pa.Table, size: int) -> Sequence[pa.Table]:
        """The same records in tables of about `size` bytes, where rows differ a lot in size."""
        return [table]

    def key_values(self, table: pa.Table) -> list[object]:
        """Each row's key, as users know it."""
        columns = [table[key].to_pylist() for key in self.keys]
        if len(columns) == 1:
            return list(columns[0])
        return list(zip(*columns, strict=True)) if columns else [()] * len(table)

    def pairs(self, table: pa.Table) -> list[tuple[object, object]]:
        """The records as (key, value), for showing a few of them."""
        names = [n for n in table.column_names if n not in self.keys and not n.startswith("#")]
        rows = [tuple(row.values()) for row in table.select(names).to_pylist()]
        values = [row[0] if len(row) == 1 else row for row in rows]
        return list(zip(self.key_values(table), values, strict=True))


def records_in(table: pa.Table) -> Integers:
    """How many records each row holds."""
    if RECORDS in table.column_names:
        return np.asarray(table[RECORDS], np.int64)
    return np.ones(len(table), np.int64)


def count_records(table: pa.Table) -> int:
    return int(records_in(table).sum()) if RECORDS in table.column_names else len(table)


def leaves(column: pa.Array | pa.ChunkedArray) -> list[pa.Array | pa.ChunkedArray]:
    if not pa.types.is_struct(column.type):
        return [column]
    return [leaf for child in column.flatten() for leaf in leaves(child)]


def sort_order(columns: Sequence[pa.Array | pa.ChunkedArray]) -> Integers:
    """Ascending and stable, with nulls first and text by its bytes."""
    flat = {str(n): leaf for n, leaf in enumerate(x for c in columns for x in leaves(c))}
    keys = [(name, "ascending", "at_start") for name in flat]
    return np.asarray(pc.sort_indices(pa.table(flat).combine_chunks(), keys)).view(np.int64)


def distinct_ids(columns: Sequence[pa.Array | pa.ChunkedArray], rows: int) -> Integers:
    """Number the distinct rows from 0, in order of first appearance."""
    ids = np.zeros(rows, np.int64)
    for number, leaf in enumerate(leaf for column in columns for leaf in leaves(column)):
        if pa.types.is_nested(leaf.type):
            leaf = pa.array([repr(value) for value in leaf.to_pylist()], pa.large_string())
        codes = _codes(leaf)
        ids = _codes(pa.array(ids * (codes.max(initial=0) + 1) + codes)) if number else codes
    return ids


def _codes(column: pa.Array | pa.ChunkedArray) -> Integers:
    if pa.types.is_null(column.type):
        return np.zeros(len(column), np.int64)
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    indices = [np.asarray(chunk.indices) for chunk in chunks]
    return np.concatenate([np.zeros(0, np.int64), *indices])


def value_sizes(column: pa.Array | pa.ChunkedArray) -> Integers:
    """Each value's bytes: a number's width, or text's length and one more to end it."""
    if isinstance(column, pa.ChunkedArray):
        return np.concatenate([np.zeros(0, np.int64), *map(value_sizes, column.chunks)])
    kind, types = column.type, pa.types
    if types.is_struct(kind):
        return sum(map(value_sizes, column.flatten()), np.zeros(len(column), np.int64))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        offsets = np.asarray(column.offsets, np.int64)
        items = value_sizes(column.values[offsets[0] : offsets[-1]])
        totals: Integers = np.cumulative_sum(items, include_initial=True)[offsets - offsets[0]]
        return totals[1:] - totals[:-1]
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return np.asarray(pc.fill_null(pc.binary_length(column), 0), np.int64) + 1
    fixed = (types.is_primitive(kind) and not types.is_null(kind)) or types.is_decimal(kind)
    width = -(-kind.bit_width // 8) if fixed else column.nbytes // max(len(column), 1)
    return np.full(len(column), width, np.int64)
