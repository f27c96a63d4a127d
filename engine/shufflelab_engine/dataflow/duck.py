"""Running a compiled fragment in DuckDB, from Arrow tables to Arrow tables."""

import functools
import inspect
import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from shufflelab_engine.dataflow.expression_sql import PythonFunction
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.segments import BATCH_ROWS
from shufflelab_engine.runtime.task import Task

if TYPE_CHECKING:
    import duckdb

type Feed = Callable[[Setting], Tables]

_REMEMBERED_TYPES, _REMEMBERED_CALLS = {"VARCHAR", "INTEGER", "BIGINT", "DATE", "TIMESTAMP"}, 2**13
_MEMORY_LIMIT = "640MB"
_CONFIG: dict[str, Any] = {
    "threads": 1,
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "arrow_large_buffer_size": True,
    # Streams have no statistics. The cut has already put the small side on the right.
    "disabled_optimizers": "join_order,build_side_probe_side,statistics_propagation,"
    "compressed_materialization,late_materialization,top_n_window_elimination,common_subplan",
}
_SESSION = """
SET error_on_division_by_zero = false;
SET max_expression_depth = 10000;
SET max_streaming_buffer_size = '32MB';
SET enable_progress_bar = false;
"""
_WHOLE_DECIMAL, _HUGEINT = pa.decimal128(38, 0), pa.opaque(pa.binary(16), "hugeint", "DuckDB")
_for_tasks: list[_Database] = []
_for_local_use: list[_Database] = []


@dataclass(frozen=True)
class Query:
    sql: str
    names: tuple[str, ...]
    feeds: Mapping[str, tuple[Feed, int]]
    """Each stream by its name in the SQL, with its number of columns."""
    functions: Mapping[PythonFunction, str]


@dataclass(frozen=True)
class Setting:
    """Where a query runs: in a task, with that task's shuffled input if it is a reducer."""

    task: Task
    shuffled: Sequence[Tables] = ()

    def run(self, query: Query) -> Tables:
        with _borrowed(_for_tasks) as database:
            streams = {name: (feed(self), width) for name, (feed, width) in query.feeds.items()}
            database.fit_to(self.task)
            yield from database.run(query, streams)


def run_here(query: Query, table: pa.Table) -> Tables:
    """Run a query with one feed over a table, in this process and on any thread."""
    streams = {name: (iter([table]), width) for name, (_, width) in query.feeds.items()}
    with _borrowed(_for_local_use) as database:
        yield from database.run(query, streams)


@contextmanager
def _borrowed(idle: list[_Database]) -> Iterator[_Database]:
    """A connection costs 14 ms and streams one result at a time, so idle ones are kept."""
    try:
        database = idle.pop()
    except IndexError:
        database = _Database()
    try:
        yield database
    finally:
        idle.append(database)


