"""Records as Arrow tables of a key and a value, and as the lines that programs read and print.

In the shuffle, one row stands for every copy of a record. A word count then sorts a row for each
word, not for each time that it occurs.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.formats.lines import LF, Lines, join_lines, slices
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import RECORDS, Integers, records_in

_PACKED_BYTES = 2**26
_WRITTEN_BYTES = 2**19


@dataclass(frozen=True)
class Cut:
    """A line is cut at its Nth separator. With fewer, all of it is the key."""

    separator: bytes = b"\t"
    key_fields: int = 1

    def records(self, lines: pa.Array) -> pa.Table:
        data, starts, ends = spans(lines)
        fields = pc.split_pattern(lines, self.separator, max_splits=self.key_fields)
        bounds = np.asarray(fields.offsets)
        has_value = np.diff(bounds) > self.key_fields
        last_widths = np.asarray(pc.binary_length(fields.values))[bounds[1:] - 1]
        value_starts = np.where(has_value, ends - last_widths, ends)
        key_ends = np.where(has_value, value_starts - len(self.separator), ends)
        return pairs(slices(data, starts, key_ends), slices(data, value_starts, ends))

    def in_order(self, chunks: Iterable[Lines]) -> Tables:
        return (self.records(lines.to_arrow()) for lines in chunks)

    def packed(self, chunks: Iterable[Lines], rng: np.random.Generator) -> Tables:
        """Equal records as one row. The rows are mixed, since Hadoop keeps no order of values."""
        for batch in _batches(chunks):
            counted = pc.value_counts(pa.chunked_array(batch))
            counted = counted.take(rng.permutation(len(counted)))
            data, starts, ends = spans(counted.field("values"))
            table = self.records(slices(data, starts, ends - 1))
            yield table.append_column(RECORDS, counted.field("counts"))


def pairs(keys: pa.Array | pa.ChunkedArray, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return pa.Table.from_arrays([keys, values], ["key", "value"])


def from_python(records: Iterable[tuple[bytes | None, bytes | None]]) -> pa.Table:
    keys, values = list(zip(*records, strict=True)) or ((), ())
    return pairs(pa.array(keys, pa.large_binary()), pa.array(values, pa.large_binary()))


def as_bytes(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A key is a number when it is a line's offset."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    text = column.cast(pa.large_string()) if pa.types.is_integer(column.type) else column
    return text.cast(pa.large_binary())


def as_text(column: pa.Array | pa.ChunkedArray) -> list[str]:
    return [(one or b"").decode(errors="replace") for one in as_bytes(column).to_pylist()]


def joined(table: pa.Table, separator: bytes) -> pa.Array:
    """Key, separator, value. A null is left out, and the separator with it."""
    key, value = as_bytes(table["key"]), as_bytes(table["value"])
    both = pc.binary_join_element_wise(key, value, pa.scalar(separator, pa.large_binary()))
    return pc.coalesce(both, key, value) if both.null_count else both


def to_lines(tables: Iterable[pa.Table], separator: bytes) -> Iterator[bytes]:
    """A line for each record, in pieces that fit in a pipe."""
    for table in filter(len, tables):
        lines, copies = joined(table, separator), records_in(table)
        sizes = (np.asarray(pc.fill_null(pc.binary_length(lines), 0)) + 1) * copies
        records, written = (np.cumulative_sum(n, include_initial=True) for n in (copies, sizes))
        cuts = np.interp(np.arange(0, written[-1], _WRITTEN_BYTES), written, records)
        for start, end in itertools.pairwise(np.unique([*cuts.astype(np.int64), records[-1]])):
            first, last = np.searchsorted(records, [start + 1, end])
            within = np.diff(np.clip(records[first - 1 : last + 1], start, end))
            yield join_lines(lines.take(np.repeat(np.arange(first - 1, last), within)))


def spans(column: pa.Array) -> tuple[bytes, Integers, Integers]:
    """A large_binary array's bytes, and where in them each value starts and ends."""
    offsets = np.frombuffer(column.buffers()[1], np.int64)[column.offset :][: len(column) + 1]
    return column.buffers()[2] or b"", offsets[:-1], offsets[1:]


def _batches(chunks: Iterable[Lines]) -> Iterator[list[pa.Array]]:
    """The lines with their LF, which saves copying them."""
    batch, size = [], 0
    for lines in chunks:
        data = lines.with_lf()
        offsets = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == LF) + 1)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        batch.append(pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers))
        if (size := size + batch[-1].nbytes) >= _PACKED_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
