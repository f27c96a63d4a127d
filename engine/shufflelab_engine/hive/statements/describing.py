"""DESCRIBE, and ANALYZE, whose figures it shows."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shufflelab_engine.dataflow.expressions import Aggregation, Column
from shufflelab_engine.dataflow.plan import Aggregate, Scan
from shufflelab_engine.dataflow.types import BIGINT, Array, Map, Struct
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution, Work
from shufflelab_engine.hive.functions.registry import (
    AGGREGATES,
    GENERATORS,
    SCALARS,
    WINDOWS,
    Function,
)
from shufflelab_engine.hive.notes import quoted
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scans import scan
from shufflelab_engine.hive.planner.translate import OF_THE_SESSION, function_names
from shufflelab_engine.hive.statements.clauses import (
    matching_partitions,
    partition_spec,
    table_named,
    whole_partition,
)
from shufflelab_engine.hive.statements.databases import database_named
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.storage.source import TableSource
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import FILE_FORMATS, LAZY_SIMPLE, Store, Table, partition_values
from shufflelab_engine.hive.types import type_name
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.record import JobRun

type _Row = tuple[str, str, str]

_HEADINGS = ("col_name", "data_type", "comment")
_BLANK = ("", " ", " ")
_WIDTH = 20
_COLUMN_HEADINGS = (
    "# " + "col_name".ljust(_WIDTH),
    "data_type".ljust(_WIDTH),
    "comment".ljust(_WIDTH),
)


@statement("describe", "desc")
def _describe(execution: Execution, parser: Parser) -> None:
    parser.take()
    if parser.ahead(1).kind != "end" and (what := parser.accept("database", "schema", "function")):
        extended = bool(parser.accept("extended"))
        (_function if what == "function" else _database)(execution, parser, extended)
        return
    how = parser.accept("formatted", "extended") if parser.ahead(1).kind != "end" else None
    parser.accept("table")
    table = table_named(execution, parser, views_too=True)
    spec = partition_spec(execution, parser, table)
    name = whole_partition(table, spec) if spec else None
    store = (
        execution.metastore.stores(table, matching_partitions(execution, table, spec))[name]
        if name
        else table.store
    )
    if parser.token.kind != "end":
        rows = _columns(_member(parser, replace(table, store=store)), "from deserializer")
    elif how == "formatted":
        rows = [_COLUMN_HEADINGS, _BLANK, *_columns(store.columns)]
        rows += [*_partition_columns(table), *_details(execution, table, store, name)]
    else:
        from_serde = not store.bytes_as and store.serde != LAZY_SIMPLE
        rows = _columns(store.columns, "from deserializer" * from_serde) + _columns(
            table.partition_columns
        )
        rows += _partition_columns(table)
        if how:
            pairs = (
                f"{a or b}{b if a else f'={c}'}"
                for a, b, c in _stripped(_details(execution, table, store, name))
            )
            rows += [_BLANK, ("Detailed Table Information", f"Table({', '.join(pairs)})", "")]
    execution.show(_HEADINGS, rows)


def _stripped(rows: Iterator[_Row]) -> Iterator[list[str]]:
    return ([cell.strip() for cell in row] for row in rows if row[1].strip())


def _member(parser: Parser, table: Table) -> Sequence[Field]:
    """A column, or a part of one such as address.city or tags.$elem$."""
    found = table.column(at=parser.at, name=parser.identifier("a column"))
    while parser.accept("."):
        at, _, name, _ = parser.at, parser.accept("$"), parser.identifier(), parser.accept("$")
        match found.type:
            case Array(item):
                parts = {"elem": item}
            case Map(key, value):
                parts = {"key": key, "value": value}
            case other:
                parts = dict(other.fields) if isinstance(other, Struct) else {}
        if name not in parts:
            raise HiveError(f"{found.name} has no part {name}.{did_you_mean(name, parts)}", at)
        found = Field(name if isinstance(found.type, Struct) else f"${name}$", parts[name])
    parser.end()
    return [Field(*one) for one in found.type.fields] if isinstance(found.type, Struct) else [found]


def _padded(*cells: str) -> _Row:
    first, second, third = (cell.ljust(_WIDTH) for cell in cells)
    return first, second, third


def _columns(columns: Sequence[Field], comment: str = "") -> list[_Row]:
    return [_padded(c.name, type_name(c.type), c.comment or comment) for c in columns]


def _partition_columns(table: Table) -> list[_Row]:
    heading = [*_section("Partition Information"), _COLUMN_HEADINGS, _BLANK]
    return [*heading, *_columns(table.partition_columns)] if table.partition_columns else []


def _section(title: str) -> list[_Row]:
    return [_BLANK, (f"# {title}", " ", " ")]


def _facts(facts: Mapping[str, object]) -> Iterator[_Row]:
    return (
        (f"{name}:".ljust(_WIDTH), str(value).ljust(_WIDTH), " ") for name, value in facts.items()
    )


def _parameters(title: str, values: Mapping[str, object]) -> Iterator[_Row]:
    yield f"{title}:", " ", " "
    for name, value in sorted(values.items()):
        yield "", name.ljust(_WIDTH), quoted(str(value))[1:-1].ljust(_WIDTH)


def _details(
    execution: Execution, table: Table, store: Store, partition: str | None
) -> Iterator[_Row]:
    kind = "Partition" if partition else "Table"
    yield from _section(f"Detailed {kind} Information")
    if partition:
        yield from _facts({"Partition Value": f"[{', '.join(partition_values(partition))}]"})
    created = time.strftime("%a %b %d %H:%M:%S UTC %Y", time.gmtime(table.created))
    yield from _facts({"Database": table.database})
    yield from _facts(
        {"Table": table.name} if partition else {"Owner": table.owner, "CreateTime": created}
    )
    if not table.view:
        yield from _facts({"Location": execution.context.storage.uri(store.location)})
    if not partition:
        name = (
            "VIRTUAL_VIEW"
            if table.view
            else "EXTERNAL_TABLE"
            if table.is_external
            else "MANAGED_TABLE"
        )
        yield from _facts({"Table Type": name})
    figures = {} if table.view else _figures(execution, table, partition)
    yield from _parameters(
        f"{kind} Parameters", {**({} if partition else table.properties), **figures}
    )
    if table.view:
        yield from _section("View Information")
        yield from _facts({"View Original Text": " ".join(table.view.query.splitlines())})
        return
    buckets = store.buckets
    order = (
        f"Order(col:{n}, order:{int(not down)})"
        for n, down in (buckets.sorted_by if buckets else {}).items()
    )
    yield from _section("Storage Information")
    yield from _facts(
        {
            "SerDe Library": store.serde,
            "InputFormat": FILE_FORMATS[store.file_format].input_format,
            "OutputFormat": FILE_FORMATS[store.file_format].output_format,
            "Compressed": "No",
            "Num Buckets": buckets.count if buckets else -1,
            "Bucket Columns": f"[{', '.join(buckets.columns if buckets else ())}]",
            "Sort Columns": f"[{', '.join(order)}]",
        }
    )
    yield from _parameters("Storage Desc Params", {"serialization.format": "1", **store.options})


def _figures(execution: Execution, table: Table, partition: str | None) -> dict[str, int]:
    """The rows are given only while ANALYZE's count still holds."""
    stores = execution.metastore.stores(table, [partition] if partition else None).values()
    sizes = [[file.size for file in execution.context.files(store)] for store in stores]
    figures = {"numFiles": sum(map(len, sizes)), "totalSize": sum(map(sum, sizes))}
    counts = [store.counted_rows or (0, 0) for store in stores]
    if all(size == sum(now) for (_, size), now in zip(counts, sizes, strict=True)):
        figures["numRows"] = sum(rows for rows, _ in counts)
    return figures | (
        {"numPartitions": len(stores)} if table.partition_columns and not partition else {}
    )


