"""ORC and Parquet: files of row groups, each stored column by column with its min and max."""

import io
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, Literal

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError

type Kind = Literal["orc", "parquet"]

_MAGIC: dict[Kind, bytes] = {"orc": b"ORC", "parquet": b"PAR1"}
_CODECS: dict[Kind, dict[str, str]] = {
    "orc": {"none": "uncompressed"} | {name: name for name in ("zlib", "snappy", "lz4", "zstd")},
    "parquet": {"uncompressed": "none"} | {n: n for n in ("none", "gzip", "snappy", "lz4", "zstd")},
}
_GROUP_ROWS = 2**17
_NESTED_STRIPE_BYTES = 2**23
_READ_WHOLE_BYTES = 2**16


@dataclass(frozen=True)
class Test:
    """A row is wanted only if `column operator value` holds for one of the values."""

    column: str
    operator: str
    values: tuple[Any, ...]

    def may_pass(self, least: Any, most: Any) -> bool:
        # Statistics leave out NaN, which is greater than any number.
        if isinstance(most, float) and (">" in self.operator or not least <= most):
            return True
        return any(
            type(value) is not type(least)
            or value != value
            or ("<" in self.operator and least < value)
            or (">" in self.operator and most > value)
            or ("=" in self.operator and least <= value <= most)
            for value in self.values
        )


