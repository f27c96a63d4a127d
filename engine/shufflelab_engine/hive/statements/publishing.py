"""Rows into a table: the job that writes the files, and the commit that makes them visible."""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shufflelab_engine.dataflow.expressions import Call, Expr, SortKey, call
from shufflelab_engine.dataflow.plan import Distribute, Filter, Plan, Project, Sort, extend
from shufflelab_engine.dataflow.types import BOOLEAN, STRING
from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution, Work
from shufflelab_engine.hive.functions.hashing import bucket_of
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.grouping import ROW_NUMBER
from shufflelab_engine.hive.planner.scope import Relation, Scope, projected
from shufflelab_engine.hive.planner.translate import qualify
from shufflelab_engine.hive.statements.clauses import Spec, as_partition_text
from shufflelab_engine.hive.storage.text_files import skipped_lines
from shufflelab_engine.hive.storage.writing import (
    FileWriter,
    encoding_for,
    file_name,
    too_many_partitions,
)
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import DEFAULT_PARTITION, Store, Table, partition_name
from shufflelab_engine.runtime.record import JobRun


@dataclass(frozen=True)
class Destination:
    """`static` has the values of the leading partition columns. The rows supply the others."""

    execution: Execution
    table: Table
    static: Spec = field(default_factory=dict)
    overwrite: bool = False
    emptied: Collection[str] = ()
    """Partitions that are overwritten even if no row goes to them."""

    @property
    def dynamic(self) -> list[str]:
        return self.table.partition_names[len(self.static) :]

    @property
    def columns(self) -> tuple[Field, ...]:
        return self.table.store.columns + self.table.partition_columns[len(self.static) :]

    def work(self, plan: Plan, values: Sequence[Expr]) -> Work:
        """There is a value for each of `columns`."""
        table, store = self.table, self.table.store
        pairs = zip(values, self.columns, strict=True)
        rows = projected(plan, [c.name for c in self.columns], [_assigned(*pair) for pair in pairs])
        stored = rows.columns[: len(store.columns)]
        default = types.text(DEFAULT_PARTITION)
        directories = [
            call("coalesce(nullif({0}, ''), {1})", STRING, as_partition_text(column), default)
            for column in rows.columns[len(stored) :]
        ]
        plan, keys = extend(self._checked(rows), directories)
        order, by_name = [SortKey(key) for key in keys], {c.name: c for c in stored}
        if buckets := store.buckets:
            hashed = [by_name[name] for name in buckets.columns]
            plan, bucket = extend(plan, [bucket_of(hashed, buckets.count, buckets.version)])
            plan = Distribute(plan, bucket, buckets.count, partition=bucket[0])
            order += [SortKey(by_name[n], down, not down) for n, down in buckets.sorted_by.items()]
        if order:
            plan, (arrival,) = extend(plan, [ROW_NUMBER])
            plan = Sort(plan, (*order, SortKey(arrival)), local=True)
        written = replace(store, options=table.options(store))
        encoder, encoded = encoding_for(written, stored, self.execution.configuration)
        writer = FileWriter(self.execution.staging, encoder, self.dynamic, self._most_partitions)
        names = [*self.dynamic, *([c.name for c in stored] if store.bytes_as else ["line"])]
        final = projected(plan, names, [*keys, *encoded])
        return Work(final.plan, self.commit, writer, f"table {table.name}")

    def commit(self, run: JobRun) -> None:
        prefix = partition_name(self.static, self.static.values())
        files: dict[str, list[StagedFile]] = defaultdict(list)
        for name in self.emptied if self.dynamic else [prefix]:
            files[name] = []
        for file in run.files():
            directory, name = posixpath.split(file.name)
            files[posixpath.join(prefix, directory).rstrip("/")].append(replace(file, name=name))
        if self.dynamic and len(files) > self._most_partitions:
            raise too_many_partitions(self._most_partitions)
        buckets = self.table.store.buckets
        for found in files.values():
            # Hive leaves a file for an empty bucket, and for an overwrite with no rows.
            numbers = range(buckets.count if buckets and found else self.overwrite and not found)
            present = {_bucket(file) for file in found}
            found += [
                self.execution.staging.create(file_name(n)).staged
                for n in numbers
                if n not in present
            ]
        self.publish(files, bucketed=bool(buckets))
        if skips_lines(self.table) and run.files():
            self.execution.context.note(
                "misparsed-input",
                f"{self.table.name} skips header or footer lines in every file, so it will not "
                "show all the rows just written. Insert into one without skip.header.line.count.",
            )

    def publish(self, files: Mapping[str, Sequence[StagedFile]], bucketed: bool = False) -> None:
        context = self.execution.context
        stores = self.prepared(files)
        for name, store in stores.items():
            names = free_names(context, store, (file.name for file in files[name]), self.overwrite)
            renamed = [replace(file, name=n) for file, n in zip(files[name], names, strict=True)]
            context.committer.publish(store.location, renamed, self.overwrite)
            if bucketed:
                blocks = {file.blocks[-1].name: _bucket(file) for file in renamed if file.blocks}
                stores[name] = replace(store, bucket_by_block={**store.bucket_by_block, **blocks})
        context.metastore.save_stores(context.metastore.refreshed(self.table), stores)

    def prepared(self, names: Collection[str]) -> dict[str, Store]:
        """The partitions as they will be: made if they are new, and in the table's format."""
        context = self.execution.context
        table = context.metastore.refreshed(self.table)
        if (table.name, table.store.emptied()) != (self.table.name, self.table.store.emptied()):
            raise HiveError(
                f"{self.table.name} was altered while this statement ran. Run it again."
            )
        existing, stores = context.metastore.stores(table, names), {}
        for name in names:
            old = existing.get(name) or table.new_partition(name)
            # As in Hive, a partition keeps its own columns until ALTER TABLE ... CASCADE.
            new = table.new_partition(name, old.location)
            new = replace(new, columns=old.columns, first_width=old.first_width)
            if not self.overwrite:
                if replace(old.emptied(), buckets=new.buckets) != new and any(
                    f.size for f in context.files(old)
                ):
                    raise HiveError(
                        f"The files of {name} are not in the format that {table.name} now has, "
                        "so new ones cannot join them. Use OVERWRITE."
                    )
                kept = old.bucket_by_block if old.hashed_by == table.store.hashed_by else {}
                new = replace(new, bucket_by_block=kept)
            stores[name] = new
        return stores

    @property
    def _most_partitions(self) -> int:
        return len(self.emptied) + self.execution.configuration.number(
            "hive.exec.max.dynamic.partitions"
        )

    def _checked(self, rows: Relation) -> Plan:
        plan, static = rows.plan, self.static
        if not self.table.checks:
            return plan
        given = [
            cast(types.text(value), self.table.column(name).type) for name, value in static.items()
        ]
        scope = Scope(projected(plan, [*static], given).entries + rows.entries)
        plan = Project(
            plan,
            tuple(zip((e.column for e in scope.entries), (*given, *rows.columns), strict=True)),
        )
        for check in self.table.checks:
            holds = self.execution.planner.translate(qualify(Parser(check).expression(), scope))
            message = types.text(f"A row breaks this constraint of {self.table.name}: {check}")
            plan = Filter(
                plan,
                Call("if(NOT {0}, error({1}), true)", (holds, message), BOOLEAN, volatile=True),
            )
        return plan


def skips_lines(table: Table) -> bool:
    store = replace(table.store, options=table.options(table.store))
    return not store.bytes_as and any(skipped_lines(store, end) for end in ("header", "footer"))


def free_names(context: Context, store: Store, names: Iterable[str], overwrite: bool) -> list[str]:
    """A name that is taken gets _copy_1, as in Hive."""
    filesystem, path = context.storage.resolve(store.location)
    there = filesystem.ls(path, detail=False) if not overwrite and filesystem.isdir(path) else []
    taken, chosen = set(map(posixpath.basename, there)), []
    for name in names:
        stem, suffix = posixpath.splitext(name)
        copies = (f"{stem}_copy_{n}{suffix}" for n in itertools.count(1))
        chosen.append(next(one for one in itertools.chain([name], copies) if one not in taken))
        taken.add(chosen[-1])
    return chosen


def _assigned(value: Expr, column: Field) -> Expr:
    try:
        return cast(value, column.type)
    except HiveError as error:
        raise HiveError(f"In the column {column.name}: {error}") from None


def _bucket(file: StagedFile) -> int:
    return int(file.name.partition("_")[0])