def _database(execution: Execution, parser: Parser, extended: bool) -> None:
    database = parser.last(database_named(execution, parser))
    pairs = ", ".join(f"{name}={value}" for name, value in sorted(database.properties.items()))
    row = [database.name, database.comment or "", execution.context.storage.uri(database.location)]
    row += [
        database.owner,
        "ROLE" if database.owner == "public" else "USER",
        f"{{{pairs}}}" * bool(extended and pairs),
    ]
    execution.show(
        ["db_name", "comment", "location", "owner_name", "owner_type", "parameters"], [row]
    )


def _function(execution: Execution, parser: Parser, extended: bool) -> None:
    name = parser.last(parser.take().text.strip("`'\"").lower())
    kinds: dict[str, Mapping[str, Function[Any]]] = {
        "a function of this session": execution.context.functions,
        "a function of one row": SCALARS,
        "an aggregate function": AGGREGATES,
        "a function over a window": WINDOWS,
        "a function that makes rows": GENERATORS,
    }
    found = [f"{table[name].usage} - {kind}" for kind, table in kinds.items() if name in table]
    found += [f"{name}() - a value of the session"] * (name in OF_THE_SESSION)
    missing = (
        f"Function '{name}' does not exist.{did_you_mean(name, function_names(execution.context))}"
    )
    execution.show(["tab_name"], [found[:1] or [missing]])


@statement("analyze")
def _analyze(execution: Execution, parser: Parser) -> None:
    parser.expect("analyze table")
    table = table_named(execution, parser)
    names = matching_partitions(execution, table, partition_spec(execution, parser, table))
    parser.expect("compute statistics")
    if parser.accept("for columns") and parser.sees_identifier():
        parser.listed(lambda: table.column(at=parser.at, name=parser.identifier()))
    counts = parser.last(not parser.accept("noscan"))
    rows = scan(execution.context, table, None).plan
    assert isinstance(rows, Scan)
    source = TableSource(execution.context, table, only=names)
    count = Column("count", BIGINT), Aggregation("count_star", (), BIGINT, "sum({0})")

    def record(run: JobRun) -> None:
        stores = execution.metastore.stores(current := execution.metastore.refreshed(table), names)
        for name, store in stores.items():
            maps = [
                (run.maps[n], s)
                for n, s in enumerate(source.splits())
                if s.store.location == store.location
            ]
            found = sum(one.output.counters[counters.MAP_INPUT_RECORDS] for one, _ in maps)
            stores[name] = replace(
                store, counted_rows=(found, sum(split.size for _, split in maps))
            )
        execution.metastore.save_stores(current, stores)

    if counts:
        execution.perform(Work(Aggregate(replace(rows, source=source), (), (count,)), record))
