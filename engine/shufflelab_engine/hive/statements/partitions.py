"""Adding, dropping, renaming and finding partitions."""

import itertools
import posixpath
from dataclasses import replace

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.functions.logic import compare
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scope import Entry, Scope
from shufflelab_engine.hive.statements.clauses import (
    Spec,
    matching_partitions,
    partition_column,
    partition_spec,
    partition_value,
    table_named,
    whole_partition,
)
from shufflelab_engine.hive.statements.dropping import remove_partitions
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.storage.pruning import typed_values
from shufflelab_engine.hive.tables import (
    DEFAULT_PARTITION,
    Store,
    Table,
    partition_name,
    partition_values,
)


def alter(execution: Execution, parser: Parser, table: Table, spec: Spec) -> bool:
    """Carry out what follows ALTER TABLE, if it is about partitions."""
    if parser.sees("add partition", "add if"):
        _add(execution, parser, table)
    elif parser.sees("drop partition", "drop if"):
        _drop(execution, parser, table)
    elif spec and parser.accept("rename to"):
        new = parser.last(partition_spec(execution, parser, table))
        matching_partitions(execution, table, spec)
        _move(execution, table, whole_partition(table, spec), table, whole_partition(table, new))
    elif parser.accept("exchange"):
        _exchange(execution, parser, table)
    elif parser.accept("recover partitions"):
        parser.end()
        _repair(execution, table, adds=True, drops=False)
    else:
        return False
    return True


def partition_scope(table: Table) -> Scope:
    return Scope(
        [Entry(table.name, c.name, Column(c.name, c.type)) for c in table.partition_columns]
    )


def values_by_partition(
    table: Table, names: list[str], scope: Scope, exprs: list[Expr]
) -> pa.Table:
    return evaluate(exprs, [entry.column for entry in scope.entries], typed_values(table, names))


def _add(execution: Execution, parser: Parser, table: Table) -> None:
    parser.expect("add")
    only_if_new, added = parser.accept("if not exists"), dict[str, Store]()
    while parser.sees("partition"):
        at, name = parser.at, whole_partition(table, partition_spec(execution, parser, table))
        location = (
            execution.context.location(parser.string()) if parser.accept("location") else None
        )
        if not execution.metastore.stores(table, [name]):
            added[name] = table.new_partition(name, location)
        elif not only_if_new:
            raise HiveError(f"The partition {name} already exists. Write ADD IF NOT EXISTS.", at)
        parser.accept(",")
    parser.end()
    for store in () if table.view else added.values():
        filesystem, path = execution.context.storage.resolve(store.location)
        filesystem.makedirs(path, exist_ok=True)
    execution.metastore.save_stores(table, added)


def _drop(execution: Execution, parser: Parser, table: Table) -> None:
    parser.expect("drop")
    parser.accept("if exists")
    names, scope = execution.metastore.partition_names(table), partition_scope(table)

    def passing() -> set[str]:
        column = partition_column(parser, table)
        operator = parser.expect("=", "<>", "!=", "<", "<=", ">", ">=").replace("!=", "<>")
        text, place = (
            partition_value(execution, column, parser.expression()),
            table.partition_columns.index(column),
        )
        same = {name for name in names if partition_values(name)[place] == text}
        if text == DEFAULT_PARTITION:
            return same if operator == "=" else set(names) - same
        test = compare(operator, scope.entries[place].column, cast(types.text(text), column.type))
        return set(
            itertools.compress(
                names, values_by_partition(table, names, scope, [test])[0].to_pylist()
            )
        )

    def one_spec() -> set[str]:
        parser.expect("partition")
        return set.intersection(*parser.bracketed(passing))

    dropped = set[str]().union(*parser.listed(one_spec))
    parser.accept("ignore protection")
    parser.accept("purge")
    parser.end()
    remove_partitions(execution.context, table, dropped)


def _exchange(execution: Execution, parser: Parser, table: Table) -> None:
    spec, _ = partition_spec(execution, parser, table), parser.expect("with table")
    source = parser.last(table_named(execution, parser))
    if [(c.name, c.type) for c in source.columns] != [(c.name, c.type) for c in table.columns]:
        raise HiveError(f"{source.name} and {table.name} must have the same columns.")
    for name in matching_partitions(execution, source, spec):
        _move(execution, source, name, table, name)


def _move(execution: Execution, source: Table, old: str, target: Table, new: str) -> None:
    metastore, hdfs = execution.metastore, execution.context.storage.hdfs
    if metastore.stores(target, [new]):
        raise HiveError(f"{target.name} already has the partition {new}.")
    store, location = metastore.stores(source, [old])[old], target.new_partition(new).location
    if source.owns_files and store.location.startswith("/") and location.startswith("/"):
        if hdfs.exists(store.location):
            hdfs.namenode.rename(store.location, location)
        store = replace(store, location=location)
    metastore.drop_partitions(source, [old])
    metastore.save_stores(target, {new: store})


@statement("msck")
def _msck(execution: Execution, parser: Parser) -> None:
    repairs = parser.expect("msck repair table", "msck table") == "msck repair table"
    table = table_named(execution, parser)
    how = parser.accept("add partitions", "drop partitions", "sync partitions") or "add"
    parser.end()
    with execution.metastore.transaction():
        _repair(execution, table, repairs and "drop" not in how, repairs and "add" not in how)


def _repair(execution: Execution, table: Table, adds: bool, drops: bool) -> None:
    if not table.partition_columns:
        return
    context, known = execution.context, execution.metastore.stores(table)
    found = {name: url for name, url in _directories(execution, table).items() if name not in known}
    places = {name: context.storage.resolve(store.location) for name, store in known.items()}
    gone = [name for name, (filesystem, path) in places.items() if not filesystem.exists(path)]
    lines = [
        "\t".join([heading, *(f"{table.name}:{name}" for name in names)])
        for heading, names in (
            ("Partitions not in metastore:", found),
            ("Partitions missing from filesystem:", gone),
        )
        if names
    ]
    if adds:
        execution.metastore.save_stores(
            table, {n: table.new_partition(n, url) for n, url in found.items()}
        )
        lines += [f"Repair: Added partition to metastore {table.name}:{name}" for name in found]
    if drops:
        execution.metastore.drop_partitions(table, gone)
        lines += [f"Repair: Dropped partition from metastore {table.name}:{name}" for name in gone]
    execution.outputs += [line + "\n" for line in lines]


def _directories(execution: Execution, table: Table) -> dict[str, str]:
    """The location of each directory that is named like a partition, by that partition's name."""
    filesystem, root = execution.context.storage.resolve(table.store.location)
    found = [""] if filesystem.isdir(root) else []
    for column in table.partition_names:
        found = [
            posixpath.join(parent, name)
            for parent in found
            for child in filesystem.ls(posixpath.join(root, parent), detail=True)
            for name in [posixpath.basename(child["name"].rstrip("/"))]
            if child["type"] == "directory" and name.lower().startswith(f"{column}=")
        ]
    return {
        partition_name(table.partition_names, partition_values(path)): posixpath.join(
            table.store.location, path
        )
        for path in sorted(found)
    }
