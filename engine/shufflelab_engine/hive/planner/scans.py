"""A table's rows, or a sample of them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow.expressions import Column, equals
from shufflelab_engine.dataflow.plan import Filter, Limit, Scan
from shufflelab_engine.hive import types
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.hashing import bucket_of
from shufflelab_engine.hive.planner.scope import Bucketing, Entry, Relation, Scope
from shufflelab_engine.hive.planner.translate import qualify
from shufflelab_engine.hive.storage.reading import VIRTUAL
from shufflelab_engine.hive.storage.source import TableSource
from shufflelab_engine.hive.syntax import Sample
from shufflelab_engine.hive.tables import Table

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner

VIRTUAL_NAMES = {field.name for field in VIRTUAL}


def scan(context: Context, table: Table, alias: str | None, virtual: bool = False) -> Relation:
    fields = table.columns + VIRTUAL * virtual
    entries = tuple(
        Entry(alias, f.name, Column(f.name, f.type), "any" if n < len(table.columns) else "named")
        for n, f in enumerate(fields)
    )
    source, bucketing = TableSource(context, table), None
    if buckets := table.store.buckets:
        columns = {entry.name: entry.column for entry in entries}
        keys = tuple(columns[name] for name in buckets.columns)
        bucketing = Bucketing(keys, buckets.count, buckets.version)
    return Relation(Scan(source, tuple(entry.column for entry in entries)), entries, bucketing)


def sampled(planner: Planner, relation: Relation, sample: Sample) -> Relation:
    plan, bucketing = relation.plan, relation.bucketing
    if sample.unit == "rows":
        return Relation(Limit(plan, int(sample.amount), local=True), relation.entries)
    if not (isinstance(plan, Scan) and isinstance(source := plan.source, TableSource)):
        raise HiveError("TABLESAMPLE needs a table, not a view.")
    if sample.unit != "bucket":
        if sample.unit == "percent" and not 0 < sample.amount <= 100:
            raise HiveError("A sample is above 0 and up to 100 PERCENT.")
        return Relation(replace(plan, source=replace(source, share=sample)), relation.entries)
    if not (sample.on or bucketing):
        raise HiveError(
            f"{source.table.name} has no buckets. Name what to hash: "
            f"TABLESAMPLE(BUCKET {sample.amount} OUT OF {sample.buckets} ON rand())."
        )
    keys = tuple(planner.translate(qualify(key, Scope(relation.entries))) for key in sample.on)
    number, version = int(sample.amount) - 1, source.table.bucketing_version
    if bucketing and keys in ((), bucketing.keys):
        keys = bucketing.keys
        plan = replace(plan, source=source.with_sample(number, sample.buckets))
    chosen = equals(bucket_of(keys, sample.buckets, version), types.integer(number))
    return Relation(Filter(plan, chosen), relation.entries)