class _Database:
    def __init__(self) -> None:
        import duckdb

        self._connection = duckdb.connect(config=_CONFIG)
        self._connection.execute(_SESSION)
        self._settings: dict[str, object] = {"threads": 1}
        self._failures: list[BaseException] = []
        self._task_index = 0

    def fit_to(self, task: Task) -> None:
        self._set("threads", task.threads)
        # What cannot spill, such as one huge bag, gets the host's memory on a second attempt.
        self._set("memory_limit", "1TB" if task.attempt else _MEMORY_LIMIT)
        if "temp_directory" not in self._settings:
            self._set(
                "temp_directory", str(Path(task.scratch.parent, f"duckdb-{os.getpid()}-{id(self)}"))
            )
        self._task_index = task.index

    def run(self, query: Query, streams: Mapping[str, tuple[Tables, int]]) -> Tables:
        import duckdb

        connection = self._connection
        arrows = {name: _ArrowStream(*stream, self._failures) for name, stream in streams.items()}
        self._failures.clear()
        if "getvariable('task')" in query.sql:
            connection.execute(f"SET VARIABLE task = {self._task_index}")
        with ExitStack() as cleanup:
            try:
                for name, arrow in arrows.items():
                    connection.register(name, arrow)
                    cleanup.callback(connection.unregister, name)
                for function, name in query.functions.items():
                    self._create_function(name, function)
                    cleanup.callback(connection.remove_function, name)
                with connection.sql(query.sql).to_arrow_reader(BATCH_ROWS) as reader:
                    for batch in reader:
                        yield pa.Table.from_batches([batch]).rename_columns(query.names)
            except (duckdb.Error, OSError, pa.ArrowException) as error:
                raise self._failures[0] if self._failures else _plain(error, query) from None

    def _set(self, name: str, value: object) -> None:
        if self._settings.get(name) != value:
            text = str(value).replace("'", "''")
            self._connection.execute(f"SET {name} = '{text}'")
            self._settings[name] = value

    def _create_function(self, name: str, python: PythonFunction) -> None:
        from duckdb.func import FunctionNullHandling, PythonUDFType

        result = self._connection.sql(f"SELECT CAST(NULL AS {python.result})").to_arrow_table()

        for_one_row = python.function
        if not python.volatile and _REMEMBERED_TYPES.issuperset(python.parameters):
            for_one_row = functools.lru_cache(_REMEMBERED_CALLS)(for_one_row)

        def over_arrays(*arrays: pa.ChunkedArray) -> pa.Array:
            try:
                if python.vectorized:
                    return python.function(*arrays)
                values = map(for_one_row, *(array.to_pylist() for array in arrays), strict=True)
                return pa.array(list(values), result.schema.types[0])
            except Exception as error:
                self._failures.append(error)
                raise

        # DuckDB counts the parameters in the signature.
        positional = inspect.Parameter.POSITIONAL_ONLY
        parameters = [inspect.Parameter(f"a{n}", positional) for n in range(len(python.parameters))]
        over_arrays.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        self._connection.create_function(
            name,
            over_arrays,
            [self._type(parameter) for parameter in python.parameters],
            self._type(python.result),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            side_effects=python.volatile,
        )

    def _type(self, sql: str) -> duckdb.sqltypes.DuckDBPyType:
        return self._connection.sqltype(sql)


class _ArrowStream:
    """Tables with their columns named by position. A bare stream keeps pyarrow.dataset unloaded."""

    def __init__(self, tables: Tables, width: int, failures: list[BaseException]) -> None:
        names = [f"f{n}" for n in range(max(width, 1))]
        first = next(tables, None)
        if first is None:
            first = pa.Table.from_arrays([pa.nulls(0)] * len(names), names)
        self._given = first.rename_columns(names).schema
        self._schema = _with_hugeints(first.rename_columns(names)).schema
        self._batches = self._read(itertools.chain([first], tables), failures)

    def _read(self, tables: Tables, failures: list[BaseException]) -> Iterator[pa.RecordBatch]:
        try:
            for table in tables:
                table = table.rename_columns(self._schema.names)
                if table.schema != self._given:
                    table = table.cast(self._given)
                yield from _with_hugeints(table).to_batches(BATCH_ROWS)
        except Exception as error:
            failures.append(error)
            raise

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches).__arrow_c_stream__()


def _with_hugeints(table: pa.Table) -> pa.Table:
    """A HUGEINT leaves DuckDB as a decimal, which is far slower to cast back than its bytes."""
    for n, kind in enumerate(table.schema.types):
        if kind == _WHOLE_DECIMAL:
            chunks = [_HUGEINT.wrap_array(one.view(pa.binary(16))) for one in table[n].chunks]
            table = table.set_column(n, table.field(n).name, pa.chunked_array(chunks, _HUGEINT))
    return table


def _plain(error: Exception, query: Query) -> ShufflelabError:
    """DuckDB's message without its category or SQL. SHUFFLELAB_DEBUG=1 keeps both."""
    if os.environ.get("SHUFFLELAB_DEBUG"):
        return ShufflelabError(f"{error}\n{query.sql}")
    return ShufflelabError(re.sub(r"^([\w ]+ Error: )+", "", str(error).split("\n\n")[0]))
