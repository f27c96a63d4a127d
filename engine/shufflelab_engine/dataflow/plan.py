"""The logical plan. A node's `columns` are its output.

`local=True` on a node means "within each task, with no shuffle". `reducers=None` leaves the
number to the settings. Two inputs of one node must not share columns: see `renamed`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal as Choice

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import (
    TRUE,
    Aggregation,
    Column,
    Expr,
    Lambda,
    Over,
    SortKey,
)
from shufflelab_engine.dataflow.sources import InlineRows, Source
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.task import Split, Task

type Columns = tuple[Column, ...]
type JoinKind = Choice["inner", "left", "right", "full", "semi", "anti"]


@dataclass(frozen=True, eq=False)
class Plan:
    label: str = field(default="", kw_only=True)
    """The user's own words for this step, for EXPLAIN and the report."""

    @property
    def columns(self) -> Columns:
        raise NotImplementedError

    @property
    def children(self) -> tuple[Plan, ...]:
        return ()

    def map_children(self, change: Callable[[Plan], Plan]) -> Plan:
        return self

    def map_leaves(self, change: Callable[[Plan], Plan]) -> Plan:
        if not self.children:
            return change(self)
        return self.map_children(lambda child: child.map_leaves(change))

    def walk(self) -> Iterator[Plan]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, eq=False)
class Unary(Plan):
    child: Plan

    @property
    def columns(self) -> Columns:
        return self.child.columns

    @property
    def children(self) -> tuple[Plan, ...]:
        return (self.child,)

    def map_children(self, change: Callable[[Plan], Plan]) -> Plan:
        return replace(self, child=change(self.child))


@dataclass(frozen=True, eq=False)
class Scan(Plan):
    source: Source
    schema: Columns
    """All that the source offers, in its order."""
    wanted: tuple[int, ...] | None = None

    @property
    def columns(self) -> Columns:
        return self.schema if self.wanted is None else tuple(self.schema[n] for n in self.wanted)


@dataclass(frozen=True, eq=False)
class Materialize(Plan):
    """A plan that runs once for a Dataflow, however often this node is used. Rules stop here."""

    plan: Plan

    @property
    def columns(self) -> Columns:
        return self.plan.columns


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    condition: Expr


@dataclass(frozen=True, eq=False)
class Project(Unary):
    """`(column, column)` passes a column through. A computed value needs a new column."""

    items: tuple[tuple[Column, Expr], ...]

    @property
    def columns(self) -> Columns:
        return tuple(column for column, _ in self.items)


@dataclass(frozen=True, eq=False)
class Unnest(Unary):
    """A row for each item of the arrays, which advance side by side. None for an empty array."""

    items: tuple[tuple[Column, Expr], ...]

    @property
    def columns(self) -> Columns:
        return self.child.columns + tuple(column for column, _ in self.items)


@dataclass(frozen=True, eq=False)
class Transform(Unary):
    """Python over a task's whole stream of Arrow tables, whose columns go by position."""

    function: Callable[[Tables, Task], Tables]
    output: Columns

    @property
    def columns(self) -> Columns:
        return self.output


@dataclass(frozen=True, eq=False)
class Aggregate(Unary):
    """With no keys there is always one row. With no aggregations this is DISTINCT."""

    keys: Columns
    items: tuple[tuple[Column, Aggregation], ...] = ()
    combine: bool = True
    reducers: int | None = None
    local: bool = False

    @property
    def columns(self) -> Columns:
        return self.keys + tuple(column for column, _ in self.items)


@dataclass(frozen=True, eq=False)
class Window(Unary):
    keys: Columns
    items: tuple[tuple[Column, Over], ...]
    reducers: int | None = None
    local: bool = False

    @property
    def columns(self) -> Columns:
        return self.child.columns + tuple(column for column, _ in self.items)


@dataclass(frozen=True, eq=False)
class Sort(Unary):
    """A total order: on one reducer, or over ranges taken from a sample.

    An `incidental` sort only mimics the order that the original happens to give, and is dropped
    where nothing can observe it.
    """

    keys: tuple[SortKey, ...]
    reducers: int | None = None
    local: bool = False
    incidental: bool = False


@dataclass(frozen=True, eq=False)
class Limit(Unary):
    count: int
    offset: int = 0
    local: bool = False


@dataclass(frozen=True, eq=False)
class Distribute(Unary):
    """A shuffle and nothing else. `partition`, modulo the reducers, replaces the keys' hash."""

    keys: Columns
    reducers: int | None = None
    partition: Expr | None = None


@dataclass(frozen=True, eq=False)
class Join(Plan):
    """The `equals` terms of the condition become the shuffle's keys.

    "broadcast" sends the right side (the left, in a right join) whole to each task of the other.
    "auto" does so with a side that is under the settings' limit. `pairing` narrows a broadcast
    to the small side's splits that pair with the task's own, as when both are bucketed alike.
    """

    left: Plan
    right: Plan
    kind: JoinKind = "inner"
    condition: Expr = TRUE
    strategy: Choice["auto", "shuffle", "broadcast"] = "auto"
    reducers: int | None = None
    pairing: Callable[[Split, Split], bool] | None = None
    partition: Lambda | None = None
    """A function of the shuffle's keys that, modulo the reducers, replaces their hash."""

    @property
    def columns(self) -> Columns:
        return self.left.columns + (() if self.kind in ("semi", "anti") else self.right.columns)

    @property
    def children(self) -> tuple[Plan, ...]:
        return self.left, self.right

    def map_children(self, change: Callable[[Plan], Plan]) -> Plan:
        return replace(self, left=change(self.left), right=change(self.right))


@dataclass(frozen=True, eq=False)
class Union(Plan):
    """UNION ALL, by position. The inputs already have the output's types."""

    inputs: tuple[Plan, ...]
    output: Columns

    @property
    def columns(self) -> Columns:
        return self.output

    @property
    def children(self) -> tuple[Plan, ...]:
        return self.inputs

    def map_children(self, change: Callable[[Plan], Plan]) -> Plan:
        return replace(self, inputs=tuple(map(change, self.inputs)))


def one_row() -> Plan:
    """The input of a SELECT with no FROM."""
    return Scan(InlineRows(pa.Table.from_arrays([pa.nulls(1)], ["nothing"])), ())


def select(child: Plan, columns: Iterable[Column]) -> Plan:
    return Project(child, tuple((column, column) for column in columns))


def extend(child: Plan, exprs: Sequence[Expr]) -> tuple[Plan, Columns]:
    """The child with a column for each expression; one that is already a column is reused."""
    columns = tuple(e if isinstance(e, Column) else Column("value", e.type) for e in exprs)
    added = tuple((column, e) for column, e in zip(columns, exprs, strict=True) if column is not e)
    if not added:
        return child, columns
    return Project(child, tuple((c, c) for c in child.columns) + added), columns


def renamed(child: Plan) -> Plan:
    """The same rows under new columns, so that one plan can be both sides of a join."""
    return Project(child, tuple((Column(c.name, c.type), c) for c in child.columns))
