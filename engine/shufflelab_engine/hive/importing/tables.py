"""The table that holds a DataFrame's or a file's rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.expressions import Column
from shufflelab_engine.dataflow.plan import Scan
from shufflelab_engine.dataflow.sources import InlineRows, InlineSplit
from shufflelab_engine.dataflow.types import NULL, STRING, Type
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.hive import types as hive_types
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.importing.files import read_file
from shufflelab_engine.hive.importing.options import Reading, column_names
from shufflelab_engine.hive.parser.columns import type_named
from shufflelab_engine.hive.planner.scope import Entry, Relation
from shufflelab_engine.hive.python_values import type_of_arrow
from shufflelab_engine.hive.statements.clauses import stored_as
from shufflelab_engine.hive.statements.creating import create_from, new_table
from shufflelab_engine.hive.statements.dropping import remove_table
from shufflelab_engine.hive.storage.columns import converted, from_file
from shufflelab_engine.hive.syntax import TableName

_SPLIT_BYTES = 64 * 2**20
_ESCAPING = {"escape.delim": "\\", "serialization.escape.crlf": "true"}


@dataclass(frozen=True, eq=False)
class _SplitRows(InlineRows):
    def splits(self) -> Sequence[InlineSplit]:
        rows = max(len(self.table) * _SPLIT_BYTES // max(self.table.nbytes, 1), 1)
        # A slice would be pickled with all of the buffers behind it.
        starts = range(0, len(self.table), rows)
        if len(starts) < 2:
            return [InlineSplit(self.table)]
        return [
            InlineSplit(self.table.take(pa.arange(n, min(n + rows, len(self.table)))))
            for n in starts
        ]


def create_table(
    execution: Execution,
    name: TableName,
    source: object,
    file_format: str,
    partitioned_by: Sequence[str],
    replacing: bool,
    reading: Reading,
) -> None:
    table, old = new_table(execution, name), execution.context.find(name)
    table = replace(table, store=stored_as(table.store, file_format))
    if old and not replacing:
        raise ShufflelabError(f"{table.name} already exists. Drop it, or pass replace=True.")
    if isinstance(source, str | os.PathLike):
        found = read_file(execution.context, os.fspath(source), reading)
    else:
        found = _of_frame(source)
    names = column_names(reading.columns or found.column_names)
    if len(names) != found.num_columns or not names:
        raise ShufflelabError(f"There are {found.num_columns} column(s), for {len(names)} name(s).")
    arrays, kinds = _typed(found.rename_columns(names), reading.types)
    rows = pa.Table.from_arrays(arrays, names)
    if table.store.file_format == "textfile" and any(map(_needs_escapes, rows.columns)):
        table = replace(table, store=replace(table.store, options=_ESCAPING))
    columns = tuple(map(Column, names, kinds))
    relation = Relation(
        Scan(_SplitRows(rows), columns), tuple(Entry(None, c.name, c) for c in columns)
    )
    make_room = partial(remove_table, execution.context, old) if old else None
    create_from(execution, table, relation, column_names(partitioned_by), make_room)


def _of_frame(source: object) -> pa.Table:
    import pandas as pd

    try:
        if isinstance(source, pd.DataFrame):
            frame = source.reset_index(drop=not any(source.index.names))
            arrays = [pa.array(column) for _, column in frame.items()]
            return pa.Table.from_arrays(arrays, list(map(str, frame.columns)))
        if isinstance(source, list):
            return pa.Table.from_struct_array(pa.array(source))
        return pa.table(source)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise ShufflelabError(
            f"Cannot make a table of this {type(source).__name__}: {error}. It takes a path, or a "
            "DataFrame whose columns each hold one type."
        ) from None


def _typed(rows: pa.Table, chosen: Mapping[str, str]) -> tuple[list[pa.Array], list[Type]]:
    sources = [_hive_type(field) for field in rows.schema]
    arrays, kinds = from_file(rows.columns, sources), list(sources)
    for name, text in zip(column_names(list(chosen)), chosen.values(), strict=True):
        if name not in rows.column_names:
            raise ShufflelabError(
                f"There is no column {name}.{did_you_mean(name, rows.column_names)}"
            )
        n = rows.column_names.index(name)
        kinds[n], before = type_named(text), arrays[n]
        (arrays[n],) = converted([before], [sources[n]], [kinds[n]])
        if lost := before.filter(arrays[n].is_null()).drop_null():
            raise ShufflelabError(f"{name} holds {lost[0].as_py()!r}, which is no {text}.")
    return arrays, kinds


def _hive_type(field: pa.Field) -> Type:
    try:
        kind = hive_types.replaced(type_of_arrow(field.type), NULL, STRING)
    except ShufflelabError as error:
        raise ShufflelabError(f"In the column {field.name}: {error}") from None
    for native in (hive_types.MICROSECONDS, hive_types.NANOSECONDS):
        kind = hive_types.replaced(kind, native, hive_types.TIMESTAMP)
    return kind


def _needs_escapes(column: pa.ChunkedArray) -> bool:
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        found = pc.match_substring_regex(column.cast(pa.large_string()), r"[\x01\n\r]|^\\N$")
        return bool(pc.any(found).as_py())
    return bool(pa.types.is_nested(column.type))
