"""SHOW."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive.configuration import DEFAULTS
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.functions.logic import condition
from shufflelab_engine.hive.notes import quoted
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.translate import function_names, qualify
from shufflelab_engine.hive.statements.clauses import (
    matching_partitions,
    name_pattern,
    partition_spec,
    table_named,
)
from shufflelab_engine.hive.statements.databases import database_named
from shufflelab_engine.hive.statements.partitions import partition_scope, values_by_partition
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import FILE_FORMATS, Table
from shufflelab_engine.hive.types import in_backticks, type_name

_ALWAYS_EMPTY = {
    "show locks": "lock_id",
    "show transactions": "txnid",
    "show compactions": "compactionid",
    "show materialized views": "mv_name",
}


def _show_matching(
    execution: Execution, parser: Parser, heading: str, names: Iterable[str], width: int = 0
) -> None:
    pattern = parser.last(name_pattern(parser))
    execution.show([heading], [[name] for name in names if pattern.fullmatch(name)], width)


def _database(execution: Execution, parser: Parser) -> str:
    return (
        database_named(execution, parser).name
        if parser.accept("in", "from")
        else execution.context.database
    )


@statement("show databases", "show schemas")
def _databases(execution: Execution, parser: Parser) -> None:
    parser.expect("show databases", "show schemas")
    _show_matching(execution, parser, "database_name", execution.metastore.databases())


@statement("show tables", "show views")
def _tables(execution: Execution, parser: Parser) -> None:
    every = parser.expect("show tables", "show views") == "show tables"
    tables = execution.metastore.tables(_database(execution, parser))
    _show_matching(
        execution, parser, "tab_name", dict.fromkeys(t.name for t in tables if every or t.view)
    )


@statement("show functions")
def _functions(execution: Execution, parser: Parser) -> None:
    parser.expect("show functions")
    _show_matching(execution, parser, "tab_name", function_names(execution.context))


@statement("show columns")
def _columns(execution: Execution, parser: Parser) -> None:
    parser.expect("show columns in", "show columns from")
    name = parser.table_name()
    table = execution.context.table(name, _database(execution, parser))
    _show_matching(execution, parser, "field", (column.name for column in table.columns), 20)


@statement("show partitions")
def _partitions(execution: Execution, parser: Parser) -> None:
    parser.expect("show partitions")
    at, table = parser.at, table_named(execution, parser, views_too=True)
    if not table.partition_columns:
        raise HiveError(f"{table.name} is not a partitioned table.", at)
    names = matching_partitions(
        execution, table, partition_spec(execution, parser, table), needed=False
    )
    scope, translate = partition_scope(table), execution.planner.translate
    if parser.accept("where"):
        test = condition(translate(qualify(parser.expression(), scope)))
        names = [
            *itertools.compress(
                names, values_by_partition(table, names, scope, [test])[0].to_pylist()
            )
        ]
    if parser.accept("order by"):
        order = parser.orderings()
        keys = values_by_partition(
            table, names, scope, [translate(qualify(k.expr, scope)) for k in order]
        )
        ways = [
            (f"c{n}", "descending" if key.descending else "ascending")
            for n, key in enumerate(order)
        ]
        names = (
            keys.append_column("name", [names]).sort_by(ways)["name"].to_pylist() if names else []
        )
    limit = parser.last(parser.whole_number() if parser.accept("limit") else None)
    execution.show(["partition"], [[name] for name in names[:limit]])


@statement("show tblproperties")
def _properties(execution: Execution, parser: Parser) -> None:
    parser.expect("show tblproperties")
    table = table_named(execution, parser, views_too=True)
    wanted = parser.last(parser.bracketed(parser.string)[0] if parser.sees("(") else None)
    if wanted is None:
        execution.show(["prpt_name", "prpt_value"], sorted(table.properties.items()))
    else:
        missing = f"Table {table.full_name} does not have property: {wanted}"
        execution.show(["prpt_value"], [[table.properties.get(wanted, missing)]])


@statement("show conf")
def _conf(execution: Execution, parser: Parser) -> None:
    parser.expect("show conf")
    at, name = parser.at, parser.last(parser.string())
    if name not in DEFAULTS:
        raise HiveError(
            f"{name} is not a setting that has an effect here.{did_you_mean(name, DEFAULTS)}", at
        )
    execution.show(["default"], [[DEFAULTS[name]]])


@statement(*_ALWAYS_EMPTY)
def _nothing(execution: Execution, parser: Parser) -> None:
    """Nothing is ever locked or pending between statements."""
    execution.show([_ALWAYS_EMPTY[parser.expect(*_ALWAYS_EMPTY)]], [])


@statement("show table extended")
def _table_extended(execution: Execution, parser: Parser) -> None:
    parser.expect("show table extended")
    tables = execution.metastore.tables(_database(execution, parser))
    pattern, start, lines = name_pattern(parser), parser.position, list[str]()
    for table in (table for table in tables if pattern.fullmatch(table.name)):
        parser.position = start
        spec = parser.last(partition_spec(execution, parser, table))
        stores = [
            *execution.metastore.stores(table, matching_partitions(execution, table, spec)).values()
        ]
        sizes = (
            []
            if table.view
            else [f.size for store in stores for f in execution.context.files(store)]
        )
        store = stores[0] if spec else table.store
        details = {
            "tableName": table.name,
            "owner": table.owner,
            "location": "null" if table.view else execution.context.storage.uri(store.location),
            "inputformat": FILE_FORMATS[store.file_format].input_format,
            "outputformat": FILE_FORMATS[store.file_format].output_format,
            "columns": f"struct columns {{ {_in_a_line(store.columns)}}}",
            "partitioned": str(bool(table.partition_columns)).lower(),
            "partitionColumns": _in_a_line(table.partition_columns),
            "totalNumberFiles": len(sizes),
            "totalFileSize": sum(sizes),
            "maxFileSize": max(sizes, default=0),
            "minFileSize": min(sizes, default=0),
        }
        lines += [*(f"{name}:{value}" for name, value in details.items()), ""]
    execution.show(["tab_name"], [[line] for line in lines])


def _in_a_line(columns: Sequence[Field]) -> str:
    return ", ".join(f"{type_name(column.type)} {column.name}" for column in columns)


@statement("show create database", "show create schema")
def _create_database(execution: Execution, parser: Parser) -> None:
    parser.expect("show create database", "show create schema")
    database = parser.last(database_named(execution, parser))
    lines = [f"CREATE DATABASE {in_backticks(database.name)}"]
    lines += ["COMMENT", f"  {quoted(database.comment)}"] if database.comment else []
    lines += ["LOCATION", f"  {quoted(execution.context.storage.uri(database.location))}"]
    lines += _pairs("WITH DBPROPERTIES (", database.properties)
    execution.show(["createdb_stmt"], [[line] for line in lines])


@statement("show create table", "show create view")
def _create_table(execution: Execution, parser: Parser) -> None:
    parser.expect("show create table", "show create view")
    table = parser.last(table_named(execution, parser, views_too=True))
    if view := table.view:
        names = [column.name for column in table.columns]
        listed = f" ({', '.join(map(in_backticks, names))})" * (names != list(view.selected))
        lines = f"CREATE VIEW {in_backticks(table.name)}{listed} AS {view.query}".splitlines()
    else:
        lines = list(_definition(table, execution.context.storage.uri(table.store.location)))
    execution.show(["createtab_stmt"], [[line] for line in lines])


def _definition(table: Table, location: str) -> Iterator[str]:
    def column(field: Field) -> str:
        kind, default = type_name(field.type), table.defaults.get(field.name)
        text = f"{in_backticks(field.name)} {kind}" + f" DEFAULT {default}" * bool(default)
        return f"{text} COMMENT {quoted(field.comment)}" if field.comment else text

    store, properties = table.store, dict(table.properties)
    kind = "TEMPORARY " * table.temporary + "EXTERNAL " * table.is_external
    columns = [*map(column, store.columns), *(f"CHECK ({check})" for check in table.checks)]
    yield from _listed(f"CREATE {kind}TABLE {in_backticks(table.name)}(", columns)
    properties.pop("EXTERNAL", None)
    if comment := properties.pop("comment", None):
        yield f"COMMENT {quoted(comment)}"
    yield from _listed("PARTITIONED BY ( ", [*map(column, table.partition_columns)])
    if buckets := store.buckets:
        yield from _listed("CLUSTERED BY ( ", buckets.columns, ") ")
        order = [f"{name} {'DESC' if down else 'ASC'}" for name, down in buckets.sorted_by.items()]
        yield from _listed("SORTED BY ( ", order, ") ")
        yield f"INTO {buckets.count} BUCKETS"
    yield from ("ROW FORMAT SERDE ", f"  {quoted(store.serde)} ")
    yield from _pairs("WITH SERDEPROPERTIES ( ", store.options, ") ")
    yield from ("STORED AS INPUTFORMAT ", f"  '{FILE_FORMATS[store.file_format].input_format}' ")
    yield from ("OUTPUTFORMAT ", f"  '{FILE_FORMATS[store.file_format].output_format}'")
    yield from ("LOCATION", f"  {quoted(location)}")
    yield from _pairs("TBLPROPERTIES (", properties)


def _pairs(opening: str, pairs: Mapping[str, str], closing: str = ")") -> list[str]:
    return _listed(opening, [f"{quoted(k)}={quoted(v)}" for k, v in sorted(pairs.items())], closing)


def _listed(opening: str, items: Sequence[str], closing: str = ")") -> list[str]:
    return (
        [opening, *(f"  {item}, " for item in items[:-1]), f"  {items[-1]}{closing}"]
        if items
        else []
    )
