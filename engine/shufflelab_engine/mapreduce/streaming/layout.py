"""How the shuffle partitions, sorts and groups Streaming's records."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.mapreduce.streaming.key_fields import KeyFields
from shufflelab_engine.mapreduce.streaming.records import as_bytes, as_text
from shufflelab_engine.runtime.hashing import Hashes
from shufflelab_engine.runtime.layout import Integers, Layout, records_in, sort_order

_SHOWN_COPIES = 1000


@dataclass(frozen=True)
class RecordLayout(Layout):
    keys: tuple[str, ...] = ("key",)
    sort: tuple[str, ...] = ("key",)
    partitioner: KeyFields | None = None
    comparator: KeyFields | None = None

    def hashes(self, table: pa.Table) -> Hashes:
        if self.partitioner and len(table):
            return self.partitioner.hashes(as_bytes(table["key"]))
        return super().hashes(table)

    def order(self, table: pa.Table) -> Integers:
        return sort_order(self._sort_columns(table["key"]))

    def sizes(self, table: pa.Table) -> Integers:
        return super().sizes(table) * records_in(table)

    def key_values(self, table: pa.Table) -> list[object]:
        return list(as_text(table["key"]))

    def pairs(self, table: pa.Table) -> list[tuple[object, object]]:
        copies = np.minimum(records_in(table), _SHOWN_COPIES)
        table = table.take(np.repeat(np.arange(len(table)), copies))
        return list(zip(as_text(table["key"]), as_text(table["value"]), strict=True))

    def group_starts(self, keys: pa.ChunkedArray) -> Integers:
        """The rows of sorted keys that the comparator tells from the row before."""
        starts = np.arange(len(keys)) == 0
        for column in self._sort_columns(keys):
            starts[1:] |= pc.not_equal(column[1:], column[:-1]).to_numpy(zero_copy_only=False)
        return np.flatnonzero(starts)

    def _sort_columns(self, keys: pa.ChunkedArray) -> list[pa.Array | pa.ChunkedArray]:
        return self.comparator.ranks(as_bytes(keys)) if self.comparator and len(keys) else [keys]
