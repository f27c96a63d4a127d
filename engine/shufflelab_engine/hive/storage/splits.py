"""A map's share of a table."""

from dataclasses import dataclass

import pyarrow as pa

from shufflelab_engine.hive.tables import Store
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Split


@dataclass(frozen=True)
class TableSplit(FileSplit):
    store: Store
    """Its options include the table's properties."""
    partition: tuple[pa.Scalar, ...] = ()
    bucket: int | None = None
    """None unless we bucketed the file, by the table's present buckets."""


def in_matching_buckets(shared: int, one: Split, other: Split) -> bool:
    first, second = (s.bucket if isinstance(s, TableSplit) else None for s in (one, other))
    return first is None or second is None or (first - second) % shared == 0
