"""The columns that a clause can name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal as Choice

from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.dataflow.plan import Columns, Plan, Project
from shufflelab_engine.dataflow.types import Type
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.syntax import Apply, Bound, Name, Node, Star


@dataclass(frozen=True)
class Entry:
    table: str | None
    name: str
    column: Column
    reach: Choice["any", "qualified", "named"] = "any"
    """A column that USING merged needs its table's name, and * leaves out a virtual one."""


@dataclass(frozen=True)
class Bucketing:
    keys: Columns
    count: int
    version: int


@dataclass(frozen=True)
class Relation:
    """The plan may hold more columns than have names."""

    plan: Plan
    entries: tuple[Entry, ...]
    bucketing: Bucketing | None = None

    @property
    def columns(self) -> Columns:
        return tuple(entry.column for entry in self.entries)

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    def aliased(self, table: str | None, names: Sequence[str] = ()) -> Relation:
        if len(names) > len(self.entries):
            raise HiveError(f"{table} has {len(self.entries)} column(s), but {len(names)} names.")
        names = [*names, *self.names[len(names) :]]
        entries = (Entry(table, n, c) for n, c in zip(names, self.columns, strict=True))
        return Relation(self.plan, tuple(entries))

    def converted(self, kinds: Sequence[Type]) -> Relation:
        values = [cast(column, kind) for column, kind in zip(self.columns, kinds, strict=True)]
        return projected(self.plan, self.names, values)


def projected(plan: Plan, names: Sequence[str], values: Sequence[Expr]) -> Relation:
    items = tuple((Column(n, value.type), value) for n, value in zip(names, values, strict=True))
    return Relation(Project(plan, items), tuple(Entry(None, c.name, c) for c, _ in items))


@dataclass(frozen=True)
class Scope:
    entries: Sequence[Entry]
    outer: Scope | None = None

    def resolve(self, name: Name) -> Node:
        if found := self.find(name):
            return found
        tables = {entry.table for entry in self.entries if entry.table}
        first, *rest = name.parts
        if rest and first not in tables:
            hint = did_you_mean(first, tables)
            raise HiveError(f"There is no table or alias {first} here.{hint}", name.at)
        known = [e.name for e in self.entries if not rest or e.table == first]
        hint = did_you_mean(name.parts[-1], known)
        if not hint and (listed := [n for n in dict.fromkeys(known) if "__" not in n]):
            hint = f" The columns are {', '.join(listed[:20])}{', ...' * (len(listed) > 20)}."
        raise HiveError(f"There is no column {'.'.join(name.parts)} here.{hint}", name.at)

    def find(self, name: Name) -> Node | None:
        parts = name.parts
        # As table.column, as column.field, and as database.table.column.
        for start in (1, 0, 2):
            if start >= len(parts):
                continue
            columns = {
                entry.column
                for entry in self.entries
                if entry.name == parts[start]
                and (entry.table == parts[start - 1] if start else entry.reach != "qualified")
            }
            if len(columns) > 1:
                raise self._ambiguous(name, parts[start], columns)
            if columns:
                return with_fields(Bound(columns.pop(), at=name.at), parts[start + 1 :])
        return self.outer.find(name) if self.outer else None

    def expand(self, star: Star) -> list[Entry]:
        if star.table is None:
            found = [entry for entry in self.entries if entry.reach == "any"]
            if not found:
                raise HiveError("* needs a table to come FROM.", star.at)
            return found
        found = [e for e in self.entries if e.table == star.table and e.reach != "named"]
        if not found:
            hint = did_you_mean(star.table, {entry.table or "" for entry in self.entries})
            raise HiveError(f"There is no table or alias {star.table} here.{hint}", star.at)
        return found

    def through(self, columns: Mapping[Column, Column]) -> Scope:
        """What is left after a step that keeps only `columns`, perhaps as new ones."""
        kept = (entry for entry in self.entries if entry.column in columns)
        return Scope([replace(entry, column=columns[entry.column]) for entry in kept])

    def _ambiguous(self, name: Name, column: str, found: set[Column]) -> HiveError:
        owners = {f"{e.table}.{column}" for e in self.entries if e.column in found and e.table}
        fix = f"Write {' or '.join(sorted(owners))}." if len(owners) > 1 else "Give each an alias."
        return HiveError(f"More than one column is called {column}. {fix}", name.at)


def with_fields(node: Node, fields: Sequence[str]) -> Node:
    for field in fields:
        node = Apply(".", (node, Bound(types.text(field))), at=node.at)
    return node
