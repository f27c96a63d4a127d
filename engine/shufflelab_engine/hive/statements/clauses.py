"""Clauses that several statements share: partitions, file formats and buckets."""

import re
from dataclasses import replace

from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.dataflow.types import STRING, Decimal
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import printing, types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.columns import row_format
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.storage.serdes import OpenCsv, serde_class
from shufflelab_engine.hive.storage.text_files import skipped_lines
from shufflelab_engine.hive.syntax import Field, Name, Node
from shufflelab_engine.hive.tables import (
    DEFAULT_PARTITION,
    FILE_FORMATS,
    Buckets,
    Store,
    Table,
    check_names,
    partition_name,
    partition_values,
)
from shufflelab_engine.runtime.job import MAX_REDUCERS

type Spec = dict[str, str | None]
"""Values of partition columns, as text. A dynamic one has None."""

_FORMAT_SYNONYMS = {"orcfile": "orc", "parquetfile": "parquet", "avrofile": "avro"}


def table_named(execution: Execution, parser: Parser, views_too: bool = False) -> Table:
    name = parser.table_name()
    table = execution.context.table(name)
    if table.view and not views_too:
        raise HiveError(f"{table.name} is a view, and this needs a table.", name.at)
    return table


def partition_spec(execution: Execution, parser: Parser, table: Table) -> Spec:
    """An optional PARTITION (...)."""
    if not parser.accept("partition"):
        return {}

    def item() -> tuple[str, str | None]:
        column = partition_column(parser, table)
        if not parser.accept("=", "=="):
            return column.name, None
        return column.name, partition_value(execution, column, parser.expression())

    return dict(parser.bracketed(item))


def partition_column(parser: Parser, table: Table) -> Field:
    at, name = parser.at, parser.identifier("a partition column")
    if name not in table.partition_names:
        known = ", ".join(table.partition_names) or "nothing"
        hint = did_you_mean(name, table.partition_names)
        raise HiveError(f"{table.name} is partitioned by {known}, not by {name}.{hint}", at)
    return table.column(name)


def partition_value(execution: Execution, column: Field, node: Node) -> str:
    if node == Name((DEFAULT_PARTITION.lower(),)):
        return DEFAULT_PARTITION
    with located(node.at):
        given = execution.planner.translate.constant(node)
        if given in (types.text(DEFAULT_PARTITION), types.text(""), types.null()):
            return DEFAULT_PARTITION
        value = constant_value(as_partition_text(cast(given, column.type)))
        if value is None:
            kind = types.type_name(column.type)
            raise HiveError(f"This is no value for {column.name}, whose type is {kind}.")
    return str(value)


def as_partition_text(value: Expr) -> Expr:
    return cast(value, STRING) if isinstance(value.type, Decimal) else printing.plain(value)


def whole_partition(table: Table, spec: Spec) -> str:
    """The name of the one partition that a spec means. It is "" in a table that has none."""
    if missing := [name for name in table.partition_names if spec.get(name) is None]:
        wanted = ", ".join(f"{name}=..." for name in table.partition_names)
        raise HiveError(f"{missing[0]} needs a value here: PARTITION ({wanted}).")
    return partition_name(table.partition_names, map(spec.get, table.partition_names))


def matching_partitions(
    execution: Execution, table: Table, spec: Spec, needed: bool = True
) -> list[str]:
    if not table.partition_columns:
        return [""]
    wanted = [spec.get(name) for name in table.partition_names]
    found = [
        name
        for name in execution.metastore.partition_names(table)
        if all(w in (None, v) for w, v in zip(wanted, partition_values(name), strict=True))
    ]
    if needed and any(wanted) and not found:
        described = ", ".join(f"{name}={value}" for name, value in spec.items() if value)
        raise HiveError(f"{table.name} has no partition {described}. See SHOW PARTITIONS.")
    return found


