"""Queries, and INSERT into tables and directories."""

from collections.abc import Sequence
from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.hive import results, types
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution, Work
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scope import Relation, projected
from shufflelab_engine.hive.statements.clauses import (
    Spec,
    matching_partitions,
    partition_spec,
    table_named,
    with_formats,
)
from shufflelab_engine.hive.statements.publishing import Destination
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.storage.writing import FileWriter, encoding_for, file_name
from shufflelab_engine.hive.syntax import Bound, Field, From, Name, Node, Query, Values
from shufflelab_engine.hive.tables import Store, Table, check_names
from shufflelab_engine.runtime.record import JobRun


@statement("select", "with", "from", "(", "values", "insert", "map", "reduce", explainable=True)
def _query_or_insert(execution: Execution, parser: Parser) -> None:
    execution.planner = execution.planner.knowing(parser.common_tables())
    source = parser.source() if parser.accept("from") else None
    if not parser.sees("insert"):
        query = _query(parser, source)
        parser.end()
        execution.perform(_fetch(execution, execution.planner.plan(query)))
        return
    works = [_insert(execution, parser, source)]
    while source and parser.sees("insert"):
        works.append(_insert(execution, parser, source))
    parser.end()
    if wanted := [work for work in works if work]:
        execution.perform(*wanted)


def _query(parser: Parser, source: From | None) -> Query:
    return parser.set_operations(parser.select(source)) if source else parser.query()


def _fetch(execution: Execution, relation: Relation) -> Work:
    with_tables = execution.configuration.flag("hive.resultset.use.unique.column.names")
    headings = [*map(results.heading, relation.entries)] if with_tables else relation.names
    return Work(
        relation.plan, lambda run: execution.add_result(headings, results.query_rows(run, relation))
    )


def _insert(execution: Execution, parser: Parser, source: From | None) -> Work | None:
    at, _ = parser.at, parser.expect("insert")
    overwrite = parser.expect("into", "overwrite") == "overwrite"
    if overwrite and (kind := parser.accept("local directory", "directory")):
        return _into_directory(execution, parser, source, kind == "local directory")
    parser.accept("table")
    table = table_named(execution, parser)
    with located(parser.at):
        spec = partition_spec(execution, parser, table)
        destination = Destination(execution, table, static_part(execution, table, spec), overwrite)
    only_if_new = parser.accept("if not exists")
    columns = named_columns(parser, destination)
    query = _query(parser, source)
    if isinstance(query, Values):
        rows = tuple(with_defaults(execution, table, columns, row) for row in query.rows)
        relation = execution.planner.values(Values(rows), [column.type for column in columns])
    else:
        relation = execution.planner.plan(query)
    is_static = spec and not destination.dynamic
    if only_if_new and is_static and matching_partitions(execution, table, spec, needed=False):
        return None
    with located(at):
        return destination.work(relation.plan, filled(destination, columns, relation.columns))


def static_part(execution: Execution, table: Table, spec: Spec) -> Spec:
    names, configuration = table.partition_names, execution.configuration
    static: Spec = {name: spec[name] for name in names if spec.get(name) is not None}
    if list(static) != names[: len(static)]:
        raise HiveError(f"Columns with a value must come first in this order: {', '.join(names)}.")
    if len(static) < len(names) and not configuration.flag("hive.exec.dynamic.partition"):
        raise HiveError(
            f"{names[len(static)]} needs a value, or SET hive.exec.dynamic.partition=true."
        )
    if names and not static and configuration.text("hive.exec.dynamic.partition.mode") == "strict":
        raise HiveError(
            f"{names[0]} needs a value, or SET hive.exec.dynamic.partition.mode=nonstrict."
        )
    return static


def named_columns(parser: Parser, destination: Destination) -> tuple[Field, ...]:
    """An optional list of the columns that get values."""
    if not parser.sees("(") or parser.sees_subquery() or parser.sees("( (", "( values"):
        return destination.columns
    table = destination.table
    columns = parser.bracketed(lambda: table.column(at=parser.at, name=parser.identifier()))
    check_names(columns)
    if static := [column.name for column in columns if column.name in destination.static]:
        raise HiveError(f"{static[0]} already has its value from PARTITION.", parser.at)
    return columns


def with_defaults(
    execution: Execution, table: Table, columns: tuple[Field, ...], row: tuple[Node, ...]
) -> tuple[Node, ...]:
    """The word DEFAULT stands for the column's."""
    return tuple(
        Bound(_default(execution, table, columns[n]))
        if node == Name(("default",)) and n < len(columns)
        else node
        for n, node in enumerate(row)
    )


def filled(
    destination: Destination, columns: tuple[Field, ...], values: Sequence[Expr]
) -> list[Expr]:
    """A value for every column of the destination."""
    if len(values) != len(columns):
        names = ", ".join(column.name for column in columns)
        raise HiveError(
            f"{destination.table.name} takes {len(columns)} column(s) here ({names}), "
            f"but gets {len(values)}."
        )
    given, execution = dict(zip(columns, values, strict=True)), destination.execution
    return [given.get(c) or _default(execution, destination.table, c) for c in destination.columns]


def _default(execution: Execution, table: Table, column: Field) -> Expr:
    if column.name not in table.defaults:
        return types.null(column.type)
    return execution.planner.translate.constant(Parser(table.defaults[column.name]).expression())


def _into_directory(execution: Execution, parser: Parser, source: From | None, local: bool) -> Work:
    context = execution.context
    with located(parser.at):
        url = context.local(parser.string()) if local else context.location(parser.string())
    store = with_formats(parser, Store(url, ()))
    relation = execution.planner.plan(_query(parser, source))
    values = relation.columns
    store = replace(store, columns=tuple(Field(f"_col{n}", v.type) for n, v in enumerate(values)))
    encoder, encoded = encoding_for(store, values, execution.configuration)

    def publish(run: JobRun) -> None:
        files = run.files() or [execution.staging.create(file_name(0)).staged]
        context.committer.publish(url, files, overwrite=True)

    plan = projected(relation.plan, relation.names if store.bytes_as else ["line"], encoded).plan
    return Work(plan, publish, FileWriter(execution.staging, encoder), f"directory {url}")
