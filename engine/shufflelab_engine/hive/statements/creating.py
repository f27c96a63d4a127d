"""CREATE TABLE and CREATE VIEW."""

import posixpath
import re
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from shufflelab_engine.dataflow.types import NULL, STRING
from shufflelab_engine.hive import types
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.columns import comment
from shufflelab_engine.hive.parser.definitions import Definitions, skewed_by
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scope import Relation
from shufflelab_engine.hive.statements.clauses import (
    buckets_clause,
    checked,
    stored_as,
    table_named,
    with_formats,
)
from shufflelab_engine.hive.statements.publishing import Destination
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.syntax import Field, TableName
from shufflelab_engine.hive.tables import Store, Table, View
from shufflelab_engine.runtime.record import JobRun

_KINDS = ("", "temporary ", "external ", "temporary external ", "transactional ", "managed ")


@statement(*(f"create {kind}table" for kind in _KINDS), explainable=True)
def _create_table(execution: Execution, parser: Parser) -> None:
    parser.expect("create")
    temporary, kind = (
        parser.accept("temporary"),
        parser.accept("external", "transactional", "managed"),
    )
    parser.expect("table")
    only_if_new, name = parser.accept("if not exists"), parser.table_name()
    table = new_table(execution, name, bool(temporary))
    if parser.accept("like"):
        table = _like(table, table_named(execution, parser, views_too=True))
    if kind in ("external", "transactional"):
        flag = {"EXTERNAL": "TRUE"} if kind == "external" else {"transactional": "true"}
        table = replace(table, properties={**table.properties, **flag})
    table, partitioned_by = _with_clauses(execution, parser, table)
    query = parser.query() if parser.accept("as") else None
    if not (query or table.columns):
        parser.fail("its columns in brackets, LIKE or AS SELECT")
    parser.end()
    # Another kernel must not create it between the check and the add. No job runs under the lock.
    with located(name.at), nullcontext() if query else execution.metastore.transaction():
        if only_if_new and _is_taken(execution, table):
            return
        if query:
            create_from(execution, table, execution.planner.plan(query), partitioned_by)
        elif execution.explaining or partitioned_by:
            raise HiveError("Only CREATE TABLE AS SELECT can be explained, or leave out types.")
        else:
            add(execution, checked(table))


def new_table(execution: Execution, name: TableName, temporary: bool = False) -> Table:
    """With no columns yet."""
    context, configuration = execution.context, execution.configuration
    database = execution.metastore.database(name.database or context.database, name.at)
    check_name(name.name, name.at)
    location = posixpath.join(database.location, name.name)
    if temporary:
        session = execution.metastore.session.rpartition("/")[2]
        location = f"/tmp/hive/{context.user}/{session}-{database.name}.{name.name}"
    store = stored_as(Store(location, ()), configuration.text("hive.default.fileformat"))
    newer_hash = configuration.number("shufflelab.bucketing.version") == 2
    properties = {"bucketing_version": "2"} if newer_hash else {}
    return Table(
        *(database.name, name.name, store),
        properties=properties,
        temporary=temporary,
        owner=context.user,
        created=int(time.time()),
    )


def check_name(name: str, at: int) -> None:
    if not re.fullmatch(r"\w{1,128}", name):
        raise HiveError(f"{name!r} cannot be a name here. Use up to 128 letters, digits and _.", at)


def add(execution: Execution, table: Table) -> Table:
    with execution.metastore.transaction():
        execution.metastore.database(table.database)
        refuse_if_taken(execution, table)
        if not table.view:
            filesystem, path = execution.context.storage.resolve(table.store.location)
            if filesystem.isfile(path):
                raise HiveError(
                    f"{path} is a file, and a table's LOCATION is a directory of files."
                )
            filesystem.makedirs(path, exist_ok=True)
        return execution.metastore.save(table)


def refuse_if_taken(execution: Execution, table: Table) -> None:
    if _is_taken(execution, table):
        raise HiveError(f"{table.name} already exists. Drop it first, or add IF NOT EXISTS.")