def with_formats(parser: Parser, store: Store) -> Store:
    """An optional ROW FORMAT, and then an optional STORED AS."""
    at, given = parser.at, row_format(parser)
    if parser.sees("stored by"):
        raise HiveError(
            "STORED BY, a storage handler such as HBase's, is not supported.", parser.at
        )
    if parser.accept("stored as"):
        store = with_file_format(parser, store)
    if given.serde or given.properties:
        store = replace(store, serde=given.serde or store.serde, options=given.properties)
    with located(at):
        if not store.bytes_as:
            serde_class(store.serde)
    return store


def with_file_format(parser: Parser, store: Store) -> Store:
    at = parser.at
    if parser.accept("inputformat"):
        name = parser.string()
        parser.expect("outputformat")
        parser.string()
        known = {one.input_format: key for key, one in reversed(FILE_FORMATS.items())}
        if name not in known:
            raise HiveError(f"The input format {name} is not supported.", at)
        store = stored_as(store, known[name])
        return replace(store, serde=parser.string()) if parser.accept("serde") else store
    with located(at):
        return stored_as(store, parser.identifier("a file format"))


def stored_as(store: Store, name: str) -> Store:
    name = _FORMAT_SYNONYMS.get(name.lower(), name.lower())
    if name not in FILE_FORMATS:
        known = [one.upper() for one in FILE_FORMATS]
        hint = did_you_mean("textfile" if name in ("csv", "text", "tsv") else name, known)
        raise HiveError(
            f"{name.upper()} is no file format.{hint or f' There are {", ".join(known)}.'}"
        )
    return replace(store, file_format=name, serde=FILE_FORMATS[name].serde)


def buckets_clause(parser: Parser) -> Buckets | None:
    if not parser.accept("clustered by"):
        return None

    def key() -> tuple[str, bool]:
        name, descending = parser.identifier(), parser.accept("asc", "desc") == "desc"
        parser.accept("nulls first", "nulls last")
        return name, descending

    columns = parser.bracketed(parser.identifier)
    order = dict(parser.bracketed(key)) if parser.accept("sorted by") else {}
    parser.expect("into")
    at, count, _ = parser.at, parser.whole_number(), parser.expect("buckets")
    if not 1 <= count <= MAX_REDUCERS:
        raise HiveError(f"A table can have from 1 to {MAX_REDUCERS:,} buckets.", at)
    return Buckets(columns, count, 1, order)


def checked(table: Table) -> Table:
    """The table as it will be saved, if its parts fit together."""
    store = table.store
    check_names(table.columns)
    for column in table.partition_columns:
        if not types.is_primitive(column.type):
            raise HiveError(
                f"The partition column {column.name} cannot be an array, a map or a struct."
            )
    if not store.columns:
        raise HiveError("A table needs at least one column besides its partition columns.")
    if buckets := store.buckets:
        for name in (*buckets.columns, *buckets.sorted_by):
            if table.column(name) in table.partition_columns:
                raise HiveError(f"{name} is a partition column, so it cannot also choose a bucket.")
        store = replace(store, buckets=replace(buckets, version=table.bucketing_version))
    if not (store.bytes_as or table.view):
        for end in ("header", "footer"):
            skipped_lines(replace(store, options=table.options(store)), end)
        if serde_class(store.serde) is OpenCsv:
            store = replace(store, columns=tuple(replace(c, type=STRING) for c in store.columns))
    return replace(table, store=store)


def name_pattern(parser: Parser) -> re.Pattern[str]:
    """An optional LIKE 'a*|b%'."""
    if not (parser.accept("like") or parser.token.kind != "end"):
        return re.compile(".*")
    text = parser.identifier() if parser.sees_identifier() else parser.string()
    wildcards = {"*": ".*", "%": ".*", ".": ".", "_": ".", "|": "|"}
    return re.compile(
        "".join(wildcards.get(c) or re.escape(c) for c in text.replace(".*", "*")), re.I
    )
