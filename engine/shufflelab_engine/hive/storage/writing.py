"""Writing a task's rows as the files of a table or a directory, in a worker."""

import itertools
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr, equals
from shufflelab_engine.dataflow.types import Type
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.columnar import Kind, write_columnar
from shufflelab_engine.formats.compression import codec_suffix, compressed
from shufflelab_engine.formats.lines import join_lines
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.configuration import Configuration
from shufflelab_engine.hive.python_values import arrow_type, with_type
from shufflelab_engine.hive.storage.columns import converted
from shufflelab_engine.hive.storage.serdes import text_serde
from shufflelab_engine.hive.tables import Store, partition_name
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.task import Task


class Encoder(Protocol):
    @property
    def suffix(self) -> str: ...

    def encode(self, tables: Tables, stream: BinaryIO, task: Task) -> None: ...


def encoding_for(
    store: Store, values: Sequence[Expr], configuration: Configuration
) -> tuple[Encoder, list[Expr]]:
    """How to write rows, and the columns that the encoder needs for them."""
    options = {**configuration.changed, **store.options}
    if kind := store.bytes_as:
        codec = options.get("orc.compress" if kind == "orc" else "parquet.compression", "snappy")
        size = options.get("orc.stripe.size" if kind == "orc" else "parquet.block.size", "0")
        if not size.isdecimal():
            raise ShufflelabError(f"The size of a row group is a number of bytes, not {size!r}.")
        fields = [(c.name, c.type) for c in store.columns]
        return _Columnar(kind, fields, codec, int(size)), list(values)
    serde, suffix = text_serde(store.serde, store.options, store.columns), ""
    if configuration.flag("hive.exec.compress.output"):
        suffix = codec_suffix(
            configuration.get("mapreduce.output.fileoutputformat.compress.codec") or ""
        )
    return _Text(serde.encoding, suffix), [serde.line(values)]


@dataclass(frozen=True)
class _Text:
    encoding: str
    suffix: str

    def encode(self, tables: Tables, stream: BinaryIO, task: Task) -> None:
        chunks: Iterator[bytes] = (join_lines(table[0]) for table in tables)
        if self.encoding != "utf-8":
            chunks = (chunk.decode().encode(self.encoding, "replace") for chunk in chunks)
        stream.writelines(compressed(chunks, self.suffix) if self.suffix else chunks)


@dataclass(frozen=True)
class _Columnar:
    kind: Kind
    fields: Sequence[tuple[str, Type]]
    codec: str
    group_bytes: int
    suffix: str = ""

    def encode(self, tables: Tables, stream: BinaryIO, task: Task) -> None:
        kinds = [kind for _, kind in self.fields]
        stored = [types.replaced(kind, types.TIMESTAMP, types.MICROSECONDS) for kind in kinds]
        if stored != kinds:
            spooled = task.spool(tables)
            stored = self._exact_types(spooled.read(), kinds, stored)
            tables = spooled.read()
        schema = pa.schema(
            (name, arrow_type(kind)) for (name, _), kind in zip(self.fields, stored, strict=True)
        )

        def for_file(table: pa.Table) -> pa.Table:
            arrays = converted(table.columns, kinds, stored)
            return pa.table(list(map(with_type, arrays, schema.types)), schema=schema)

        write_columnar(
            self.kind, stream, schema, map(for_file, tables), self.codec, self.group_bytes
        )

    def _exact_types(self, tables: Tables, kinds: list[Type], usual: list[Type]) -> list[Type]:
        """Microseconds reach the year 9999, so nanoseconds are used only where some are needed."""
        finer = [types.replaced(kind, types.TIMESTAMP, types.NANOSECONDS) for kind in kinds]
        timed = [n for n, kind in enumerate(kinds) if kind != usual[n]]
        columns = {n: Column("value", kinds[n]) for n in timed}
        tests = [
            equals(columns[n], cast(cast(columns[n], choice[n]), kinds[n]), null_safe=True)
            for n in timed
            for choice in (usual, finer)
        ]
        exact = np.ones(len(tests), bool)
        for table in tables:
            found = evaluate(tests, [*columns.values()], table.select(timed))
            exact &= [pc.all(column, min_count=0).as_py() for column in found.columns]
        chosen = list(usual)
        for n, (coarse, fine) in zip(timed, exact.reshape(-1, 2), strict=True):
            if not (coarse or fine):
                raise ShufflelabError(
                    f"One {self.kind.upper()} file cannot hold both nanoseconds and years outside "
                    f"1678 to 2261, as {self.fields[n][0]} does. Round it, or use a text table."
                )
            chosen[n] = usual[n] if coarse else finer[n]
        return chosen


@dataclass(frozen=True)
class FileWriter:
    """Rows start with the text of each dynamic partition column, and come sorted by those.

    In a bucketed table, the task's number is the bucket's.
    """

    staging: Staging
    encoder: Encoder
    dynamic: Sequence[str] = ()
    most_partitions: int = 0

    def write(self, tables: Tables, task: Task) -> None:
        runs = itertools.groupby(self._runs(tables), key=lambda run: run[0])
        for count, (directory, pieces) in enumerate(runs, 1):
            if self.dynamic and count > self.most_partitions:
                raise too_many_partitions(self.most_partitions)
            name = posixpath.join(directory, file_name(task.index, self.encoder.suffix))
            with task.create(self.staging, name) as stream:
                self.encoder.encode((table for _, table in pieces), stream, task)

    def _runs(self, tables: Tables) -> Iterator[tuple[str, pa.Table]]:
        keys = len(self.dynamic)
        for table in filter(len, tables):
            changes = np.zeros(len(table) - 1, bool)
            for column in table.columns[:keys]:
                changes |= np.asarray(pc.not_equal(column[1:], column[:-1]))
            rows = table.select(range(keys, table.num_columns))
            for start, end in itertools.pairwise([0, *np.flatnonzero(changes) + 1, len(table)]):
                values = [column[start].as_py() for column in table.columns[:keys]]
                yield partition_name(self.dynamic, values), rows.slice(start, end - start)


def file_name(number: int, suffix: str = "") -> str:
    return f"{number:06}_0{suffix}"


def too_many_partitions(most: int) -> ShufflelabError:
    return ShufflelabError(
        f"This makes more than {most:,} partitions. Partition by a column with fewer values, "
        "which comes last in SELECT, or raise hive.exec.max.dynamic.partitions."
    )