def create_from(
    execution: Execution,
    table: Table,
    rows: Relation,
    partitioned_by: Sequence[str] = (),
    before: Callable[[], object] | None = None,
) -> None:
    """The table appears with its rows, or not at all. `before` makes room for it."""
    if table.columns:
        raise HiveError("AS SELECT names the columns, so they cannot also be listed.")
    if not before:
        refuse_if_taken(execution, table)
    fields = tuple(Field(entry.name, entry.column.type) for entry in rows.entries)
    if vague := [f.name for f in fields if types.replaced(f.type, NULL, STRING) != f.type]:
        raise HiveError(f"{vague[0]} has no type. Write CAST(NULL AS ...) for it.")
    table = replace(table, store=replace(table.store, columns=fields))
    keys = tuple(map(table.column, partitioned_by))
    store = replace(table.store, columns=tuple(f for f in fields if f not in keys))
    table = checked(replace(table, store=store, partition_columns=keys))
    by_name = dict(zip(rows.names, rows.columns, strict=True))
    work = Destination(execution, table).work(rows.plan, [by_name[c.name] for c in table.columns])

    def finish(run: JobRun) -> None:
        if before:
            before()
        if execution.context.files(table.store):
            raise HiveError(
                f"{table.store.location} already holds files, which would become rows of "
                f"{table.name}. Remove them, or give the table another LOCATION."
            )
        Destination(execution, add(execution, table)).commit(run)

    execution.perform(replace(work, finish=finish))


def _is_taken(execution: Execution, table: Table) -> bool:
    alike = (one for one in execution.metastore.tables(table.database) if one.name == table.name)
    return any(one.temporary == table.temporary for one in alike)


def _like(table: Table, model: Table) -> Table:
    if model.view:
        return replace(table, store=replace(table.store, columns=model.columns))
    kept = {name: value for name, value in model.properties.items() if name == "bucketing_version"}
    store = model.store.emptied(table.store.location)
    return replace(table, store=store, partition_columns=model.partition_columns, properties=kept)


def _with_clauses(
    execution: Execution, parser: Parser, table: Table
) -> tuple[Table, Sequence[str]]:
    """Also returns the partition columns that were named without their types."""
    store, properties, untyped = table.store, dict(table.properties), tuple[str, ...]()
    defined = Definitions(parser)
    if parser.sees("("):
        store = replace(store, columns=defined.columns())
    position = None
    # Hive insists on one order for these. Any will do here.
    while position != (position := parser.position):
        if (text := comment(parser)) is not None:
            properties["comment"] = text
        if parser.accept("partitioned by"):
            if parser.ahead(2).key in (",", ")"):
                untyped = parser.bracketed(parser.identifier)
            else:
                table = replace(table, partition_columns=defined.columns())
        store = replace(store, buckets=buckets_clause(parser) or store.buckets)
        skewed_by(parser)
        store = with_formats(parser, store)
        if parser.accept("location"):
            with located(parser.at):
                store = replace(store, location=execution.context.location(parser.string()))
        if parser.accept("tblproperties"):
            properties |= parser.properties()
    rules = {"defaults": defined.defaults, "checks": tuple(defined.checks)}
    return replace(table, store=store, properties=properties, **rules), untyped  # type: ignore[arg-type]


@statement("create view", "create or replace view")
def _create_view(execution: Execution, parser: Parser) -> None:
    replacing = "replace" in parser.expect("create view", "create or replace view")
    only_if_new, name = parser.accept("if not exists"), parser.table_name()
    table = new_table(execution, name)
    named = (
        parser.bracketed(lambda: (parser.identifier(), comment(parser))) if parser.sees("(") else ()
    )
    text = comment(parser)
    keys = parser.bracketed(parser.identifier) if parser.accept("partitioned on") else ()
    properties = parser.properties() if parser.accept("tblproperties") else {}
    table = replace(table, properties=properties | ({"comment": text} if text else {}))
    parser.expect("as")
    with located(name.at):
        table = as_view(execution, parser, table, named, keys)
        old = execution.context.find(name)
        if old and old.view and replacing:
            execution.metastore.save(replace(table, id=old.id))
        elif not (old and only_if_new):
            add(execution, table)


def as_view(
    execution: Execution,
    parser: Parser,
    table: Table,
    named: Sequence[tuple[str, str | None]] = (),
    keys: Sequence[str] = (),
) -> Table:
    """The table as a view of the query that comes next."""
    parser.params, at = None, parser.at
    query, text = parser.query(), parser.text_since(at)
    parser.end()
    rows = replace(execution.planner, views=(table.full_name,)).plan(query)
    if named and len(named) != len(rows.entries):
        raise HiveError(f"The view names {len(named)} column(s), but selects {len(rows.entries)}.")
    pairs = zip(named or [(name, None) for name in rows.names], rows.columns, strict=True)
    fields = tuple(Field(name, column.type, remark) for (name, remark), column in pairs)
    cut = len(fields) - len(keys)
    if [field.name for field in fields[cut:]] != list(keys):
        raise HiveError("A view is PARTITIONED ON its last columns, in their order.")
    view = View(text, execution.context.database, tuple(rows.names))
    return checked(
        replace(table, store=Store("", fields[:cut]), partition_columns=fields[cut:], view=view)
    )
