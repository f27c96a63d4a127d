"""A count of every key in a job's shuffle, taken from its files when it is first needed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from shufflelab_engine.runtime.hashing import partition_of
from shufflelab_engine.runtime.layout import (
    MAPPED,
    PARTITION,
    Integers,
    Layout,
    records_in,
    sort_order,
)
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.segments import SegmentFile

HOT_KEYS = 1000
_SAMPLED_RECORDS = 20_000
_SLICE_BYTES = 48 * 2**20


class Census:
    """Each array has an entry for each distinct key. The keys themselves stay on disk."""

    def __init__(self, run: JobRun) -> None:
        assert run.spec.shuffle
        self._run, self._layout = run, run.spec.shuffle.layout
        self._counts: list[list[Integers]] = []
        self._hashed = True
        with SegmentFile(run.scratch.path / f"keys-{id(self)}") as file:
            self._keys = file.write(self._count_all())
        columns = zip(*self._counts, strict=True) if self._counts else [[np.zeros(0, int)]] * 6
        # `mapped` is records before the combiner, and `maps` is how many maps emitted the key.
        self.reducer, self.hashes, self.records, self.bytes, self.mapped, self.maps = (
            np.concatenate(parts) for parts in columns
        )
        self._counts.clear()
        self._assignments = {run.reducers: self.reducer}

    def __len__(self) -> int:
        return len(self.records)

    def reducer_of(self, reducers: int) -> Integers:
        """Where the job's own partitioner sends each key."""
        if self._hashed:
            return partition_of(self.hashes.astype(np.uint32), reducers)
        if reducers not in self._assignments:
            chosen = [self._layout.partitions(table, reducers) for table in self._keys.read()]
            self._assignments[reducers] = _compact(np.concatenate([np.zeros(0, int), *chosen]))
        return self._assignments[reducers]

    @cached_property
    def hottest(self) -> Integers:
        """The keys with the most map output, the hottest first."""
        heat = -self.mapped.astype(np.int64)
        top = np.argpartition(heat, HOT_KEYS)[:HOT_KEYS] if len(self) > HOT_KEYS else None
        top = np.arange(len(self)) if top is None else np.sort(top)
        return top[np.argsort(heat[top], kind="stable")]

    @cached_property
    def hottest_keys(self) -> list[object]:
        found: dict[int, object] = {}
        first = 0
        for table in self._keys.read():
            inside = self.hottest[(first <= self.hottest) & (self.hottest < first + len(table))]
            if len(inside):
                keys = self._layout.key_values(table.take(inside - first))
                found.update(zip(inside.tolist(), keys, strict=True))
            first += len(table)
        return [found[index] for index in self.hottest.tolist()]

    @cached_property
    def key_order(self) -> Integers:
        """The keys' indices, from the smallest key to the largest."""
        if not len(self) or not self._layout.keys:
            return np.arange(len(self))
        table = self._layout.concat(list(self._keys.read()))
        if self._layout.sort:
            return self._layout.order(table)
        return sort_order([table[name] for name in self._layout.keys])

    def _count_all(self) -> Iterator[pa.Table]:
        for reducer in range(self._run.reducers):
            sent = [a.output.partitions.get(reducer) for a in self._run.maps.values()]
            size = sum(segment.size for one in sent if one for segment in one.segments)
            # A slice of the hash range at a time bounds the memory.
            slices = math.ceil(size / _SLICE_BYTES)
            for number in range(slices):
                if pieces := list(self._read(reducer, number, slices)):
                    yield self._count(reducer, pieces)

    def _read(self, reducer: int, number: int, slices: int) -> Iterator[Sequence[_Piece]]:
        layout = self._layout
        for attempt in self._run.maps.values():
            pieces = []
            partition = attempt.output.partitions.get(reducer)
            for table in (t for s in partition.segments for t in s.read()) if partition else ():
                if slices > 1:
                    mixed = layout.hashes(table) * np.uint32(2654435761) >> 16
                    table = table.filter(mixed % slices == number)
                if len(table):
                    pieces.append(_Piece(table, layout))
            if pieces:
                yield pieces

    def _count(self, reducer: int, by_map: Sequence[Sequence[_Piece]]) -> pa.Table:
        pieces = [piece for of_map in by_map for piece in of_map]
        keys = self._layout.concat([piece.keys for piece in pieces])
        ids = self._layout.key_ids(keys)
        distinct = int(ids.max()) + 1
        maps, first = np.zeros(distinct, np.int64), 0
        for of_map in by_map:
            rows = sum(len(piece.keys) for piece in of_map)
            maps[ids[first : first + rows]] += 1
            first += rows
        weights = np.concatenate([piece.weights for piece in pieces], axis=1)
        totals = [np.bincount(ids, weight).astype(np.int64) for weight in weights]
        examples = np.empty(distinct, np.int64)
        examples[ids] = np.arange(len(ids))
        keys = keys.take(examples)
        hashes = self._layout.hashes(keys)
        self._hashed = self._hashed and self._layout.partitions_by_hash(keys)
        columns = [np.full(distinct, reducer), hashes, *totals, maps]
        self._counts.append([_compact(column) for column in columns])
        return keys


def heaviest_keys(run: JobRun, reducer: int, count: int) -> list[tuple[object, float]]:
    """One partition's hottest keys with their records, from a sample, which costs little."""
    assert run.spec.shuffle
    layout, rng = run.spec.shuffle.layout, np.random.default_rng(0)
    sent = [one for a in run.maps.values() if (one := a.output.partitions.get(reducer))]
    step = math.ceil(sum(partition.records for partition in sent) / _SAMPLED_RECORDS)
    records: Counter[str] = Counter()
    keys: dict[str, object] = {}
    for table in (t for partition in sent for s in partition.segments for t in s.read()):
        ends = np.cumsum(records_in(table))
        places = np.arange(0, ends[-1], step)
        places += rng.integers(step, size=len(places))
        chosen = np.searchsorted(ends, places[places < ends[-1]], "right")
        rows, times = np.unique(chosen, return_counts=True)
        found = layout.key_values(table.select(list(layout.keys)).take(rows))
        for key, hits in zip(found, times, strict=False):
            keys[repr(key)] = key
            records[repr(key)] += int(hits) * step
    return [(keys[name], total) for name, total in records.most_common(count)]


class _Piece:
    """A table of map output, without its values."""

    def __init__(self, table: pa.Table, layout: Layout) -> None:
        records = records_in(table)
        mapped = np.asarray(table[MAPPED]) if MAPPED in table.column_names else records
        self.weights = np.stack([records, layout.sizes(table), mapped])
        names = [n for n in table.column_names if n in (*layout.keys, *layout.sort, PARTITION)]
        self.keys = table.select(names) if names else pa.table({"#all": pa.nulls(len(table))})


def _compact(numbers: np.ndarray) -> Integers:
    return numbers.astype(np.uint32) if numbers.max(initial=0) < 2**32 else numbers
