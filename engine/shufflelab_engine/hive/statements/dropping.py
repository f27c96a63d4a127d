"""DROP and TRUNCATE."""

from collections.abc import Collection

from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.statements.clauses import (
    matching_partitions,
    partition_spec,
    table_named,
)
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.tables import Table


@statement("drop table", "drop view")
def _drop(execution: Execution, parser: Parser) -> None:
    wants_view = parser.expect("drop table", "drop view") == "drop view"
    quiet, name = parser.accept("if exists"), parser.table_name()
    parser.accept("purge")
    parser.end()
    # Hive says nothing about a table that is not there, even without IF EXISTS.
    if not (table := execution.context.find(name)):
        return
    if bool(table.view) == wants_view:
        remove_table(execution.context, table)
    elif not quiet:
        kind = "view" if table.view else "table"
        raise HiveError(f"{table.name} is a {kind}. Use DROP {kind.upper()}.", name.at)


@statement("truncate")
def _truncate(execution: Execution, parser: Parser) -> None:
    parser.expect("truncate table", "truncate")
    at, table = parser.at, table_named(execution, parser)
    spec, forced = partition_spec(execution, parser, table), parser.accept("force")
    parser.end()
    if not (table.owns_files or forced):
        raise HiveError(f"{table.name} is external, so its files are not Hive's to remove.", at)
    with execution.metastore.transaction():
        stores = execution.metastore.stores(table, matching_partitions(execution, table, spec))
        for store in stores.values():
            execution.context.committer.publish(store.location, [], overwrite=True)
        execution.metastore.save_stores(table, {n: store.emptied() for n, store in stores.items()})


def remove_table(context: Context, table: Table) -> None:
    with context.metastore.transaction():
        if table.owns_files:
            inside = table.store.location.rstrip("/") + "/"
            locations = [store.location for store in context.metastore.stores(table).values()]
            for location in {
                table.store.location,
                *(one for one in locations if not one.startswith(inside)),
            }:
                context.committer.remove(location)
        context.metastore.drop(table)


def remove_partitions(context: Context, table: Table, names: Collection[str]) -> None:
    with context.metastore.transaction():
        for store in context.metastore.stores(table, names).values() if table.owns_files else ():
            context.committer.remove(store.location)
            _remove_empty_parents(context, store.location, table.store.location)
        context.metastore.drop_partitions(table, names)


def _remove_empty_parents(context: Context, location: str, root: str) -> None:
    hdfs = context.storage.hdfs
    while (location := location.rpartition("/")[0]).startswith(root + "/") and root.startswith("/"):
        if hdfs.isdir(location) and not hdfs.ls(location):
            hdfs.rmdir(location)
