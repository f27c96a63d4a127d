"""The shuffle: a map partitions, sorts, combines and spills; a reducer fetches and merges."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Shuffle, Tables
from shufflelab_engine.runtime.layout import MAPPED, Layout, count_records
from shufflelab_engine.runtime.segments import Segment, SegmentFile
from shufflelab_engine.runtime.task import Partition, Task

_SPILLS_TO_COMBINE_AGAIN = 3
_MERGE_IN_MEMORY_BYTES = 160 * 2**20
_SORTED_PIECE_BYTES = 2**21
_MERGE_FACTOR = 48
_TABLE_BYTES = 2**15
"""Allowed for the objects that hold a run, however few its rows."""


class MapOutputBuffer:
    def __init__(self, shuffle: Shuffle, task: Task) -> None:
        self._shuffle, self._layout, self._task = shuffle, shuffle.layout, task
        self._buffer: list[pa.Table] = []
        self._buffered_bytes = 0
        self._spills: list[dict[int, Partition]] = []

    def collect(self, table: pa.Table) -> None:
        if not len(table):
            return
        self._buffer.append(table)
        self._buffered_bytes += table.nbytes
        if self._buffered_bytes >= self._shuffle.spill_bytes:
            self._spill()

    def finish(self) -> dict[int, Partition]:
        """This map's output, by reducer. Reducers that get nothing are left out."""
        self._spill()
        spilled: defaultdict[int, list[Partition]] = defaultdict(list)
        for spill in self._spills:
            for reducer, partition in spill.items():
                spilled[reducer].append(partition)
        output = {reducer: _joined(spilled[reducer]) for reducer in sorted(spilled)}
        if self._shuffle.combiner and len(self._spills) >= _SPILLS_TO_COMBINE_AGAIN:
            output = self._combine_again(output)
        self._task.count(counters.MAP_MATERIALIZED_BYTES, sum(p.bytes for p in output.values()))
        return output

    def _spill(self) -> None:
        if not self._buffer:
            return
        table = self._layout.concat(self._buffer)
        self._buffer, self._buffered_bytes = [], 0
        self._count_map_output(table)
        with SegmentFile(self._task.local_path()) as file:
            spill = {
                reducer: self._write(file, partition)
                for reducer, partition in self._partition_and_sort(table)
            }
        self._spills.append(spill)

    def _count_map_output(self, table: pa.Table) -> None:
        records, sizes = count_records(table), self._layout.sizes(table)
        if MAPPED in table.column_names:
            # The front end has combined already, as Hive's map-side aggregation does.
            mapped = np.asarray(table[MAPPED])
            self._task.count(counters.COMBINE_OUTPUT_RECORDS, records)
            records, sizes = int(mapped.sum()), sizes * mapped
            self._task.count(counters.COMBINE_INPUT_RECORDS, records)
        self._task.count(counters.MAP_OUTPUT_RECORDS, records)
        self._task.count(counters.MAP_OUTPUT_BYTES, int(sizes.sum()))

    def _partition_and_sort(self, table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        order = self._layout.order(table) if self._layout.sort else None
        if self._shuffle.reducers == 1:
            yield 0, table if order is None else table.take(order)
            return
        reducer_of = self._layout.partitions(table, self._shuffle.reducers).astype(np.uint16)
        if order is None:
            order = np.argsort(reducer_of, kind="stable")
        else:
            order = order[np.argsort(reducer_of[order], kind="stable")]
        table, start = table.take(order), 0
        for reducer, rows in enumerate(np.bincount(reducer_of).tolist()):
            if rows:
                yield reducer, table.slice(start, rows)
                start += rows

    def _write(self, file: SegmentFile, table: pa.Table) -> Partition:
        if combiner := self._shuffle.combiner:
            self._task.count(counters.COMBINE_INPUT_RECORDS, count_records(table))
            table = combiner.combine(table, self._task)
            self._task.count(counters.COMBINE_OUTPUT_RECORDS, count_records(table))
        records = count_records(table)
        self._task.count(counters.SPILLED_RECORDS, records)
        if self._layout.sort:
            # `rows` says what a combiner would leave, however the pieces cut a hot key.
            segment = replace(_write_run(file, [table], self._layout), rows=len(table))
        else:
            segment = file.write([table])
        return Partition((segment,), records, int(self._layout.sizes(table).sum()))

    def _combine_again(self, output: dict[int, Partition]) -> dict[int, Partition]:
        combined = {}
        with SegmentFile(self._task.local_path()) as file:
            for reducer, partition in output.items():
                tables = merge(partition.segments, self._layout, self._task)
                combined[reducer] = _joined([self._write(file, table) for table in tables])
        for path in {segment.path for spill in output.values() for segment in spill.segments}:
            os.remove(path)
        return combined


def fetch(partitions: Sequence[Partition], layout: Layout, task: Task) -> Tables:
    """One reducer's input from all the maps, in key order if the layout sorts."""
    records = sum(partition.records for partition in partitions)
    task.count(counters.REDUCE_INPUT_RECORDS, records)
    task.count(counters.SPILLED_RECORDS, records)
    task.count(counters.REDUCE_SHUFFLE_BYTES, sum(partition.bytes for partition in partitions))
    segments = [segment for partition in partitions for segment in partition.segments]
    if layout.sort:
        return merge(segments, layout, task)
    return (table for segment in segments for table in segment.read())


def merge(runs: Sequence[Segment], layout: Layout, task: Task) -> Tables:
    """Merge sorted runs in bounded memory. One key's rows may span several tables."""
    runs = [run for run in runs if run.rows]
    if len(runs) <= 1:
        for run in runs:
            yield from run.read()
    elif sum(run.size + _TABLE_BYTES for run in runs) <= _MERGE_IN_MEMORY_BYTES:
        table = layout.concat([table for run in runs for table in run.read()])
        yield table.take(layout.order(table))
    elif len(runs) <= _MERGE_FACTOR:
        yield from _merge_heads(runs, layout)
    else:
        with SegmentFile(task.local_path()) as file:
            longer = [
                _write_run(file, merge(runs[at : at + _MERGE_FACTOR], layout, task), layout)
                for at in range(0, len(runs), _MERGE_FACTOR)
            ]
        yield from merge(longer, layout, task)


def _write_run(file: SegmentFile, tables: Iterable[pa.Table], layout: Layout) -> Segment:
    pieces = (piece for table in tables for piece in layout.pieces(table, _SORTED_PIECE_BYTES))
    return file.write(pieces, _SORTED_PIECE_BYTES)


def _merge_heads(runs: Sequence[Segment], layout: Layout) -> Tables:
    """Sort the runs' first pieces together, and emit rows until one of the pieces runs out."""
    readers = [run.read() for run in runs]
    heads = [next(reader) for reader in readers]
    while heads:
        table = layout.concat(heads)
        order = layout.order(table)
        ends = np.cumsum([len(head) for head in heads])
        safe = order[: np.flatnonzero(np.isin(order, ends - 1))[0] + 1]
        run_of = np.searchsorted(ends, safe, side="right")
        used = np.bincount(run_of, minlength=len(heads))
        # Arrow copies a whole table to take from it, so it is given only the rows that go.
        starts = np.append(0, ends[:-1])
        going = pa.concat_tables(map(table.slice, starts.tolist(), used.tolist()))
        yield going.take(safe - (starts - (np.cumsum(used) - used))[run_of])
        live = []
        for reader, head, rows in zip(readers, heads, used.tolist(), strict=True):
            rest = head.slice(rows)
            # Topping up short heads keeps each round's yield a large share of its sort.
            if len(rest) <= rows and (more := next(reader, None)) is not None:
                rest = layout.concat([rest, more])
            if len(rest):
                live.append((reader, rest))
        readers, heads = [reader for reader, _ in live], [head for _, head in live]


def _joined(partitions: Sequence[Partition]) -> Partition:
    return Partition(
        tuple(segment for partition in partitions for segment in partition.segments),
        sum(partition.records for partition in partitions),
        sum(partition.bytes for partition in partitions),
    )