class ColumnarFile(ABC):
    schema: pa.Schema
    groups: int

    def tables(
        self, columns: Sequence[str], groups: Iterable[int], tests: Sequence[Test] = ()
    ) -> Iterator[pa.Table | None]:
        """The columns of each group, or None for a group that its statistics rule out."""
        for group in groups:
            ranges = ((test, self._range(group, test.column)) for test in tests)
            wanted = all(known is None or test.may_pass(*known) for test, known in ranges)
            yield self._read(group, list(columns)) if wanted else None

    def groups_in(self, start: int, size: int, file_size: int) -> list[int]:
        """The groups of one split. They are taken to be of equal size."""
        places = (group * file_size // self.groups for group in range(self.groups))
        return [group for group, place in enumerate(places) if start <= place < start + size]

    @abstractmethod
    def _range(self, group: int, column: str) -> tuple[Any, Any] | None: ...

    @abstractmethod
    def _read(self, group: int, columns: list[str]) -> pa.Table: ...


def kind_of(stream: BinaryIO) -> Kind | None:
    """By the marks at both ends of the file."""
    head, size = stream.read(4), stream.seek(0, io.SEEK_END)
    stream.seek(max(size - 4, 0))
    tail = stream.read(4)
    return next(
        (k for k, magic in _MAGIC.items() if head.startswith(magic) and magic in tail), None
    )


@contextmanager
def open_columnar(kind: Kind, stream: BinaryIO, path: str) -> Iterator[ColumnarFile]:
    """`path` is for messages."""
    if stream.seek(0, io.SEEK_END) <= _READ_WHOLE_BYTES:
        # The readers would fetch it twice: once in search of its footer.
        stream.seek(0)
        stream = io.BytesIO(stream.read())
    try:
        file = _Orc(stream) if kind == "orc" else _Parquet(stream)
    except (pa.ArrowException, OSError) as error:
        if type(error) is not OSError and not isinstance(error, pa.ArrowException):
            raise
        raise ShufflelabError(f"{path} is not a whole {kind.upper()} file.") from None
    yield file


class _Parquet(ColumnarFile):
    def __init__(self, stream: BinaryIO) -> None:
        import pyarrow.parquet as pq

        self._file = pq.ParquetFile(stream, pre_buffer=False, coerce_int96_timestamp_unit="us")
        self.schema, self.groups = self._file.schema_arrow, self._file.num_row_groups

    @cached_property
    def _leaves(self) -> dict[str, int]:
        schema = self._file.schema
        return {schema.column(n).path: n for n in range(len(schema))}

    def _range(self, group: int, column: str) -> tuple[Any, Any] | None:
        if column not in self._leaves:
            return None
        found = self._file.metadata.row_group(group).column(self._leaves[column]).statistics
        return (found.min, found.max) if found is not None and found.has_min_max else None

    def _read(self, group: int, columns: list[str]) -> pa.Table:
        if not columns:
            return pa.table({"": pa.nulls(self._file.metadata.row_group(group).num_rows)})
        return self._file.read_row_group(group, columns, use_threads=False)


class _Orc(ColumnarFile):
    """Arrow reads the rows, but only pyorc shows the statistics."""

    def __init__(self, stream: BinaryIO) -> None:
        from pyarrow import orc

        self._stream, self._file = stream, orc.ORCFile(stream)
        self.schema, self.groups = self._file.schema, self._file.nstripes

    @cached_property
    def _reader(self) -> Any:
        import pyorc

        return pyorc.Reader(self._stream)

    def _range(self, group: int, column: str) -> tuple[Any, Any] | None:
        number = self._reader.schema.fields[column].column_id
        try:
            found = self._reader.read_stripe(group)[number].statistics
        except IndexError, ValueError, OverflowError:
            return None
        return (
            (found["minimum"], found["maximum"]) if {"minimum", "maximum"} <= set(found) else None
        )

    def _read(self, group: int, columns: list[str]) -> pa.Table:
        if not columns:
            return pa.table({"": pa.nulls(len(self._reader.read_stripe(group)))})
        try:
            return pa.table(self._file.read_stripe(group, columns)).select(columns)
        except pa.ArrowInvalid:
            return pa.table({name: self._with_far_timestamps(group, name) for name in columns})

    def _with_far_timestamps(self, group: int, column: str) -> pa.Array:
        """Arrow reads timestamps as nanoseconds, which cannot reach 9999-12-31."""
        import pyorc

        try:
            return self._file.read_stripe(group, [column])[0]
        except pa.ArrowInvalid:
            rows = pyorc.Reader(self._stream, column_names=[column]).read_stripe(group)
            kind = _in_microseconds(self.schema.field(column).type)
            return pa.array([value for (value,) in rows], kind)


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct((one.name, _in_microseconds(one.type)) for one in kind)
    if pa.types.is_map(kind):
        return pa.map_(_in_microseconds(kind.key_type), _in_microseconds(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_in_microseconds(kind.value_type))
    return pa.timestamp("us") if pa.types.is_timestamp(kind) else kind


def write_columnar(
    kind: Kind,
    stream: BinaryIO,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    codec: str = "snappy",
    group_bytes: int | None = None,
) -> None:
    """A row group ends at 131,072 rows, or at about `group_bytes` of uncompressed values."""
    if codec.lower() not in _CODECS[kind]:
        known = ", ".join(_CODECS[kind]).upper()
        raise ShufflelabError(f"{kind.upper()} cannot be compressed with {codec}, only {known}.")
    compression = _CODECS[kind][codec.lower()]
    groups = _row_groups(schema, tables, group_bytes)
    first = next(groups)
    if kind == "orc":
        from pyarrow import orc

        # A stripe can end after each batch. Arrow needs quadratic time for a batch of lists.
        sizes = {"batch_size": max(len(first), 1024), "stripe_size": 1}
        if any(map(pa.types.is_nested, schema.types)):
            sizes = {"batch_size": 1024, "stripe_size": group_bytes or _NESTED_STRIPE_BYTES}
        writer = orc.ORCWriter(_KeptOpen(stream), compression=compression, **sizes)
    else:
        import pyarrow.parquet as pq

        writer = pq.ParquetWriter(stream, schema, compression=compression, store_schema=False)
    with writer:
        for group in itertools.chain([first], groups):
            writer.write(group.combine_chunks())


def _row_groups(
    schema: pa.Schema, tables: Iterable[pa.Table], group_bytes: int | None
) -> Iterator[pa.Table]:
    pending, any_written = schema.empty_table(), False
    for table in tables:
        pending = pa.concat_tables([pending, table]) if len(pending) else table
        rows = _GROUP_ROWS
        if group_bytes:
            rows = min(rows, max(group_bytes * len(table) // max(table.nbytes, 1), 1))
        while len(pending) >= rows:
            yield pending.slice(0, rows)
            pending, any_written = pending.slice(rows), True
    if len(pending) or not any_written:
        yield pending


class _KeptOpen(io.RawIOBase):
    """Arrow's ORC writer closes what it is given."""

    def __init__(self, stream: BinaryIO) -> None:
        self.write, self.tell = stream.write, stream.tell  # type: ignore[method-assign]

    def writable(self) -> bool:
        return True
