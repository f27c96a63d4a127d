"""Python pairs in the shuffle. A row is a key with a list of its values."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.mapreduce.columns import PICKLED, decode, hash_keys, sort_key, unify
from shufflelab_engine.runtime.hashing import Hashes, hash_column, partition_of
from shufflelab_engine.runtime.layout import (
    MAPPED,
    RECORDS,
    Integers,
    Layout,
    distinct_ids,
    leaves,
    records_in,
    sort_order,
    value_sizes,
)


@dataclass(frozen=True)
class PairLayout(Layout):
    keys: tuple[str, ...] = ("key",)
    sort: tuple[str, ...] = ("key",)
    partitioner: Callable[[Any, int], int] | None = None
    group_by: Callable[[Any], Any] | None = None

    def concat(self, tables: Sequence[pa.Table]) -> pa.Table:
        if len({table["key"].type for table in tables}) > 1:
            keys = unify([table["key"].combine_chunks() for table in tables])
            tables = [t.set_column(0, "key", key) for t, key in zip(tables, keys, strict=True)]
        if any(table.schema != tables[0].schema for table in tables):
            values = unify([flat_values(table) for table in tables])
            tables = [
                table.set_column(1, "values", _lists(value, records_in(table)))
                for table, value in zip(tables, values, strict=True)
            ]
        return pa.concat_tables(tables)

    def hashes(self, table: pa.Table) -> Hashes:
        if self.group_by:
            return hash_keys([self.group_by(key) for key in decode(table["key"])])
        keys = table["key"]
        return hash_keys(decode(keys)) if keys.type == PICKLED else hash_column(keys)

    def partitions(self, table: pa.Table, reducers: int) -> Integers:
        if self.partitioner is None:
            return partition_of(self.hashes(table), reducers)
        keys = decode(table["key"])
        chosen = [self.partitioner(key, reducers) for key in keys]
        for key, reducer in zip(keys, chosen, strict=True):
            if not isinstance(reducer, int | np.integer) or not 0 <= reducer < reducers:
                raise ShufflelabError(
                    f"Illegal partition for {key!r:.80} ({reducer!r:.80}): with {reducers} "
                    f"reducers, the partitioner must return an integer from 0 to {reducers - 1}."
                )
        return np.array(chosen, np.int64)

    def partitions_by_hash(self, table: pa.Table) -> bool:
        return self.partitioner is None

    def order(self, table: pa.Table) -> Integers:
        if table["key"].type != PICKLED:
            return sort_order([table["key"]])
        keys = [sort_key(key) for key in decode(table["key"])]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    def sizes(self, table: pa.Table) -> Integers:
        return value_sizes(table["key"]) * records_in(table) + value_sizes(table["values"])

    def pieces(self, table: pa.Table, size: int) -> Sequence[pa.Table]:
        """A hot key's row is cut up, or a merge would hold that key's values from every map."""
        if (weight := table["values"].nbytes) <= size or MAPPED in table.column_names:
            return [table]
        counts = records_in(table)
        most = max(1, size * int(counts.sum()) // weight)
        if counts.max() > most:
            parts = -(-counts // most)
            lasts, counts = counts - (parts - 1) * most, np.full(parts.sum(), most)
            counts[np.cumsum(parts) - 1] = lasts
            keys = table["key"].take(np.repeat(np.arange(len(table)), parts))
            table = packed(keys, flat_values(table), counts)
        return runs_of(table, most)

    def key_ids(self, table: pa.Table) -> Integers:
        return key_ids(table["key"])

    def key_values(self, table: pa.Table) -> list[object]:
        return decode(table["key"])

    def pairs(self, table: pa.Table) -> list[tuple[object, object]]:
        keys = table["key"].take(np.repeat(np.arange(len(table)), records_in(table)))
        return list(zip(decode(keys), decode(flat_values(table)), strict=True))


def pack(keys: Sequence[pa.Array], values: Sequence[pa.Array]) -> pa.Table:
    """Gather the values of each key, so that every later step works once a key, not once a pair."""
    all_keys, all_values = pa.chunked_array(unify(keys)), pa.concat_arrays(unify(values))
    ids = key_ids(all_keys)
    counts = np.bincount(ids)
    # Ids count up in order of first appearance, so each new maximum is a key's first pair.
    firsts = np.searchsorted(np.maximum.accumulate(ids), np.arange(len(counts)))
    if len(counts) < len(ids) and not is_constant(all_values):
        # One sort of (id, position) in 64 bits is twice as fast as a stable argsort.
        all_values = all_values.take(np.sort(ids << 32 | np.arange(len(ids))) & 0xFFFFFFFF)
    return packed(_take_ascending(all_keys, firsts), all_values, counts)


def packed(keys: pa.Array | pa.ChunkedArray, values: pa.Array, counts: Integers) -> pa.Table:
    return pa.Table.from_arrays([keys, _lists(values, counts), counts], ["key", "values", RECORDS])


def runs_of(table: pa.Table, values: int) -> list[pa.Table]:
    """Slices of whole rows, with about so many values each."""
    filled = np.cumsum(records_in(table)) // values
    cuts = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(table)]
    return [table.slice(at, end - at) for at, end in itertools.pairwise(cuts) if end > at]


def _lists(values: pa.Array, counts: Integers) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(counts)), values)


def flat_values(table: pa.Table) -> pa.Array:
    chunks = [chunk.flatten() for chunk in table["values"].chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def key_ids(keys: pa.ChunkedArray) -> Integers:
    if keys.type != PICKLED:
        return distinct_ids([keys], len(keys))
    ids: dict[object, int] = {}
    return np.array([ids.setdefault(sort_key(key), len(ids)) for key in decode(keys)], np.int64)


def key_starts(keys: pa.ChunkedArray) -> Integers:
    """The rows of a sorted column at which a new key begins."""
    columns = leaves(keys)
    if keys.type == PICKLED or any(c.null_count or pa.types.is_floating(c.type) for c in columns):
        return np.flatnonzero(np.diff(key_ids(keys), prepend=-1))
    changed = np.zeros(len(keys), bool)
    changed[0] = True
    for column in columns if len(keys) > 1 else ():
        changed[1:] |= np.asarray(pc.not_equal(column[1:], column[:-1]))
    return np.flatnonzero(changed)


def is_constant(values: pa.Array) -> bool:
    """Whether it is one integer over and over, as in a count, where order cannot matter."""
    if pa.types.is_null(values.type):
        return True
    if not pa.types.is_integer(values.type) or values.null_count:
        return False
    numbers = np.asarray(values)
    return bool(numbers[0] == numbers[-1] and (numbers == numbers[0]).all())


def _take_ascending(column: pa.ChunkedArray, rows: Integers) -> pa.Array:
    """Chunk by chunk, which spares Arrow from joining the chunks first."""
    starts = np.cumsum([0, *map(len, column.chunks)])
    cuts = np.searchsorted(rows, starts)
    return pa.concat_arrays(
        [
            chunk.take(rows[cuts[n] : cuts[n + 1]] - starts[n])
            for n, chunk in enumerate(column.chunks)
        ]
    )
