"""ALTER TABLE and ALTER VIEW. Only the metastore changes: no file is rewritten."""

import posixpath
from collections.abc import Callable
from dataclasses import replace

from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.columns import column
from shufflelab_engine.hive.parser.definitions import Definitions, skewed_by
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.statements import partitions
from shufflelab_engine.hive.statements.clauses import (
    Spec,
    buckets_clause,
    checked,
    matching_partitions,
    partition_spec,
    table_named,
    with_file_format,
)
from shufflelab_engine.hive.statements.creating import as_view, new_table, refuse_if_taken
from shufflelab_engine.hive.statements.modifying import compact
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.syntax import Field, TableName
from shufflelab_engine.hive.tables import Store, Table

type _Change = Callable[[Store], Store]


@statement("alter table", "alter view")
def _alter(execution: Execution, parser: Parser) -> None:
    parser.expect("alter table", "alter view")
    table = table_named(execution, parser, views_too=True)
    spec = {} if parser.sees("partition column") else partition_spec(execution, parser, table)
    with located(parser.at):
        if parser.accept("concatenate") or (parser.accept("compact") and parser.string()):
            parser.accept("and wait")
            parser.end()
            compact(execution, table, matching_partitions(execution, table, spec))
            return
        with execution.metastore.transaction():
            table = execution.metastore.refreshed(table)
            if partitions.alter(execution, parser, table, spec):
                return
            if not spec and (changed := _changed_table(execution, parser, table)):
                parser.end()
                execution.metastore.save(_with_store(changed, changed.store, table))
            elif table.view:
                parser.fail("AS, RENAME TO, SET TBLPROPERTIES or a change of partitions")
            else:
                _change_stores(execution, parser, table, spec)


def _changed_table(execution: Execution, parser: Parser, table: Table) -> Table | None:
    if parser.accept("rename to"):
        name = parser.last(parser.table_name())
        return _renamed(execution, table, name)
    if table.view and parser.accept("as"):
        return as_view(execution, parser, table)
    if parser.accept("set tblproperties"):
        return replace(table, properties={**table.properties, **parser.properties()})
    if parser.accept("unset tblproperties"):
        quiet, names = parser.accept("if exists"), parser.properties()
        if not quiet and (unknown := names.keys() - table.properties.keys()):
            raise HiveError(f"{table.name} has no property {min(unknown)}.")
        return replace(
            table, properties={k: v for k, v in table.properties.items() if k not in names}
        )
    if parser.accept("set owner user", "set owner role"):
        return replace(table, owner=parser.identifier())
    if parser.accept("partition column ("):
        new, _ = column(parser), parser.expect(")")
        if table.column(new.name) not in table.partition_columns:
            raise HiveError(f"{new.name} is not a partition column.")
        keys = (new if one.name == new.name else one for one in table.partition_columns)
        return replace(table, partition_columns=tuple(keys))
    if parser.sees("add constraint"):
        defined, _ = Definitions(parser), parser.take()
        defined.constraint()
        return replace(table, checks=(*table.checks, *defined.checks))
    if parser.sees("skewed by"):
        skewed_by(parser)
        return table
    if parser.accept("touch"):
        partition_spec(execution, parser, table)
        return table
    if parser.accept("update statistics"):
        if parser.accept("for column"):
            table.column(parser.identifier())
        parser.expect("set")
        parser.properties()
        return table
    return table if parser.accept("not skewed", "not stored as directories") else None


def _renamed(execution: Execution, table: Table, name: TableName) -> Table:
    """A managed table's directory follows its name, unless it had a LOCATION of its own."""
    new = new_table(execution, name, table.temporary)
    refuse_if_taken(execution, new)
    old = new_table(
        execution, TableName(table.database, table.name), table.temporary
    ).store.location
    table, location = replace(table, database=new.database, name=new.name), new.store.location
    in_hdfs = old.startswith("/") and location.startswith("/")
    if table.is_external or table.store.location != old or not in_hdfs:
        return table
    if execution.context.storage.hdfs.exists(old):
        execution.context.storage.hdfs.namenode.rename(old, location)
    moved = {
        name: replace(store, location=posixpath.join(location, store.location[len(old) + 1 :]))
        for name, store in execution.metastore.stores(table).items()
        if store.location.startswith(old + "/")
    }
    execution.metastore.save_stores(table, moved)
    return replace(table, store=replace(table.store, location=location))


