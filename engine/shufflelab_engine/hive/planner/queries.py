"""Whole queries: common tables, set operations and VALUES around their SELECTs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from shufflelab_engine.dataflow.expressions import Aggregation, Column, Expr, call
from shufflelab_engine.dataflow.plan import Aggregate, Plan, Union, Unnest, one_row, select
from shufflelab_engine.dataflow.types import BIGINT, Array, Type
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.collections import array_of
from shufflelab_engine.hive.planner.grouping import distinct
from shufflelab_engine.hive.planner.scope import Entry, Relation, projected
from shufflelab_engine.hive.planner.selects import Block
from shufflelab_engine.hive.planner.translate import Translator
from shufflelab_engine.hive.syntax import Derived, Query, Select, SetOperation, Values, With

_COPIES = {
    ("intersect", True): "least({0}, {1})",
    ("intersect", False): "least({0}, {1}, 1)",
    ("except", True): "{0} - {1}",
    ("except", False): "if({1} = 0, 1, 0)",
}
"""How often a row comes out, from how often it is on each side."""


@dataclass(frozen=True)
class Planner:
    """Plans queries at one place of a statement, which decides what a table's name means."""

    context: Context
    translate: Translator
    database: str
    common_tables: Mapping[str, tuple[Derived, Callable[[], Planner]]] = field(default_factory=dict)
    views: tuple[str, ...] = ()
    """Those that are being expanded."""

    def plan(self, query: Query) -> Relation:
        """The plan's columns are exactly those of the result."""
        match query:
            case Select():
                return self.block(query).finish()
            case With():
                return self.knowing(query.tables).plan(query.body)
            case Values():
                return self.values(query)
            case SetOperation():
                with located(query.at):
                    return self._set_operation(query)

    def block(self, query: Select, outer: Relation | None = None) -> Block:
        return Block(self, query, outer)

    def knowing(self, tables: Sequence[Derived]) -> Planner:
        """Each may use the others, in whatever order they were written."""
        known = {
            table.alias or "": (table, partial(self.knowing, [t for t in tables if t is not table]))
            for table in tables
        }
        return replace(self, common_tables={**self.common_tables, **known})

    def values(self, query: Values, targets: Sequence[Type] = ()) -> Relation:
        """`targets` settle the type of a column whose values differ in theirs."""
        width = len(query.rows[0])
        if odd := next((row for row in query.rows if len(row) != width), None):
            raise HiveError(f"This row has {len(odd)} value(s), and the first {width}.", odd[0].at)
        items = []
        for number, nodes in enumerate(zip(*query.rows, strict=True)):
            values = [self.translate.constant(node) for node in nodes]
            with located(nodes[0].at):
                if number < len(targets) and not _are_alike(values):
                    values = [cast(value, targets[number]) for value in values]
                array = array_of(*values)
            assert isinstance(array.type, Array)
            items.append((Column(f"col{number + 1}", array.type.item), array))
        columns = [column for column, _ in items]
        return projected(Unnest(one_row(), tuple(items)), [c.name for c in columns], columns)

    def _set_operation(self, query: SetOperation) -> Relation:
        operands, left = [query.right], query.left
        while query.operator == "union" and _continues(left, query):
            assert isinstance(left, SetOperation)
            operands, left = [left.right, *operands], left.left
        sides = [self.plan(operand) for operand in (left, *operands)]
        if len(widths := dict.fromkeys(len(side.entries) for side in sides)) > 1:
            found = " and ".join(map(str, widths))
            raise HiveError(f"The sides of {query.operator.upper()} have {found} columns.")
        stacks = zip(*(side.columns for side in sides), strict=True)
        kinds = [types.common_type(column.type for column in stack) for stack in stacks]
        output = tuple(map(Column, sides[0].names, kinds))
        sides = [side.converted(kinds) for side in sides]
        if query.operator == "union":
            plan: Plan = Union(tuple(side.plan for side in sides), output)
            plan = plan if query.keeps_duplicates else distinct(plan, self.context.configuration)
        else:
            plan = _by_counts(sides, output, _COPIES[query.operator, query.keeps_duplicates])
        return Relation(plan, tuple(Entry(None, column.name, column) for column in output))


def _continues(inner: Query, outer: SetOperation) -> bool:
    """Whether two UNIONs can be one."""
    if not isinstance(inner, SetOperation) or inner.operator != "union":
        return False
    return inner.keeps_duplicates or not outer.keeps_duplicates


def _are_alike(values: Sequence[Expr]) -> bool:
    kinds = {value.type for value in values} - {types.null().type}
    return len(kinds) < 2 or all(map(types.is_integer, kinds))


def _by_counts(sides: Sequence[Relation], output: tuple[Column, ...], copies: str) -> Plan:
    marks = Column("left", BIGINT), Column("right", BIGINT)
    marked = []
    for number, side in enumerate(sides):
        ones = [cast(types.integer(int(n == number)), BIGINT) for n in (0, 1)]
        marked.append(projected(side.plan, [*side.names, "", ""], [*side.columns, *ones]).plan)
    counts = [Column(mark.name, BIGINT) for mark in marks]
    sums = (Aggregation("sum", (mark,), BIGINT, "sum({0})") for mark in marks)
    together = Union(tuple(marked), output + marks)
    counted = Aggregate(together, output, tuple(zip(counts, sums, strict=True)))
    repeats = call(f"range({copies})", Array(BIGINT), *counts)
    return select(Unnest(counted, ((Column("copy", BIGINT), repeats),)), output)