def _change_stores(execution: Execution, parser: Parser, table: Table, spec: Spec) -> None:
    """Partitions that exist keep their own description, unless they are named or it CASCADEs."""
    defined = Definitions(parser)
    change = _column_change(parser, defined) or _storage_change(execution, parser)
    cascades = parser.last(parser.accept("cascade", "restrict") == "cascade")
    if table.partition_columns and (spec or cascades):
        stores = execution.metastore.stores(table, matching_partitions(execution, table, spec))
        columns = change(table.store).columns if cascades else None
        for name, store in stores.items():
            new = replace(store, columns=columns) if columns else change(store)
            stores[name] = _with_store(table, new, replace(table, store=store)).store
        execution.metastore.save_stores(table, stores)
    if not spec:
        ruled = replace(
            table,
            defaults={**table.defaults, **defined.defaults},
            checks=(*table.checks, *defined.checks),
        )
        execution.metastore.save(_with_store(ruled, change(table.store), table))


def _with_store(table: Table, store: Store, old: Table) -> Table:
    """Files stop counting as bucketed once their rows would be read or hashed another way."""
    if len(store.columns) > len(old.store.columns):
        store = replace(store, first_width=old.store.first_width or len(old.store.columns))
    table = checked(replace(table, store=store))
    new, was = table.store, old.store
    same = (new.hashed_by, new.serde, table.options(new)) == (
        was.hashed_by,
        was.serde,
        old.options(was),
    )
    same = same or (bool(new.bytes_as) and new.hashed_by == was.hashed_by)
    return table if same else replace(table, store=new.emptied())


def _column_change(parser: Parser, defined: Definitions) -> _Change | None:
    if verb := parser.accept("add columns", "replace columns", "add column"):
        columns = defined.columns() if parser.sees("(") else parser.listed(defined.column)
        return lambda store: replace(
            store, columns=store.columns * verb.startswith("add") + columns
        )
    if not parser.accept("change column", "change"):
        return None
    old, new = parser.identifier("a column"), defined.column()
    place = parser.accept("first", "after")
    after = parser.identifier("a column") if place == "after" else None
    return lambda store: _with_column(store, old, new, bool(place), after)


def _with_column(store: Store, old: str, new: Field, moves: bool, after: str | None) -> Store:
    def position(name: str) -> int:
        return columns.index(
            Table("", "The table", replace(store, columns=tuple(columns))).column(name)
        )

    columns = list(store.columns)
    was = columns.pop(at := position(old))
    columns.insert(
        position(after) + 1 if after else 0 if moves else at,
        replace(new, comment=new.comment or was.comment),
    )
    if buckets := store.buckets:
        names = tuple(new.name if name == old else name for name in buckets.columns)
        order = {
            new.name if name == old else name: down for name, down in buckets.sorted_by.items()
        }
        buckets = replace(buckets, columns=names, sorted_by=order)
    return replace(store, columns=tuple(columns), buckets=buckets)


def _storage_change(execution: Execution, parser: Parser) -> _Change:
    if buckets := buckets_clause(parser):
        return lambda store: replace(store, buckets=buckets)
    phrase = parser.accept(
        *("set serdeproperties", "set serde", "unset serdeproperties", "set fileformat"),
        *("set location", "not clustered", "not sorted", "into"),
    )
    match phrase:
        case "set serde" | "set serdeproperties":
            serde = parser.string() if phrase == "set serde" else None
            options = (
                parser.properties() if not serde or parser.accept("with serdeproperties") else {}
            )
            return lambda s: replace(s, serde=serde or s.serde, options={**s.options, **options})
        case "unset serdeproperties":
            names = parser.properties()
            return lambda s: replace(
                s, options={k: v for k, v in s.options.items() if k not in names}
            )
        case "set fileformat":
            model = with_file_format(parser, Store("", ()))
            return lambda store: replace(store, file_format=model.file_format, serde=model.serde)
        case "set location":
            location = execution.context.location(parser.string())
            return lambda store: store.emptied(location)
        case "not clustered":
            return lambda store: replace(store, buckets=None)
        case "not sorted":
            return lambda s: replace(s, buckets=s.buckets and replace(s.buckets, sorted_by={}))
        case "into":
            count, _ = max(parser.whole_number(), 1), parser.expect("buckets")
            return lambda s: replace(s, buckets=s.buckets and replace(s.buckets, count=count))
    if parser.sees("drop column"):
        raise HiveError(
            "Hive has no DROP COLUMN. List the columns to keep in REPLACE COLUMNS (...)."
        )
    if refused := parser.sees("archive", "unarchive", "drop constraint", "enable", "disable"):
        raise HiveError(f"ALTER TABLE ... {refused.upper()} is not supported.")
    parser.fail("a change, such as RENAME TO, ADD COLUMNS, CHANGE, ADD PARTITION or SET")
